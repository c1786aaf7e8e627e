"""However crossarm ends, its children end, and the next run does not meet them."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from orchestrator.host import environment, process
from orchestrator.host.progress import Progress
from tests.support import sessions
from tests.support.context import context
from tests.support.projects import write_files

# Ninja gives each a group of its own. Bazel's get a session and an empty environment too.
FILES = {
    "stubborn": "trap '' TERM INT HUP; echo $$ >> pids; while :; do sleep 1; done",
    "tidy": "trap ': > tidied; exit' TERM; sleep 600 & echo $$ >> pids; wait",
    "build.ninja": """
        rule run
          command = $line
        build a: run
          line = sh stubborn
        build b: run
          line = env -i setsid --wait /bin/sh stubborn
        build c: run
          line = (setsid sh stubborn &); sleep 600
        build d: run
          line = sh tidy
        """,
    "holder.py": """
        import os, sys, threading
        from pathlib import Path
        from orchestrator.host import process
        from orchestrator.host.cache import Cache
        from orchestrator.host.progress import Progress
        from orchestrator.host.settings import Settings

        cache = Cache(Settings(os.environ))

        def run():
            process.stream([sys.argv[1], "-j4"], print, env=os.environ)
            Path("went-on").touch()

        def wait_for_lock():
            with cache.locked(Path("work"), "it", Progress()):
                Path("went-on").touch()

        with cache.locked(Path("work"), "it", Progress()):
            if sys.argv[2] == "main":
                run()
            threads = [threading.Thread(target=each) for each in (run, run, wait_for_lock)]
            try:
                [thread.start() for thread in threads]
                threading.Event().wait()
            finally:
                process.stop_all()
                [thread.join() for thread in threads]
        """,
}


@contextmanager
def at_work(folder, where):
    write_files(folder, FILES | {"pids": ""})
    argv = [sys.executable, "holder.py", environment.own_program("ninja"), where]

    def pids():
        return list(map(int, (folder / "pids").read_text().split()))

    with subprocess.Popen(
        argv,
        cwd=folder,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as holder:
        try:
            sessions.wait_until(lambda: len(pids()) == (4 if where == "main" else 8))
            yield holder, pids()
        finally:
            sessions.kill_tree(holder.pid)
            sessions.send(filter(sessions.is_running, pids()), signal.SIGKILL)


@pytest.mark.parametrize("where", ["main", "threads"])
def test_ctrl_c_leaves_no_descendant(tmp_path, where):
    with at_work(tmp_path, where) as (holder, pids):
        os.killpg(holder.pid, signal.SIGINT)
        holder.wait(60)
        assert not any(map(sessions.is_running, pids))
        assert not sessions.members(holder.pid)
    assert (tmp_path / "tidied").exists()
    assert not (tmp_path / "went-on").exists()


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_killed_holders_lock_is_free_only_when_its_orphans_are_dead(tmp_path, kill):
    with at_work(tmp_path, "main") as (holder, pids):
        kill(holder.pid, signal.SIGKILL)
        with context().cache.locked(tmp_path / "work", "it", Progress()):
            assert not any(map(sessions.is_running, pids))


def test_a_timeout_also_ends_what_left_the_group():
    script = "setsid sh -c 'echo $$; exec sleep 600' & wait"
    done = process.capture(["sh", "-c", script], env=os.environ, timeout=1)
    assert done.timed_out
    assert not any(sessions.is_running(int(pid)) for pid in done.stdout.split())


def test_a_server_that_a_finished_command_started_lives_on_and_holds_no_lock(tmp_path):
    lines = []
    with context().cache.locked(tmp_path / "work", "it", Progress()):
        process.stream(["sh", "-c", "sleep 600 >&- 2>&- & echo $!"], lines.append, env=os.environ)
    with context().cache.locked(tmp_path / "work", "it", Progress()):
        assert sessions.is_running(int(lines[0]))
    os.kill(int(lines[0]), signal.SIGKILL)
