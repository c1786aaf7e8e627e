"""What `build` and `bundle` make of a Python application."""

import os
import tarfile

import pytest

from orchestrator.python import interpreter
from tests.support import bundles
from tests.support.context import context
from tests.support.package_index import ARM, board, in_folder, sha256
from tests.support.projects import committed, crossarm, shell, stage_of, write_files
from tests.support.python_applications import (
    application,
    locked,
    probe_sources,
    sbom_of,
    site_of,
    staged,
)
from tests.support.python_packages import SOURCES
from tests.support.wheel_projects import c_module

MODULE = "probe.cpython-311-aarch64-linux-gnu.so"
ANSWER = ("run", "python", "--", "-c", "import probe; print(probe.answer())")


@pytest.fixture
def packages(tmp_path, monkeypatch):
    return in_folder(tmp_path / "index", monkeypatch)


@pytest.fixture(scope="module")
def too_new(arm_tools, tmp_path_factory):
    """A module that runs an instruction as it loads which a Raspberry Pi 4 lacks."""
    folder = tmp_path_factory.mktemp("too-new")
    start = '__attribute__((constructor)) void start(void) { asm volatile("fmov v1.4h, #0.5"); }'
    write_files(folder, {"probe.c": SOURCES["module.c"] + start})
    flags = ("-shared", "-fPIC", "-march=armv8.2-a+fp16", "-DINIT=PyInit_probe")
    shell(arm_tools.cc, *flags, "probe.c", "-o", MODULE, cwd=folder)
    return {MODULE: (folder / MODULE).read_bytes()}


def test_a_bundle_runs_wherever_it_is_unpacked_with_the_systems_python(tmp_path, packages):
    """The board is this machine here, and the pinned Python is its system's."""
    files = {
        "greet/__init__.py": "import sys\ndef main(): print('hello', *sys.argv[1:])\n",
        "greet-1.0.dist-info/entry_points.txt": "[console_scripts]\ngreet = greet:main\n",
        "greet-1.0.dist-info/licenses/LICENSE": "Permission is granted. No warranty.\n",
        "greet.pth": "import builtins; builtins.STARTED = True\n",
    }
    wheel = packages.wheel("greet", "1.0", "words", files=files, more=["License-Expression: MIT"])
    packages.wheel("words", "2.0")
    script = "import subprocess, sys, words\nsubprocess.run(['greet', str(STARTED), *sys.argv[1:]])"
    project = application(
        tmp_path / "app",
        "greet",
        files={"it's here/app.py": script},
        python={"main": "it's here/app.py", "version": "3.12"},
        targets=["native"],
    )
    bundle = bundles.bundled(project)
    with tarfile.open(bundle) as tar:
        tar.extractall(tmp_path / "a board", filter="data")
    (tmp_path / "link").symlink_to(next(tmp_path.glob("a board/*/stage/bin/app")))
    python = interpreter.native(board("native", "3.12").series, context())
    env = {"PATH": f"{python.parent}:{os.defpath}", "PYTHONNOUSERSITE": "1"}
    assert shell(tmp_path / "link", "a b", env=env, cwd="/").stdout == "hello True a b\n"

    members = bundles.contents(bundle)
    greet = sbom_of(members)["greet"]
    assert greet["purl"] == f"pkg:pypi/greet@1.0?file_name={wheel.name}"
    assert (greet["hashes"][0]["content"], greet["licenses"]) == (
        sha256(wheel),
        [{"expression": "MIT"}],
    )
    assert sbom_of(members).keys() == {"greet", "words", "python3.12"}  # the last is the board's
    assert "licenses/python/greet/greet-1.0.dist-info/licenses/LICENSE" in members
    bytecode = members[
        "stage/lib/python3.12/site-packages/greet/__pycache__/__init__.cpython-312.pyc"
    ]
    assert os.fsencode(context().cache.home) not in bytecode


def test_a_board_without_that_python_is_told_so(tmp_path, packages):
    project = application(tmp_path, python={"version": "3.7"})
    crossarm("-C", project, "build")
    done = shell(stage_of(project, "rpi4") / "bin/python", env={"PATH": os.defpath}, status=127)
    assert "python3.7, which is not installed" in done.stderr


