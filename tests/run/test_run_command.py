import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading

import pytest

from orchestrator.run.execution import run_attached
from tests.support.projects import crossarm, shell, stage_of, write_files
from tests.support.tools import require_tool

TARGETS = ["rpi4", "native"]


def test_a_crash_is_explained_on_stderr_and_leaves_nothing(crashing):
    project = crashing("rpi4")
    done = crossarm(
        "-C", project, "run", "-t", "rpi4", "crashing-static", "--", "illegal", status=132
    )
    assert done.stdout == ""
    assert "died of SIGILL (illegal instruction) in backend::newer_instruction()" in done.stderr
    assert "crossarm explain instruction-set" in done.stderr
    assert list(project.rglob("*core*")) == []


def drain(terminal):
    """Or a slow build's progress bar fills it, and waits for ever."""
    with contextlib.suppress(OSError):
        while os.read(terminal, 1 << 16):
            pass


def test_the_program_keeps_its_input_output_and_terminal(crashing):
    leader, follower = os.openpty()
    reader = threading.Thread(target=drain, args=(leader,), daemon=True)
    reader.start()
    argv = [sys.executable, "-m", "orchestrator", "run", "-t", "native", "--", "surroundings"]
    done = subprocess.run(
        argv,
        cwd=crashing("native"),
        input=b"x",
        stdout=subprocess.PIPE,
        stderr=follower,
        check=True,
    )
    os.close(follower)
    reader.join()
    os.close(leader)
    assert done.stdout == b"default=1 clean=1 input=x terminal=1\n"


@pytest.mark.parametrize("target", TARGETS)
def test_failures_are_explained_without_reading_the_terminal(crashing, recorder, target, tmp_path):
    stage = shutil.copytree(stage_of(crashing(target), target), tmp_path / "stage")

    def run(how):
        return run_attached(recorder(target), stage / "bin/crashing", [how], None)

    assert "| free(): invalid pointer" in run("free").diagnosis.evidence
    assert (run("exit").status, run("exit").diagnosis) == (3, None)
    (stage / "lib/libbackend.so").unlink()
    ending = run("")
    assert ending.status == 127
    assert ending.diagnosis.rules[0] == "missing-library"
    assert "libbackend.so" in str(ending.diagnosis)


@pytest.mark.parametrize("target", TARGETS)
def test_the_address_sanitizer_reports_a_heap_overflow(tmp_path, recorder, target):
    files = {
        "crossarm.yaml": "name: app\nabi: {sanitizer: address}",
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(app C)
            add_executable(app app.c)
            """,
        "app.c": """
            #include <stdlib.h>
            __attribute__((noinline)) int peek(volatile int* cells, int n) { return cells[n]; }
            int main(int argc, char** argv) { return peek(calloc(4, sizeof(int)), argc + 3) + 1; }
            """,
    }
    project = write_files(tmp_path, files)
    done = crossarm("-C", project, "run", "-t", target, status=1)
    explanation = done.stderr.partition("error: app failed: AddressSanitizer caught")[2]
    assert "heap-buffer-overflow" in explanation
    assert "in: peek" in explanation
    if target == "native":  # where the report goes to a terminal, the handler is given a copy
        ending = run_attached(recorder(target), stage_of(project, target) / "bin/app", [], None)
        assert "heap-buffer-overflow" in str(ending.diagnosis)


@pytest.mark.system
@pytest.mark.parametrize(("target", "gdb"), [("rpi4", "gdb-multiarch"), ("native", "gdb")])
def test_the_printed_command_attaches_a_debugger(crashing, target, gdb):
    require_tool(gdb)
    argv = [sys.executable, "-m", "orchestrator", "run", "-t", target, "--gdb", "--", "null"]
    with subprocess.Popen(argv, cwd=crashing(target), stderr=subprocess.PIPE, text=True) as run:
        try:
            next(line for line in run.stderr if line.startswith("Waiting for a debugger"))
            command = shlex.split(next(run.stderr))
            steps = ("continue", "backtrace", "info sharedlibrary", "continue")
            shown = shell(*command, "-batch", *(w for step in steps for w in ("-ex", step))).stdout
            assert run.wait(60) == 139
        finally:
            run.terminate()
    assert re.search(r"backend::read \(.*\) at \S*backend.cpp:\d+\n\d+\t.*\*", shown)
    assert re.search(r" main \(.*\) at \S*main.cpp:\d+", shown)
    assert [line for line in shown.splitlines() if " No " in line and ".so" in line] == []
