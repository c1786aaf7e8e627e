"""Closed streams, readers that leave and a low limit on open files change no verdict."""

import os
import subprocess
import sys

import pytest

from tests.support.projects import crossarm, shell, write_files

MAIN = r"""
    #include <fcntl.h>
    #include <stdio.h>
    #include <string.h>
    #include <sys/resource.h>
    int main(int argc, char **argv) {
      struct rlimit limit;
      getrlimit(RLIMIT_NOFILE, &limit);
      if (argc == 1) return open("/dev/null", O_RDONLY) > 2 ? 7 : 1;
      if (!strcmp(argv[1], "limit")) return limit.rlim_cur != 20;
      for (;;) fputs("more\n", strcmp(argv[1], "errors") ? stdout : stderr);
    }
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = {
        "crossarm.yaml": "{name: app, tests: [app limit]}",
        "CMakeLists.txt": "project(app C)\nadd_executable(app main.c)",
        "main.c": MAIN,
    }
    folder = write_files(tmp_path_factory.mktemp("streams"), files)
    in_shell("crossarm build <&- >&- 2>&-", folder)
    return folder


def in_shell(line, folder, status=0):
    script = f'crossarm() {{ "$0" -m orchestrator "$@"; }}; {line}'
    done = shell("/bin/sh", "-c", script, sys.executable, cwd=folder, status=status)
    assert "Traceback" not in done.stderr
    return done


def unread(folder, *arguments, streams=("stdout", "stderr")):
    reader, writer = os.pipe()
    os.close(reader)
    ends = {"stdout": subprocess.DEVNULL} | dict.fromkeys(streams, writer)
    argv = [sys.executable, "-m", "orchestrator", *arguments]
    try:
        return subprocess.run(argv, cwd=folder, check=False, timeout=120, **ends).returncode
    finally:
        os.close(writer)


def test_closed_streams_change_no_status(project):
    in_shell("crossarm build <&- >&- 2>&-", project)
    in_shell("crossarm run <&- >&- 2>&-", project, status=7)
    assert "error: " in in_shell("crossarm build --target nosuch >&-", project, status=2).stderr


@pytest.mark.parametrize(
    ("command", "status"), [("--help", 0), ("build", 0), ("nosuch", 2), ("run", 7)]
)
def test_a_reader_that_has_left_changes_no_status(project, command, status):
    assert unread(project, command) == status


@pytest.mark.parametrize(("word", "stream"), [("results", "stdout"), ("errors", "stderr")])
def test_a_program_that_nobody_reads_ends_as_in_a_shell(project, word, stream):
    assert unread(project, "run", "--", word, streams=[stream]) == 141


def test_results_lost_to_a_full_disk_are_an_error(project):
    said = in_shell("crossarm targets >/dev/full", project, status=1).stderr
    assert said.count("No space left") == 1


def test_only_the_users_programs_get_a_low_soft_limit(project):
    in_shell("ulimit -Sn 20; crossarm test && crossarm run -- limit", project)


def test_a_hard_limit_that_is_too_low_is_named(project):
    crossarm("build", cwd=project)
    assert "ulimit -n" in in_shell("ulimit -n 8; crossarm build -v", project, status=1).stderr