@pytest.mark.long
def test_a_build_follows_its_files_and_keeps_its_releases(tmp_path, packages):
    packages.wheel("one", "1.0")
    packages.wheel("two", "1.0")
    files = {"requirements.txt": "-r more/base.txt\n", "more/base.txt": "one\n", "app.py": "#A"}
    project = application(tmp_path / "app", "requirements.txt", files=files, data=["app.py"])
    for _ in range(2):
        crossarm("-C", project, "build")
    assert crossarm("-C", project, "build").stderr == ""

    packages.wheel("one", "2.0")
    write_files(project, {"more/base.txt": "one\ntwo\n", "app.py": "#B"})
    crossarm("-C", project, "build")
    assert staged(project) == ["one-1.0", "two-1.0"]

    write_files(project, {"app.py": "#C"})
    crossarm("-C", project, "build")
    assert (stage_of(project, "rpi4") / "app.py").read_text() == "#C"

    write_files(project, {"app.py": "version https://git-lfs.github.com/spec/v1\n"})
    assert (
        "app.py is a Git LFS pointer" in crossarm("-C", project, "build", "-v", status=None).stderr
    )


@pytest.mark.long
def test_bytecode_that_a_run_left_in_the_stage_does_not_ship(tmp_path, packages):
    project = application(tmp_path / "app")
    crossarm("-C", project, "build")
    write_files(stage_of(project, "rpi4"), {"__pycache__/left.cpython-311.pyc": ""})
    assert not [name for name in bundles.contents(bundles.bundled(project)) if "left" in name]


@pytest.mark.long
def test_a_local_wheel_that_is_built_again_is_staged_again(tmp_path, packages):
    project = application(tmp_path / "app", "--find-links wheels", "own")
    local = type(packages)(project / "wheels")
    for text in ("A = 1", "A = 2"):
        local.wheel("own", "1.0", files={"own.py": text})
        crossarm("-C", project, "build")
        assert (site_of(project) / "own.py").read_text() == text


@pytest.mark.long
def test_a_wheel_that_would_crash_gives_way_to_its_sources(tmp_path, packages, too_new):
    packages.wheel("probe", "1.0", tag=ARM, files=too_new)
    packages.sdist("probe", "1.0", probe_sources())
    project = application(
        tmp_path / "app", "probe", python={"variables": {"ANSWER": 7}}, targets=["rpi4", "rpi5"]
    )
    done = crossarm("-C", project, *ANSWER)
    assert done.stdout == "7\n"
    assert "probe is built from source, as" in done.stderr
    crossarm("-C", project, "lock")
    assert locked(project) == [f"probe-1.0-{ARM}.whl", "probe-1.0.tar.gz"]


@pytest.mark.long
def test_one_without_sources_is_refused_with_a_release_that_passes(tmp_path, packages, too_new):
    packages.wheel("probe", "1.0", tag=ARM, files=too_new)
    packages.wheel("probe", "1.1")
    project = application(tmp_path / "app", "probe==1.0")
    said = crossarm("-C", project, "build", status=1).stderr
    assert "error[instruction-set]" in said
    assert "require probe==1.1" in said
    assert not stage_of(project, "rpi4").exists()


@pytest.mark.long
def test_the_project_can_be_its_own_package(tmp_path, packages):
    """Its CMakeLists.txt is then its backend's, and only a build tells what it depends on."""
    packages.wheel("words", "2.0")
    files = probe_sources("words") | {"CMakeLists.txt": "message(FATAL_ERROR no)"}
    project = application(tmp_path / "app", ".", files=files)
    crossarm("-C", project, "build")
    assert staged(project) == ["probe-1.0", "words-2.0"]
    write_files(project, {"probe.c": files["probe.c"].replace("ANSWER", "43")})
    crossarm("-C", project, "build")
    assert crossarm("-C", project, *ANSWER).stdout == "43\n"

    write_files(project, {"built.txt": probe_sources("words", "more")["built.txt"]})
    assert "add more to python.requires" in crossarm("-C", project, "build", status=1).stderr


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ('({ asm volatile(".inst 0x4e829420"); 1; })', "holds instructions of asimddp"),
        pytest.param("absent()", "undefined symbol", marks=pytest.mark.long),
    ],
)
def test_what_is_built_is_held_to_the_checks_of_a_wheel(tmp_path, packages, code, said):
    source = {"probe.c": c_module(code, "long absent(void);")}
    packages.sdist("probe", "1.0", probe_sources(declared=[]) | source)
    project = application(tmp_path / "app", "probe")
    assert said in crossarm("-C", project, "build", status=1).stderr


