"""The guard over where a command may write, with real commands."""

import os
import signal
import time

import pytest

from orchestrator.host import write_guard
from orchestrator.host.write_guard import ALLOW, DENY
from tests.support.projects import shell, write_files


def guarded(top, script, status=None):
    rules = {f"{top}/theirs/": DENY, f"{top}/theirs/ours/": ALLOW}
    (report := top / "report").touch()
    done = shell(
        *write_guard.command(rules, str(report)), "sh", "-c", script, cwd=top, status=status
    )
    return done, report.read_text().split("\0")[:-1]


def state(folder):
    return {
        path: (s.st_mode, s.st_size, s.st_mtime_ns)
        for path in folder.rglob("*")
        for s in [path.lstat()]
    }


@pytest.fixture
def top(tmp_path):
    write_files(tmp_path, {"theirs/file": "text", "theirs/ours/x": "", "free": "other"})
    (tmp_path / "theirs/empty").mkdir()
    (tmp_path / "link").symlink_to("theirs/file")
    return tmp_path.resolve()


@pytest.mark.parametrize(
    "script",
    [
        *("echo >theirs/file", "echo >>link", "cd theirs && echo >new", "cp free theirs/"),
        *("mv theirs/file .", "mv free theirs/file", "rm theirs/file", "rmdir theirs/empty"),
        *("mkdir -p theirs/a/b", "ln -s x theirs/new", "ln free theirs/new", "mkfifo theirs/new"),
        *(
            "chmod 600 link",
            "touch theirs/file",
            "truncate -s0 theirs/file",
            "sed -i d theirs/file",
        ),
        *("echo >theirs/ours/../new", "rm -r theirs/empty", "env -i sh -c 'echo >theirs/file'"),
        "exec 3<theirs; echo >/proc/self/fd/3/file",
        "echo >/proc/self/cwd/theirs/file",
    ],
)
def test_a_change_is_stopped_and_named(top, script):
    before = state(top / "theirs")
    done, refused = guarded(top, script)
    assert done.returncode != 0
    assert refused[0].startswith(f"{top}/theirs/")
    assert state(top / "theirs") == before


def test_what_changes_nothing_there_goes_on(top):
    script = (
        "cat link >theirs/ours/x; mkdir -p theirs/empty; rm -f theirs/none link; echo >/dev/stderr"
    )
    assert guarded(top, f"set -e; {script}", status=0)[1] == []
    assert (top / "theirs/ours/x").read_text() == "text"


@pytest.mark.parametrize(("script", "status"), [("exit 3", 3), ("kill -9 $$", -signal.SIGKILL)])
def test_it_ends_as_the_command_did(top, script, status):
    assert guarded(top, script)[0].returncode == status


def test_a_server_that_is_left_running_can_still_write(top):
    os.mkfifo(top / "go")
    guarded(top, "(read line <go; echo >late) >/dev/null 2>&1 &", status=0)
    (top / "go").write_text("now\n")
    deadline = time.monotonic() + 30
    while not (top / "late").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert (top / "late").exists()
