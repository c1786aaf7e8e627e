"""The rows that build the Arm Compute Library, as examples/acl-depthwise tailors it.

A build that several rows need is made once. Each of crossarm's follows the cold one."""

import json
import shutil
import sys
import tarfile
from functools import cache
from pathlib import Path

import yaml

from orchestrator.config.manifest import load_manifest
from orchestrator.host import download
from orchestrator.packages import derived
from side_by_side import CHECKOUT
from side_by_side.bench import PREFIX, Bench, context
from side_by_side.results import Cost, Row

_EXAMPLE = CHECKOUT / "examples/acl-depthwise"
_BUILD = ("build", "--target", "rpi4")
_COLD = "the cold build"
# ACL's `arch` for each board, and the kernels that the board can run.
_BOARDS = {
    "rpi3": ("armv8a", set()),
    "rpi4": ("armv8a", set()),
    "rpi5": ("armv8.2-a", {"asimddp"}),
    "jetson-orin": ("armv8.2-a", {"asimddp"}),
    "graviton3": ("armv8.2-a-sve", {"asimddp", "sve"}),
}
_PATCH = """\
--- a/src/cpu/operators/CpuActivation.cpp
+++ b/src/cpu/operators/CpuActivation.cpp
@@ -23,3 +23,4 @@
  */
 #include "src/cpu/operators/CpuActivation.h"
+int patched_by_one_line;
 
"""  # noqa: W293
_ADDED_OPERATOR = "Quantize"  # of five files, which is the median


def shared(bench: Bench) -> Row:
    theirs = _scons_with_every_kernel(bench)[1]
    return Row("Tailored ACL, cold, shared", _cold(bench), "its own `scons`", theirs, 1.05)


def shared_with_equal_flags(bench: Bench) -> Row:
    """ACL gives a compiler named plainly g++ the flag -C, which slows it; not so ours."""
    ours = _cold(bench)
    theirs = _scons(
        bench, _unpacked(bench), "armv8a", "libarm_compute.so", multi_isa=True, named=True
    )
    return Row("The same, with equal flags", ours, "`scons` with `CXX` set", theirs, 1.05)


def both_kinds(bench: Bench) -> Row:
    ours = _cold(bench) + bench.crossarm(_checkout(bench, shared=False), *_BUILD)
    source, first = _scons_with_every_kernel(bench)
    theirs = first + _scons(bench, source, "armv8a", "libarm_compute-static.a", multi_isa=True)
    return Row("Tailored ACL, cold, shared and static", ours, "its own `scons`", theirs, 0.6)


def five_boards(bench: Bench) -> Row:
    """Boards with one `arch` have one scons command, which is run once and counted for each."""
    cold, project = _cold(bench), _checkout(bench)
    ours = cold + bench.crossarm(project, "build", *(f"-t{b}" for b in _BOARDS if b != "rpi4"))
    check_kernels(bench, project)
    builds = {
        arch: _scons(bench, _unpacked(bench), arch, "libarm_compute.so", multi_isa=False)
        for arch in dict.fromkeys(arch for arch, _ in _BOARDS.values())
    }
    theirs = sum((builds[arch] for arch, _ in _BOARDS.values()), Cost())
    work = "ACL for five boards, with dot-product and SVE kernels seen to run"
    return Row(work, ours, "five `scons` builds (three distinct ones are run)", theirs, 0.3)


def check_kernels(bench: Bench, project: Path) -> None:
    for board, (_, expected) in _BOARDS.items():
        bench.crossarm(project, "profile", "--target", board, "--format", "json")
        used = set(json.loads(bench.output)["features_used"]) & {"asimddp", "sve"}
        if used != expected:
            raise RuntimeError(f"{board} ran kernels for {sorted(used)}, not {sorted(expected)}")


def fresh_checkout(bench: Bench) -> Row:
    cold = _cold(bench)
    ours = bench.crossarm(_checkout(bench), *_BUILD)
    return Row("The ACL project in a fresh checkout", ours, _COLD, cold, 0.05)


def patched(bench: Bench) -> Row:
    cold, project = _cold(bench), _checkout(bench, patch=_PATCH)
    ours = bench.crossarm(project, *_BUILD)
    (library,) = project.glob("build/*/stage/lib/libarm_compute.so")
    if b"patched_by_one_line" not in library.read_bytes():
        raise RuntimeError("the patch did not reach the library")
    return Row("ACL after a one-line patch", ours, _COLD, cold, 0.2)


def operator_added(bench: Bench) -> Row:
    cold = _cold(bench)
    project = _checkout(bench, operators=[*_options()["operators"], _ADDED_OPERATOR])
    ours = bench.crossarm(project, *_BUILD)
    return Row(f"ACL with `{_ADDED_OPERATOR}` added", ours, _COLD, cold, 0.2)


@cache
def _cold(bench: Bench) -> Cost:
    """With the example's own program, the stage and the audit."""
    bench.install_tools()
    _archive()
    print("building ACL with crossarm", file=sys.stderr)
    return bench.crossarm(_checkout(bench), *_BUILD)


@cache
def _scons_with_every_kernel(bench: Bench) -> tuple[Path, Cost]:
    source = _unpacked(bench)
    return source, _scons(bench, source, "armv8a", "libarm_compute.so", multi_isa=True)


def _scons(
    bench: Bench, source: Path, arch: str, library: str, *, multi_isa: bool, named: bool = False
) -> Cost:
    """Only the library is named, as otherwise every command would build both kinds."""
    tailoring = _options()
    tailoring["operators"].append("Activation")
    if multi_isa or arch != "armv8a":  # as in crossarm's build, where the board has it
        tailoring["data_types"].append("fp16")
    print(f"building {library} for {arch} with scons", file=sys.stderr)
    compilers = ("env", f"CC={PREFIX}gcc", f"CXX={PREFIX}g++")
    scons = (*compilers, "scons", "compiler_prefix=") if named else ("scons",)
    return bench.by_hand(
        *(source, *scons, f"-j{bench.jobs}", "os=linux", f"arch={arch}", "neon=1", "opencl=0"),
        *("examples=0", "Werror=0", f"multi_isa={multi_isa:d}"),
        "extra_link_flags=-Wl,--warn-unresolved-symbols",  # ACL's lists of files have gaps
        *(f"build_config={json.dumps(tailoring)}", f"build/{library}"),
    )


def _manifest() -> dict:
    return yaml.safe_load((_EXAMPLE / "crossarm.yaml").read_text())


def _options() -> dict:
    return _manifest()["requires"]["acl"]["options"]


def _checkout(bench: Bench, patch: str = "", **options: object) -> Path:
    project, manifest = bench.new_folder("acl") / "app", _manifest()
    shutil.copytree(_EXAMPLE, project, ignore=shutil.ignore_patterns("build"))
    manifest["requires"]["acl"]["options"] |= options
    if patch:
        (project / "line.patch").write_text(patch)
        manifest["requires"]["acl"]["patches"] = ["line.patch"]
    (project / "crossarm.yaml").write_text(yaml.safe_dump(manifest))
    return project


def _archive() -> Path:
    manifest = load_manifest(_EXAMPLE)
    (acl,) = manifest.requirements_for(manifest.targets[0])
    derived.fetch_sources(acl, context())
    return download.stored(context().cache, acl.recipe.sources[acl.version].sha256)


def _unpacked(bench: Bench) -> Path:
    folder = bench.new_folder("scons")
    with tarfile.open(_archive()) as archive:
        archive.extractall(folder, filter="data")
    (source,) = folder.iterdir()
    return source