@pytest.mark.long
def test_syntax_that_the_boards_python_lacks_is_found(tmp_path, packages):
    files = {"app.py": "", "old.py": "\nA = 1\ntype X = int"}
    project = application(tmp_path / "app", files=files, python={"main": "app.py"}, data=["old.py"])
    assert (
        "warning: old.py:2 is not valid in Python 3.11" in crossarm("-C", project, "build").stderr
    )
    write_files(project, {"app.py": files["old.py"]})
    assert "error: app.py:2 is not valid" in crossarm("-C", project, "build", status=1).stderr


@pytest.mark.long
def test_apts_packages_are_judged_against_the_staged_numpy(tmp_path, packages):
    for version in ("1.26.4", "2.0.2"):
        packages.wheel("numpy", version)
    sysroot = {"packages": ["python3-bottleneck"]}
    for wanted, is_warned in (("numpy", True), ("numpy<2", False)):
        said = crossarm(
            "-C", application(tmp_path / "app", wanted, sysroot=sysroot), "build"
        ).stderr
        assert ("the system's bottleneck cannot be imported" in said) is is_warned


@pytest.mark.long
def test_a_repository_whose_version_comes_from_git_is_built_whole(tmp_path):
    files = {
        "pyproject.toml": "[build-system]\nrequires = ['setuptools', 'setuptools-scm']\n"
        "[project]\nname = 'tagged'\ndynamic = ['version']\n[tool.setuptools_scm]\n",
        "tagged/__init__.py": "",
        "tagged/labels.txt": "cat",
    }
    committed(repository := write_files(tmp_path / "tagged", files))
    project = application(tmp_path / "app", f"tagged @ git+{repository.as_uri()}@release-7")
    crossarm("-C", project, "build")
    assert staged(project) == ["tagged-7"]
    assert (site_of(project) / "tagged/labels.txt").read_text() == "cat"


@pytest.mark.long
def test_the_application_cannot_import_what_only_its_tests_have(tmp_path, packages):
    packages.wheel("checker", "1.0")
    project = application(
        tmp_path / "app",
        files={"helper.py": "def work(): import checker"},
        python={"test_requires": ["checker"]},
        data=["helper.py"],
        targets=["native"],
        tests=[
            'python -c "import checker, helper"',
            'python -c "import checker, helper; helper.work()"',
        ],
    )
    done = crossarm("-C", project, "test", status=1)
    assert "1 passed, 1 failed" in done.stdout
    assert "no staged package has the module checker" in done.stdout + done.stderr


@pytest.mark.long
def test_arguments_bring_no_module_and_no_written_file_is_lost(tmp_path, packages):
    script = """
        import importlib.util, os, shutil, sys
        print(sys.argv[1], importlib.util.find_spec("camera"))
        for name in sys.argv[2:4]:
            open("new", "w").write("new")
            shutil.move("new", name)
        shutil.rmtree(sys.argv[4])
        open("../above.txt", "w").write("kept")
    """
    files = {"app.py": script, "camera/__init__.py": "", "out.json": "", "plain": "", "old/a": ""}
    project = application(
        tmp_path / "app", files=files, python={"main": "app.py"}, targets=["native"]
    )
    done = crossarm("run", "--", "camera", "out.json", "plain", "./old", cwd=project)
    assert done.stdout == "camera None\n"
    assert [(project / name).read_text() for name in ("out.json", "plain")] == ["new", "new"]
    assert not (project / "old").exists()
    assert [file.read_text() for file in project.glob("build/*/run-output/*/above.txt")] == ["kept"]


@pytest.mark.long
def test_programs_and_packages_are_staged_together(tmp_path, packages):
    packages.wheel("words", "2.0")
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(a C)\n"
        "add_executable(tool a.c)",
        "a.c": "int main(void) { return 0; }",
    }
    project = application(tmp_path / "app", "words", files=files)
    crossarm("-C", project, "build")
    assert {each.name for each in stage_of(project, "rpi4").glob("bin/*")} == {"python", "tool"}
    assert staged(project) == ["words-2.0"]


@pytest.mark.long
def test_a_stage_with_a_built_package_is_reproducible(tmp_path, packages):
    packages.sdist("probe", "1.0", probe_sources("words"))
    packages.wheel("words", "2.0", files={"words.py": "A = {'x', 'y', 'z'}\nB = 'x' in {'x', 'y'}"})
    project = application(tmp_path / "app", "probe")
    assert "reproducible" in crossarm("-C", project, "build", "--verify-reproducible").stdout
