import pytest

from tests.support.projects import crossarm, write_files


def test_passing_tests_on_every_target(crashing):
    crashing("native")
    done = crossarm("-C", crashing("rpi4"), "test")
    first, second = done.stdout.splitlines()
    assert first == "rpi4/debian12: 5 passed, 1 skipped"
    assert second.startswith("native/")
    assert second.endswith(": 5 passed, 1 skipped")
    assert "stand in for the libraries of Debian 12" in done.stderr


def test_failing_tests_are_shown_and_explained_on_every_target(crashing):
    crashing("native")
    project = crashing("rpi4")
    done = crossarm("-C", project, "test", env={"FAILING": "1"}, status=1)
    for said in (
        ": 5 passed, 5 failed, 1 skipped",
        "FAILED hang (timed out)",
        "| wrong answer",
        "null died of SIGSEGV (segmentation fault) in backend::read(",
        "static died of SIGSEGV (segmentation fault) in backend::read(",
        "illegal died of SIGILL (illegal instruction) in backend::newer_instruction()",
    ):
        assert done.stdout.count(said) == 2, done.stdout
    assert "wrong answer" in (project / "build/rpi4-debian12/logs/testing.log").read_text()
    assert list(project.rglob("*.core")) == []


def test_repeats_count_the_failures_at_each_thread_count(crashing):
    options = ("-t", "rpi4", "--repeat", 2, "--threads", "1, 4")
    done = crossarm("-C", crashing("rpi4"), "test", *options, status=1)
    counts = "(SIGSEGV)\n  1 thread: 0 of 2 runs failed\n  4 threads: 1 of 2 runs failed\n"
    assert f'FAILED a "race" {counts}' in done.stdout
    assert f"FAILED crashing race {{threads}} {counts}" in done.stdout
    assert "3 passed, 2 failed, 1 skipped, 4 runs of each" in done.stdout


def test_a_scons_project_runs_the_manifests_commands(tmp_path):
    def run(tests, status, *options):
        write_files(tmp_path, {"crossarm.yaml": f"name: app\ntests: {tests}"})
        return crossarm("-C", tmp_path, "test", *options, status=status)

    source = "#include <unistd.h>\nint main(int n, char** v) { return n > 2 ? pause() : n - 1; }"
    write_files(tmp_path, {"SConstruct": "Program('app', 'app.c')", "app.c": source})
    assert "app has no tests" in run("[]", 2).stderr
    assert 'did you mean "app"' in run("[ap]", 2).stderr
    shown = run("[app, app one, app one two]", 1, "--timeout", 4).stdout
    assert "FAILED app one (exit status 1)" in shown
    assert "FAILED app one two (timed out)" in shown
    assert "1 passed, 2 failed" in shown


@pytest.mark.parametrize(
    "option",
    ["--repeat=0", "--threads=1,,2", "--threads=0", "--timeout=0", "--timeout=nan"],
)
def test_bad_values_are_usage_errors(tmp_path, option):
    assert option.partition("=")[0] in crossarm("-C", tmp_path, "test", option, status=2).stderr
