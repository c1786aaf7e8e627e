"""After any edits, `bundle` and `build` give what a clean build without a cache gives."""

import json
import shutil
import tarfile

import pytest

from orchestrator.host import atomic
from orchestrator.host.digest import digest, file_sha256
from orchestrator.host.tree import files_under
from tests.differential.sources import CONFIGURE_AC, SYSTEMS, File, Project
from tests.support.context import context
from tests.support.forked import crossarm
from tests.support.projects import shell, stage_of, write_files
from tests.support.tools import require_tool

SHORT = [
    *(("cmake", 3), ("make", 2), ("scons", 2)),
    *(
        pytest.param(*each, marks=pytest.mark.long)
        for each in (
            ("bazel", 1),
            ("cmake", 8),
            ("cmake-in-source", 2),
            ("meson", 2),
            ("autotools", 2),
            ("cargo", 8),
        )
    ),
]


@pytest.mark.parametrize(("system", "steps"), SHORT)
def test_a_few_edits(tmp_path, system, steps):
    compare_after_each(tmp_path, system, steps, seed=system)


@pytest.mark.differential
@pytest.mark.parametrize("system", SYSTEMS)
def test_200_edits(tmp_path, system):
    compare_after_each(tmp_path, system, 200, seed=200)


def compare_after_each(top, system, steps, seed):
    """`bundle` starts a build tree afresh, so `build` has a checkout of its own to age in."""
    building, bundling, clean_builds = top / "building", top / "bundling", {}
    project = Project(system, [building, bundling], seed)
    if system == "autotools":
        require_tool("autoconf")
        shell("autoconf", cwd=write_files(top / "generated", {"configure.ac": CONFIGURE_AC}))
        project.put("configure", File((top / "generated/configure").read_text()))
    if system == "bazel" and steps > 10:  # a third of each build is Java loading its classes
        flags = ("+IgnoreUnrecognizedVMOptions", "+AutoCreateSharedArchive")
        words = (f"--host_jvm_args=-XX:{each}" for each in (*flags, f"SharedArchiveFile={top}/jsa"))
        project.put(".bazelrc", File(f"startup --host_jvm_args=-Xms512m {' '.join(words)}\n"))
    cached = {"CCACHE_DIR": str(top / "ccache")}
    for folder in (building, bundling):
        crossarm("-C", folder, "build", *options(project), env=cached)
    for step in range(1, steps + 1):
        what, is_declared = project.edit()
        print(f"{system} {step}: {what}", flush=True)  # noqa: T201 - shown with a failure
        state = digest({name: file.text for name, file in project.files.items()}, project.cell)
        if state not in clean_builds:
            clean_builds[state] = clean_build(top / "clean", project)
        clean_bundle, clean_stage = clean_builds[state]
        assert bundle(bundling, project, cached) == clean_bundle, what
        if not is_declared:  # the bare tool needs this too, but no cache may outlast it
            forget(building)
        crossarm("-C", building, "build", *options(project), env=cached)
        assert staged(building, project) == clean_stage, what
    for folder in (building, bundling):
        forget(folder)


def clean_build(folder, project):
    made = bundle(project.check_out(folder), project, {"CCACHE_DISABLE": "1"})
    stage = staged(folder, project)
    forget(folder)
    shutil.rmtree(folder)
    return made, stage


def options(project):
    return "--target", project.cell[0], "--build-type", project.cell[1]


def bundle(folder, project, env):
    said = crossarm("-C", folder, "bundle", *options(project), "--format", "json", env=env)
    (made,) = json.loads(said)["bundles"]
    with tarfile.open(made["path"]) as tar:
        files = {
            each.name: digest(tar.extractfile(each).read().hex()) for each in tar if each.isfile()
        }
    return files, made["sha256"]


def staged(folder, project):
    cell = stage_of(folder, project.cell[0]).parent
    files = [*files_under(cell / "stage"), *files_under(cell / "debug")]
    assert cell / "stage/bin/app" in files
    return {str(path.relative_to(cell)): file_sha256(path) for path in files}


def forget(folder):
    for cell in (folder / "build").glob("rpi*"):
        atomic.remove(context().cache.folder("bazel", digest(cell)))
    shutil.rmtree(folder / "build")
