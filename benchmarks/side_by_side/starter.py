"""The rows that use the project of `crossarm init`."""

import itertools
import json
import shutil
import time
import uuid
from functools import cache
from pathlib import Path

from orchestrator.build.pipeline import resolve
from orchestrator.config.cells import cells_of
from orchestrator.config.manifest import load_manifest
from orchestrator.host.data import data_dir
from orchestrator.toolchain.providers import Request
from side_by_side.bench import PREFIX, Bench, context
from side_by_side.results import Cost, Overhead, Row, in_turns

_BUILD = ("build", "--target", "rpi4")
_CONAN_INSTALL = (
    *("conan", "install", "--requires=kernels/1.0", "--profile:all=./profile", "--no-remote"),
    *("--build=missing", "-g", "CMakeDeps", "-g", "CMakeToolchain", "--output-folder=by-hand"),
)
_PROFILE = """\
[settings]
os=Linux
arch=armv8
compiler=gcc
compiler.version={version}
compiler.libcxx=libstdc++11
compiler.cppstd=gnu17
build_type=Release
[conf]
tools.build:jobs={jobs}
tools.build.cross_building:cross_build=True
tools.cmake.cmaketoolchain:generator=Ninja
tools.build:compiler_executables={{"c": "{prefix}gcc", "cpp": "{prefix}g++"}}
[buildenv]
AR={prefix}ar
RANLIB={prefix}ranlib
"""
_BOARDS = ("rpi3", "rpi4", "rpi5", "graviton2", "graviton3")
_SYSTEMS = ("debian11", "debian12", "debian13", "ubuntu22.04", "ubuntu24.04")


def help_text(bench: Bench) -> Row:
    ours, theirs = in_turns(
        11,
        lambda: bench.crossarm(bench.folder, "--help"),
        lambda: bench.by_hand(bench.folder, "conan", "--version"),
    )
    return Row("`--help`", ours, "`conan --version`", theirs, 0.5)


def nothing_changed(bench: Bench) -> Row:
    project, by_hand = _built(bench), _built_by_hand(bench)
    ours, theirs = in_turns(
        11,
        lambda: bench.crossarm(project, *_BUILD),
        lambda: bench.by_hand(by_hand, *_CONAN_INSTALL) + _cmake_build(bench, by_hand),
    )
    return Row("Nothing changed", ours, "`conan install` and `cmake --build`", theirs, 0.25)


def one_edit(bench: Bench) -> Row:
    project, by_hand = _built(bench), _built_by_hand(bench)
    ours, theirs = in_turns(
        7,
        lambda: bench.crossarm(_edited(project), *_BUILD),
        lambda: _cmake_build(bench, _edited(by_hand)),
    )
    return Overhead("One source file edited, to audited stage", ours, "`cmake --build`", theirs, 1)


def on_vm(bench: Bench) -> Row:
    project, run = _built(bench), ("run", "--target", "rpi5")
    bench.crossarm(project, *run, "--vm")
    ours, theirs = in_turns(
        7, lambda: bench.crossarm(project, *run, "--vm"), lambda: bench.crossarm(project, *run)
    )
    return Overhead("`run --vm` for a Pi 5, from its snapshot", ours, "`run`", theirs, 3)


def emulated(bench: Bench) -> Row:
    """Dependencies are cross-compiled either way, so neither side has them left to build."""
    _built(bench)
    bench.install_tools("--emulated")
    bench.crossarm(_new_project(bench), *_BUILD, "--emulated")

    def cold(*options: str) -> Cost:
        no_objects = str(bench.new_folder("ccache"))
        return bench.crossarm(_new_project(bench), *_BUILD, *options, CCACHE_DIR=no_objects)

    ours, theirs = in_turns(3, cold, lambda: cold("--emulated"))
    work = "The default project's own code, cross-compiled"
    return Row(work, ours, "`--emulated`", theirs, 1 / 5)


def planning(bench: Bench) -> Row:
    """In this process, as start-up would flatter the larger matrix."""
    axes = {"build_type": ["Release", "Debug"], "allocator": ["system", "jemalloc"]}
    targets = [f"{board}/{system}" for board, system in itertools.product(_BOARDS, _SYSTEMS)]
    kinds = {"options": {"kernels": {"shared": [True, False]}}}
    folders = {}
    for count, matrix in {20: {"target": _BOARDS}, 200: {"target": targets, **kinds}}.items():
        folders[count] = _new_project(bench)
        manifest = {"name": "app", "requires": ["kernels"], "matrix": matrix | axes}
        (folders[count] / "crossarm.yaml").write_text(json.dumps(manifest))

    def planned(count: int) -> Cost:
        """A mean over 1,000 cells' worth, as a short run may fit between garbage collections."""
        repeats, started, cpu = 1000 // count, time.perf_counter(), time.process_time()
        for _ in range(repeats):
            cells = cells_of(load_manifest(folders[count]))
            if len([resolve(cell, Request(), context()) for cell in cells]) != count:
                raise RuntimeError(f"the matrix has {len(cells)} cells, not {count}")
        wall, cpu = time.perf_counter() - started, time.process_time() - cpu
        return Cost(wall / repeats, cpu / repeats)

    many, few = in_turns(5, lambda: planned(200), lambda: planned(20))
    return Row("Planning 200 matrix cells", many, "20 cells", few, 12)


def _new_project(bench: Bench) -> Path:
    project = bench.new_folder("starter") / "app"
    bench.crossarm(bench.folder, "init", project)
    return project


@cache
def _built(bench: Bench) -> Path:
    bench.crossarm(project := _new_project(bench), *_BUILD)
    return project


@cache
def _built_by_hand(bench: Bench) -> Path:
    project = _new_project(bench)
    bench.by_hand(project, f"{PREFIX}gcc", "-dumpversion")
    version, prefix = bench.output.strip().partition(".")[0], bench.tools / PREFIX
    (project / "profile").write_text(
        _PROFILE.format(version=version, jobs=bench.jobs, prefix=prefix)
    )
    for name in ("crossarm-base", "kernels"):
        recipe = shutil.copytree(data_dir("recipes") / name, project / "recipes" / name)
        bench.by_hand(project, "conan", "export", recipe, "--no-remote")
    bench.by_hand(project, *_CONAN_INSTALL)
    bench.by_hand(
        *(project, "cmake", "-B", "by-hand", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Release"),
        f"--toolchain={project}/by-hand/conan_toolchain.cmake",
    )
    _cmake_build(bench, project)
    return project


def _cmake_build(bench: Bench, project: Path) -> Cost:
    return bench.by_hand(project, "cmake", "--build", "by-hand", f"-j{bench.jobs}")


def _edited(project: Path) -> Path:
    with (project / "src/main.cpp").open("a") as source:
        source.write(f"int edit_{uuid.uuid4().hex};\n")
    return project
