"""--on and probe --ssh, against a real sshd. The board is this machine."""

import io
import json
import os
import pty
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path, PurePosixPath

import pytest

from orchestrator.config.targets import find_target
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.progress import Progress
from orchestrator.run.remote.copying import copy_changes
from orchestrator.run.remote.folder import RemoteFolder
from orchestrator.run.ssh import Address, Connection, connected
from tests.support.context import context
from tests.support.projects import copy_project, crossarm, write_files
from tests.support.sshd import free_port, serving_ssh

pytestmark = pytest.mark.system

EXTRA_TESTS = """
install(TARGETS crashing backend)
add_library(helper SHARED helper.cpp)
add_executable(reader reader.cpp)
target_link_libraries(reader PRIVATE helper)
add_test(NAME unstaged COMMAND reader ${CMAKE_SOURCE_DIR}/samples/input.txt)
set_tests_properties(unstaged PROPERTIES PASS_REGULAR_EXPRESSION "/home/.*input.txt holds 52")
add_test(NAME threads COMMAND crashing variable OMP_NUM_THREADS)
add_test(NAME script COMMAND sh -c true)
"""
EXTRA_FILES = {
    "helper.cpp": "#include <fstream>\nint get(char* f) { return std::ifstream(f).get(); }",
    "reader.cpp": """
        #include <cstdio>
        int get(char*);
        int main(int, char** v) { std::printf("%s holds %d\\n", v[1], get(v[1])); }
        """,
    "samples/input.txt": "4",
}


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    with serving_ssh(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = copy_project(Path(__file__).with_name("crashing"), tmp_path_factory.mktemp("a b"))
    build_file = (folder / "CMakeLists.txt").read_text() + EXTRA_TESTS
    return write_files(folder, EXTRA_FILES | {"CMakeLists.txt": build_file})


@pytest.fixture
def on_board(sshd, project):
    def run(command, *arguments, env=None, **options):
        argv = ("-C", project, command, "--on", "ssh://board", *arguments)
        return crossarm(*argv, env=sshd.env | (env or {}), **options)

    return run


@pytest.fixture
def connection(sshd, monkeypatch):
    monkeypatch.setenv("CROSSARM_SSH", sshd.env["CROSSARM_SSH"])
    with connected(Address.parse("board"), context().settings) as opened:
        yield opened


def running_from(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            found += [process] if (process / "exe").readlink().is_relative_to(folder) else []
    return found


def test_a_shell_alone_probes_as_this_machine_does(sshd):
    here = json.loads(crossarm("probe", "--format", "json").stdout)
    there = json.loads(crossarm("probe", "--ssh", "board", "--format", "json", env=sshd.env).stdout)
    assert (here.pop("page_size_source"), there.pop("page_size_source")) == ("sysconf", "smaps")
    measured = [cache for cache in here.pop("caches") if cache["source"] == "sysfs"]
    assert measured == [cache for cache in there.pop("caches") if cache["source"] == "sysfs"]
    assert there.pop("seal") != here.pop("seal")
    assert there == here


def test_run_copies_once_and_passes_on_words_input_and_status(on_board, sshd):
    shutil.rmtree(sshd.home / ".cache/crossarm", ignore_errors=True)  # what other tests copied
    first = on_board("run", "--", "surroundings", stdin="x")
    assert first.stdout == "default=1 clean=1 input=x terminal=0\n"
    assert "Leaving out rpi4/debian12" in first.stderr
    assert re.search(r"Copied (\d+) of \1 files", first.stderr)
    assert "Copied 0 of" in on_board("run", "--", "arguments", "a;b c", "$(x)'\n").stderr
    assert on_board("run", "--", "exit", status=3).stdout == "wrong answer\n"
    assert list(sshd.home.glob(".cache/crossarm/crashing-*/native-*/stage/bin/crashing"))
    assert list(sshd.home.rglob(".crossarm-run-*")) == []


def test_a_crash_on_the_board_names_its_function(on_board):
    errors = on_board("run", "--", "null", status=128 + signal.SIGSEGV).stderr
    assert "crashing died of SIGSEGV (segmentation fault) in backend::read(" in errors


@pytest.mark.parametrize("terminal", [False, True])
def test_ctrl_c_ends_the_program_on_the_board(sshd, project, terminal):
    argv = [
        sys.executable,
        "-m",
        "orchestrator",
        "-C",
        project,
        "run",
        "--on",
        "board",
        "--",
        "hang",
    ]
    ours, theirs = pty.openpty() if terminal else os.pipe()
    with subprocess.Popen(
        argv,
        env=os.environ | sshd.env,
        stdin=theirs if terminal else subprocess.DEVNULL,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
    ) as command:
        while not running_from(sshd.home):
            with pytest.raises(subprocess.TimeoutExpired):
                command.wait(0.2)
        os.write(ours, b"\x03") if terminal else os.killpg(command.pid, signal.SIGINT)
        assert command.wait() == 128 + signal.SIGINT
    os.close(ours), os.close(theirs)
    assert running_from(sshd.home) == []


def test_tests_keep_their_properties_and_bring_their_files(on_board, sshd):
    done = on_board("test", "--target", "native", "--threads", "1", env={"FAILING": "1"}, status=1)
    failed = dict(re.findall(r"FAILED (\w+) \((.*)\)", done.stdout))
    assert failed == {
        "null": "SIGSEGV",
        "static": "SIGSEGV",
        "illegal": "SIGILL",
        "exit": "failed",
        "hang": "timed out",
    }
    assert "8 passed, 5 failed, 1 skipped" in done.stdout
    assert "in backend::read(" in done.stdout
    assert running_from(sshd.home) == []


def test_a_board_that_differs_is_refused_before_any_build(on_board, project):
    (project / "newer.yaml").write_text("extends: native\nsystem: {glibc: 2.99}")
    errors = on_board("run", "--target", "newer.yaml", status=2).stderr
    assert "and the target has glibc 2.99" in errors
    assert "crossarm probe --ssh board" in errors
    assert list(project.glob("build/newer*")) == []


def test_a_board_that_cannot_be_reached_says_why(sshd):
    def errors(address):
        return crossarm("probe", "--ssh", address, env=sshd.env, status=1).stderr

    assert re.search("cannot reach board:.*refused\n.*ssh server", errors(f"board:{free_port()}"))
    assert re.search("Permission denied.*\n.*ssh-copy-id", errors("ssh://stranger"))


def contents(folder):
    return {
        str(path.relative_to(folder)): (
            path.readlink() if path.is_symlink() else (path.read_bytes(), os.access(path, os.X_OK))
        )
        for path in folder.rglob("*")
        if (path.is_symlink() or path.is_file()) and path.name != ".crossarm-index-v1"
    }


def test_only_what_changed_is_copied(connection, tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"

    def copy():
        files = {PurePosixPath(name): here / name for name in contents(here)}
        return copy_changes(connection, str(there), files, Progress()).sent

    names = ("-n", "it's $(a) \\n *", "é/ b ", "lib/a.so", "old/deep/x", "empty")
    write_files(here, dict.fromkeys(names, ""))
    (here / "-n").write_bytes(bytes(range(256)))
    (here / "lib/a.so").write_bytes(bytes(range(256)) * 4000)
    (here / "link").symlink_to("lib")
    assert (copy(), copy(), contents(there)) == (7, 0, contents(here))

    (here / "-n").chmod(0o755)
    (here / "old/deep/x").unlink()
    (here / "old/deep").rmdir()
    (here / "old/deep").write_text("a file in place of a folder")
    (here / "link").unlink()
    (here / "link").write_text("a file in place of a link to a folder")
    (there / "empty").unlink()
    (there / "lib/a.so").write_text("edited on the board")
    os.utime(there / "lib/a.so", (1 << 32, 1 << 32))
    assert (copy(), contents(there)) == (5, contents(here))

    (there / "lib/own.log").write_text("not crossarm's")
    (here / "lib/a.so").unlink()
    assert copy() == 0
    assert contents(there).keys() == {*contents(here), "lib/own.log"}
    (here / "a\nb").touch()
    with pytest.raises(InputError, match="cannot be sent"):
        copy()


def test_a_file_that_arrives_in_part_is_not_kept(connection, tmp_path, monkeypatch):
    source, there, feed = tmp_path / "model", tmp_path / "there", Connection.feed
    source.write_bytes(b"x" * 10_000)
    files = {PurePosixPath("model"): source}

    def cut_short(self, script, stdin, doing, **options):
        stdin.seek(5000 if doing == "write model" else 0, io.SEEK_SET)
        return feed(self, script, stdin, doing, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Connection, "feed", cut_short)
        with pytest.raises(WorkError, match="cannot write model on board"):
            copy_changes(connection, str(there), files, Progress())
    assert contents(there) == {}
    assert copy_changes(connection, str(there), files, Progress()).sent == 1


@pytest.fixture
def run_script(connection, tmp_path):
    """Runs shell commands as a staged program, with a sleep of its own that can be looked for."""

    def run(text, timeout=60):
        program = write_files(tmp_path, {"program": f"#!/bin/sh\n{text}\n"}) / "program"
        program.chmod(0o755)
        files = {"program": program, "sleep": Path(shutil.which("sleep")).resolve()}
        files = {PurePosixPath("stage", name): path for name, path in files.items()}
        folder = copy_changes(connection, str(tmp_path / "there"), files, Progress()).folder
        site = RemoteFolder(connection, find_target("native"), folder, files)
        try:
            return site.run_captured(program, [], timeout, {})
        finally:
            site.clear()

    return run


def test_no_child_outlives_a_test_on_the_board(run_script, tmp_path):
    assert run_script("./sleep 999 & exit 255").reason == "exit status 255"
    assert run_script("./sleep 999 & ./sleep 999", timeout=2).reason == "timed out"
    assert running_from(tmp_path) == []


def test_a_connection_that_breaks_is_not_the_programs_failure(run_script, connection, tmp_path):
    hang_up = shlex.join(connection.command("")[:-2]) + " -O exit board"
    with pytest.raises(WorkError, match="broke while program ran"):
        run_script(f"{hang_up}; ./sleep 999")
    assert running_from(tmp_path) == []
