"""Programs on one virtual Raspberry Pi 5."""

import fcntl
import os
import random
import shlex
import signal
import struct
import subprocess
import tempfile
import termios
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from orchestrator.run.crash.symptoms import Failure
from orchestrator.run.execution import run_captured
from tests.support import fixtures
from tests.support.projects import write_files


@pytest.fixture
def run(pi5, tmp_path):
    def run(*argv, **options):
        options = {"input": b"", "cwd": tmp_path, "capture_output": True, "timeout": 120} | options
        return subprocess.run([*pi5.launcher.prefix, *argv], check=False, **options)

    return run


@pytest.fixture
def sh(run):
    def sh(script, **options):
        done = run("/bin/sh", "-ec", script, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    return sh


@pytest.fixture
def here(pi5, tmp_path):
    """A script on this machine, in which `board` starts a program there."""

    def here(script):
        text = f'board() {{ {shlex.join(pi5.launcher.prefix)} "$@"; }}\n{script}'
        done = subprocess.run(["sh", "-ec", text], cwd=tmp_path, capture_output=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    return here


@pytest.fixture
def ending(pi5, tmp_path):
    def ending(program, *words, timeout=120):
        options = {"name": "it", "cwd": tmp_path, "timeout": timeout, "variables": {}}
        return run_captured(pi5, Path(program), words, **options)

    return ending


def test_the_kernel_reports_the_boards_cpu_pages_caches_and_memory(sh):
    said = sh("""
        grep -m1 Features /proc/cpuinfo; nproc; getconf PAGESIZE; getconf GNU_LIBC_VERSION
        cd /sys/devices/system/cpu/cpu3/cache; echo $(cat index*/size index[23]/shared_cpu_list)
        awk '/MemTotal/ { print $2 }' /proc/meminfo; ls /sys/class/net
    """).splitlines()
    board = "fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc"
    assert said[0].split()[2:] == [*board.split(), "dcpop", "asimddp"]
    assert said[1:5] == ["4", "16384", "glibc 2.36", "64K 64K 512K 2048K 3 0-3"]
    assert 128 << 10 < int(said[5]) < 256 << 10
    assert said[6:] == ["lo"]


def test_the_clock_is_not_the_snapshots(sh):
    before = time.time()
    assert before - 5 < int(sh("date +%s")) < time.time() + 5


def test_arguments_variables_and_streams_arrive_whole(run, probes):
    chance = random.Random(20)
    words = [b"", b"-E", b"a b,c=d", *(chance.randbytes(40).replace(b"\0", b"") for _ in range(9))]
    assert run(probes / "probe", "words", *words).stdout.split(b"\0") == [*words, b""]
    data, script = chance.randbytes(700_000), 'cat; printf %s "$WORD" >/dev/stderr; exit 137'
    done = run("/bin/sh", "-c", script, input=data, env={b"WORD": words[-1]})
    assert (done.returncode, done.stdout, done.stderr) == (137, data, words[-1])


def test_output_and_errors_keep_their_order_in_one_pipe(here):
    script = "for n in $(seq 50); do echo $n; echo $n >&2; done"
    assert here(f"board /bin/sh -c '{script}' 2>&1").split() == [str(n // 2) for n in range(2, 102)]


@pytest.mark.parametrize("source", ["cat lines | { %s; }", "{ %s; } <lines"])
def test_input_that_the_program_leaves_stays_for_the_next(here, source):
    steps = "board /bin/true; board /bin/sh -c 'read a; echo got $a'; cat"
    assert here("seq 3 >lines;" + source % steps) == "got 1\n2\n3\n"


def test_a_reader_that_has_had_enough_ends_the_program(here):
    assert here("{ board /bin/yes || echo $? >status; } | head -1; cat status") == "y\n141\n"


def test_programs_run_side_by_side(sh):
    """Each waits for all the others."""
    script = "touch /dev/shm/met{}; until [ $(ls /dev/shm/met* | wc -l) = 5 ]; do sleep .1; done"
    with ThreadPoolExecutor(5) as pool:
        assert list(pool.map(lambda n: sh(f"{script.format(n)}; echo {n}"), "abcde")) == [
            f"{n}\n" for n in "abcde"
        ]


def test_signals_reach_the_program_and_its_death_comes_back(pi5, probes):
    argv = [*pi5.launcher.prefix, probes / "probe", "signals"]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"waiting\n"
        for number in (signal.SIGINT, signal.SIGUSR1):
            child.send_signal(number)
            assert child.stdout.readline() == b"signal %d\n" % number
        child.terminate()
        assert (child.stdout.read(), child.wait()) == (b"", -signal.SIGTERM)


def test_a_terminal_edits_lines_changes_modes_and_interrupts(pi5, probes):
    leader, follower = os.openpty()
    fcntl.ioctl(leader, termios.TIOCSWINSZ, struct.pack("4H", 20, 77, 0, 0))
    argv, seen = [*pi5.launcher.prefix, probes / "probe", "terminal"], b""
    with subprocess.Popen(argv, preexec_fn=lambda: os.login_tty(follower)) as child:
        os.close(follower)
        steps = {b"columns": b"cax\x7ft\n", b"a key": b"k", b"key: k": b"\x04", b"waiting": b"\x03"}
        for prompt, keys in steps.items():
            while not seen.endswith(prompt + b"\r\n"):
                seen += os.read(leader, 1)
            os.write(leader, keys)
        assert child.wait() == -signal.SIGINT
    os.close(leader)
    typed = b"cax\b \bt\r\n"
    assert seen == b"77 columns\r\n" + typed + b"line: cat\r\npress a key\r\nkey: k\r\nwaiting\r\n"


def test_a_timeout_ends_the_program_and_all_that_it_started(ending, sh):
    assert ending("/bin/sh", "-c", "setsid sleep 771 & sleep 772", timeout=1.5).timed_out
    sh("while ps | grep 'sleep 77[12]'; do sleep .1; done")


def test_a_child_that_outlives_the_program_keeps_its_output(here):
    daemon = "(until [ -e go ]; do sleep .1; done; echo late) & echo early"
    assert here(f"board /bin/sh -c '{daemon}'; echo between; touch go") == "early\nbetween\nlate\n"


def test_files_behave_as_on_a_disk_and_appear_here(run, sh, probes, tmp_path):
    done = run(probes / "probe", "files")
    assert (done.returncode, done.stderr) == (0, b"")
    assert (tmp_path / "link").read_text() == "mapped!"
    for text in ("changed here", "again"):
        (tmp_path / "b").write_text(text)
        assert sh("cat link") == text


def test_the_systems_folders_are_the_boards_but_for_what_an_argument_names(run, sh):
    assert sh("test ! -e /etc/fstab -a ! -e /usr/bin/python3; ls /usr/lib | grep linux-gnu") == (
        "aarch64-linux-gnu\n"
    )
    named = next(file for file in Path("/etc").glob("*-release") if file.is_file())
    assert run("/bin/cat", named).stdout == named.read_bytes()


def test_it_has_what_every_system_has(sh, here):
    said = sh("mktemp -p /var/tmp | xargs rm; ls -d /run; . /etc/os-release; echo $ID $VERSION_ID")
    assert said == "/run\ndebian 12\n"
    assert "\tlibz.so.1 (libc6) => /usr/lib/" in sh("/sbin/ldconfig -p")
    limits = "ulimit -n 777; ulimit -s 4000; umask 027"
    assert here(f"{limits}; board /bin/sh -c 'ulimit -n; ulimit -s; umask'") == "777\n4000\n0027\n"


def test_a_temporary_folder_in_shared_memory_is_this_machines(sh):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        sh('touch "$TMPDIR/made"', env={"TMPDIR": folder})
        assert Path(folder, "made").exists()


def test_a_signal_from_another_process_than_the_parent_is_for_the_whole_group(pi5, probes):
    argv = [*pi5.launcher.prefix, probes / "probe", "shell", "echo waiting; exec sleep 600"]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"waiting\n"
        subprocess.run(["sh", "-c", f"kill -INT {child.pid}"], check=True)
        assert child.wait(60) == 1


def test_hidden_folders_are_empty_but_for_what_is_kept(pi5, tmp_path):
    write_files(tmp_path, {"my, project/secret": "", "my, project/cache/tool": ""})
    marks = {tmp_path / "my, project": True, tmp_path / "my, project/cache": False}
    launcher = replace(pi5.launcher, guest=pi5.launcher.guest.hiding(marks))
    argv = [*launcher.prefix, "/bin/find", "my, project", "-type", "f"]
    assert subprocess.check_output(argv, cwd=tmp_path) == b"my, project/cache/tool\n"


def test_the_user_exists_and_this_machines_locale_has_a_stand_in(run, probes, monkeypatch):
    monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
    assert run(probes / "probe", "user").stdout.decode() == f"{os.getuid()} C.UTF-8\n"


@pytest.mark.parametrize("name", ["probe", "static"])
def test_a_crash_has_its_stack(ending, probes, name):
    found = ending(probes / name, "abort").diagnosis
    assert found.summary == f"it died of SIGABRT (aborted) in main of {name}"
    assert any(" abort (" in line for line in found.evidence)


def test_a_program_for_4k_pages_is_explained(ending, probes):
    ended = ending(probes / "small", "pages")
    assert ended.status == -signal.SIGSEGV
    assert ended.diagnosis.summary == "it is laid out for smaller pages than this kernel's 16K"


def test_a_library_for_4k_pages_does_not_load(ending, arm_tools, tmp_path):
    sources = {"a.c": "int one = 1;", "main.c": "extern int one; int main() { return one - 1; }"}
    script = "library liba.so a.c -Wl,-z,max-page-size=4096; program app main.c -la"
    program = fixtures.build(tmp_path, arm_tools, sources, script) / "app"
    assert fixtures.run(arm_tools, program).returncode == 0
    assert ending(program).diagnosis.rules == ("page-size",)


@pytest.mark.parametrize(
    ("how", "said"), [("eat", "killed probe when it held"), ("ask", "refused probe 300 MiB")]
)
def test_wanting_more_memory_than_the_board_has_is_reported(ending, probes, how, said):
    found = ending(probes / "probe", how, "300").diagnosis
    assert found.failure is Failure.MEMORY
    assert said in found.evidence[0]
    assert "the board has 256M" in found.evidence[1]
    assert ending(probes / "probe", "crash").diagnosis.failure is Failure.CRASH


def test_a_program_that_cannot_start_says_why(run, tmp_path):
    done = run(tmp_path / "absent")
    assert done.returncode == 127
    assert b"absent on the virtual board: No such file or directory" in done.stderr
