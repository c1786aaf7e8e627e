"""Every build system's tests are run, and see only what a board would."""

import sys

import pytest

from orchestrator.build.testing.commands import shell_part
from orchestrator.build.testing.declared import declares_tests
from orchestrator.config.manifest import load_manifest
from orchestrator.run import shim
from tests.support.projects import crossarm, shell, stage_of, write_files
from tests.support.sshd import serving_ssh
from tests.support.suites import (
    BUILD_FILES,
    COUNTS,
    contents,
    project_with_tests,
    reported,
    surprises,
)

LONG = pytest.mark.long


def can_hide(folder):
    return shell(sys.executable, "-I", shim.__file__, folder, status=None).returncode == 0


@pytest.mark.parametrize(
    ("system", "target"),
    [
        *((system, "rpi4") for system in ("cmake", "meson", "make", "scons")),
        *(pytest.param(system, "rpi4", marks=LONG) for system in ("autotools", "bazel", "cargo")),
        *(pytest.param(system, "native", marks=LONG) for system in BUILD_FILES),
        *(pytest.param(system, "rpi5", marks=LONG) for system in BUILD_FILES),  # a virtual board
    ],
)
def test_tests_end_as_on_a_board_and_leave_nothing_in_the_stage(tmp_path, system, target):
    project = project_with_tests(tmp_path / "project", system, target)
    crossarm("-C", project, "build")
    sources, stage = contents(project, "build"), contents(stage_of(project, target))
    tests = reported(project, "--threads", "2")
    excused = [] if can_hide(tmp_path) else ["bad-compiled-in", "app/tests/bad-compiled-in.rs"]
    assert [test for test in surprises(tests) if test["name"] not in excused] == []
    assert len(tests) == COUNTS[system]
    for test in tests:
        if test["name"].endswith("bad-crash"):
            assert (
                "died of SIGSEGV (segmentation fault) in main" in test["failures"][0]["diagnosis"]
            )
        if test["name"].endswith(("bad-data", " test")):
            assert "unlisted.txt: No such file" in test["failures"][0]["output"]
    crossarm("-C", project, "build")
    assert contents(stage_of(project, target)) == stage
    assert contents(project, "build").items() - sources.items() == set()


@pytest.mark.system
@pytest.mark.parametrize(
    "system",
    ["cmake", "make", *(pytest.param(name, marks=LONG) for name in ("meson", "bazel", "cargo"))],
)
def test_tests_end_the_same_on_a_board(tmp_path, system):
    project = project_with_tests(tmp_path / "project", system, "native")
    (tmp_path / "sshd").mkdir()
    with serving_ssh(tmp_path / "sshd") as sshd:
        on_board = ("--on", "board", "--threads", "2")
        tests = reported(project, *on_board, env=sshd.env)
        # This board is this machine, so it does have the sources.
        assert [test for test in surprises(tests) if "bad-compiled-in" not in test["name"]] == []
        assert len(tests) == COUNTS[system]
        if system == "cmake":  # it fails if the first run's file is still there
            reported(project, *on_board, "--filter", "ok-setup", env=sshd.env, status=0)
    (stage,) = sshd.home.glob(".cache/crossarm/*/*/stage")
    assert contents(stage) == contents(stage_of(project, "native"))


def test_a_rule_runs_anew_in_each_round(tmp_path):
    project = project_with_tests(tmp_path, "make", "rpi4")
    (test,) = reported(project, "--filter", "make check", "--threads", "2,1")
    assert (test["runs"], test["failed_runs"], test["failures"][0]["threads"]) == (2, 1, 1)


def test_a_manifests_line_is_refused_or_given_a_shell(tmp_path):
    project = project_with_tests(tmp_path, "make", "rpi4")
    opening = (project / "crossarm.yaml").read_text()
    write_files(project, {"crossarm.yaml": f"{opening}tests:\n- app say poor | grep good"})
    assert '[sh, -ec, "app say poor | grep good"]' in crossarm("test", cwd=project, status=2).stderr
    lines = """
        tests:
        - app say 'ok-|;>*'
        - app write ok-new.txt
        - [sh, -ec, "app say ok-good | grep good >said.txt"]
        - [sh, -ec, "app say poor | grep good"]
        - app unlisted
    """
    write_files(project, {"crossarm.yaml": opening + lines.replace("\n        ", "\n")})
    tests = reported(project, "--filter", "app *", "--filter", "sh *")
    assert (surprises(tests), len(tests)) == ([], 5)
    assert not {"ok-new.txt", "said.txt"} & {path.name for path in project.iterdir()}
    assert (project / "build/rpi4-debian12/test-output/ok-new.txt").read_text() == "written\n"


@pytest.mark.parametrize(
    ("line", "part"),
    [
        ("app|grep x", "|"),
        ("app 2>log", ">"),
        ("app <in", "<"),
        ("app && app", "&&"),
        ("app; app", ";"),
        ("app\napp\n", "\n"),
        ("app $(cat n)", "$("),
        ("app `cat n`", "`"),
        ("app $HOME", "$HOME"),
        ("MODE=1 app", "MODE="),
        ("app ~/x", "~"),
        ("app 'a b'/*.jpg", "'a b'/*.jpg"),
        ("app 'a b/*.jpg'", None),
        ("app --gtest_filter=Io.* {threads} a=b x~ 5$", None),
        (r"""app '|' ">" \; 'a && b' "$(x)" """, None),
    ],
)
def test_what_needs_a_shell(tmp_path, line, part):
    assert shell_part(line, write_files(tmp_path, {"a b/cat.jpg": ""})) == part


@pytest.mark.parametrize("system", BUILD_FILES)
def test_build_files_tell_whether_there_are_tests(tmp_path, system):
    project = project_with_tests(tmp_path, system, "rpi4")
    assert declares_tests(load_manifest(project))
    write_files(project, dict.fromkeys(BUILD_FILES[system], "# test(a)\ntest := 1\n"))
    assert not declares_tests(load_manifest(project))


def test_a_hidden_project_keeps_the_cache_within_it(tmp_path):
    files = ("labels.txt", "cache/tool", "cache/bazel/plugin")
    write_files(tmp_path, dict.fromkeys(files, ""))
    marks = {str(tmp_path): True, f"{tmp_path}/cache": False, f"{tmp_path}/cache/bazel": True}
    code = f"""if True:
        import os
        from orchestrator.run.shim import hide
        if hide({marks!r}):
            print(*(name for name in {files} if os.path.exists(f"{tmp_path}/{{name}}")))
    """
    if not (seen := shell(sys.executable, "-c", code).stdout):
        pytest.skip("this machine has no user namespaces")
    assert seen == "cache/tool\n"
