"""The commands that take --vm."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from orchestrator.config.archives import DebianSource
from orchestrator.host.data import data_dir
from orchestrator.packages import debian
from tests.support import fixtures, onnx_graphs, sessions
from tests.support.context import context
from tests.support.model_projects import model_project, verdicts
from tests.support.projects import crossarm, write_files
from tests.support.server import serving
from tests.support.tools import require_tool

long = pytest.mark.long
SMALL = ("--memory", "256M")


def probe_project(folder, more=""):
    files = {
        "crossarm.yaml": f"name: probe\ntargets: rpi5\n{more}",
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(probe C)\n"
        "add_executable(probe probe.c)",
    }
    return write_files(
        folder, {**files, "probe.c": Path(__file__).with_name("probe.c").read_text()}
    )


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    tests = "tests: [probe has-pages 16384, probe ask 20000, [sh, -ec, 'probe pages | grep 16384']]"
    return probe_project(tmp_path_factory.mktemp("vm") / "my project", tests)


def test_tests_run_there_and_the_scripts_among_them_are_named(project):
    done = crossarm("-C", project, "test", *SMALL, "--format=json", status=1)
    (cell,) = json.loads(done.stdout)["cells"]
    assert [each["verdict"] for each in cell["tests"]] == ["passed", "failed", "passed"]
    assert cell["tests"][1]["failures"][0]["reason"] == "out of memory"
    (caveat,) = cell["caveats"]
    assert caveat.startswith("These tests are scripts")
    assert "probe pages | grep 16384" in caveat
    assert "4 cortex-a76 cores, 16K pages and 256M of memory" in done.stderr


@long
def test_the_default_follows_the_pages_and_can_be_declined(project):
    chosen = ("-C", project, "test", "--filter", "probe has*")
    assert "on a virtual board" in crossarm(*chosen).stderr
    assert "Pages are 4K here" in crossarm(*chosen, "--no-vm", status=1).stdout
    assert "under QEMU" in crossarm(*chosen, "-t", "rpi4", status=1).stderr
    assert crossarm("-C", project, "run", "--", "pages").stdout == "4096\n"
    both = crossarm(*chosen, "--vm", "-t", "rpi5", "-t", "native", status=1)
    assert "no virtual board is used for native" in both.stderr
    failed = crossarm("-C", project, "test", "--filter", "probe ask*", status=1)
    assert "add --network or --no-vm" in failed.stdout


@long
def test_a_script_still_reaches_its_program_over_the_loopback(tmp_path):
    source = """
        #include <arpa/inet.h>
        #include <stdlib.h>
        int main(int count, char **words) {
            struct sockaddr_in to = {AF_INET, htons(atoi(words[1])), {htonl(INADDR_LOOPBACK)}};
            return !!connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&to, sizeof to);
        }
    """
    with serving({}) as (address, _):
        tests = f"tests: [[sh, -ec, 'probe {address.rpartition(':')[2]}']]"
        write_files(project := probe_project(tmp_path, tests), {"probe.c": source})
        said = crossarm("-C", project, "test").stdout
        crossarm("-C", project, "test", *SMALL, status=1)
    assert "Without --vm, the programs of scripts run under QEMU" in said
    assert "Pages are 4K here" in said


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("run --vm -t native", "no virtual board for native"),
        ("run --vm --gdb", "--gdb does not work on a virtual board"),
        ("run --memory 1024", '--memory cannot be "1024"'),
        ("test --no-vm --network", "--network is for the virtual board, which --no-vm"),
        ("audit . -t rpi5 --vm", "add --run"),
    ],
)
def test_what_cannot_be_meant_is_refused(project, words, said):
    assert said in crossarm(*words.split(), cwd=project, status=2).stderr


def waiting(project):
    """The command, with its QEMU's process."""
    argv = [sys.executable, "-m", "orchestrator", "run", *SMALL, "--", "signals"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = subprocess.Popen(argv, cwd=project, start_new_session=True, text=True, **pipes)
    assert command.stdout.readline() == "waiting\n"
    lines = {
        pid: Path(f"/proc/{pid}/cmdline").read_bytes() for pid in sessions.members(command.pid)
    }
    return command, next(pid for pid, line in lines.items() if b"qemu-system" in line)


@pytest.mark.parametrize("number", [signal.SIGKILL, pytest.param(signal.SIGTERM, marks=long)])
def test_ctrl_c_is_the_programs_and_nothing_outlives_crossarm(project, number):
    command, _ = waiting(project)
    with command:
        os.killpg(command.pid, signal.SIGINT)
        assert command.stdout.readline() == "signal 2\n"
        command.send_signal(number)
        assert command.stdout.read() == ""
    sessions.wait_until(lambda: not sessions.members(command.pid))


@long
def test_a_board_that_dies_is_not_the_programs_fault(project):
    command, qemu = waiting(project)
    os.kill(qemu, signal.SIGKILL)
    errors = command.communicate()[1]
    assert command.returncode == 1
    assert "error: the virtual board stopped" in errors
    assert "died of" not in errors


@long
def test_memory_is_reported_for_the_boards_own_sizes(project):
    zero, three = (("-C", project, "run", "--vm", "-t", name) for name in ("rpi-zero2", "rpi3"))
    assert "probe ran out of memory" in crossarm(*zero, "--", "eat", "600", status=137).stderr
    assert "too much for the 512M model" in crossarm(*three, "--", "eat", "600").stderr


@long
def test_processes_that_are_left_running_are_mentioned(project):
    done = crossarm("-C", project, "run", *SMALL, "--", "shell", "sleep 600 >&- 2>&- &")
    assert "left running end with the virtual board" in done.stderr
    assert "left running" not in crossarm("-C", project, "run", *SMALL, "--", "pages").stderr


@long
def test_there_is_a_network_only_if_asked(project):
    with serving({"/a": b"fetched"}) as (address, _):
        fetch = f"wget -qO- {address.replace('127.0.0.1', '10.0.2.2')}/a"  # QEMU's name for us
        assert (
            crossarm("-C", project, "run", *SMALL, "--network", "--", "shell", fetch).stdout
            == "fetched"
        )
        refused = crossarm("-C", project, "run", *SMALL, "--", "shell", fetch, status=1)
    assert "Network is unreachable" in refused.stderr


@long
@pytest.mark.parametrize(
    ("target", "machine", "said"),
    [
        ("rpi5/debian13-armhf", "aarch64 4096", "those of Debian 13"),
        ("rpi2", "armv8l 4096", "A cortex-a53 with a 64-bit kernel stands in for the cortex-a7"),
        ("rpi4/debian11", "aarch64 4096", "runs aes pmull sha1 sha2, which the board lacks"),
        ("grace", "aarch64 16384", "Pages are 16K here and 64K on the board"),
        ("rpi4/rhel8", "aarch64 4096", "Pages are 4K here and 64K on the board"),
        ("graviton3", "aarch64 4096", "8 cores stand in for the board's 64"),
        ("jetson-orin", "aarch64 4096", "stand in for the libraries of Ubuntu 22.04"),
        ("jetson-xavier", "aarch64 4096", "QEMU's a64fx stands in for the carmel"),
        ("imx93", "aarch64 4096", "2 cortex-a55 cores"),
        ("azure-sphere", "armv8l 4096", "a static program needs none"),
    ],
)
def test_each_kind_of_board_runs_and_says_what_stands_in(tmp_path, target, machine, said):
    source = """
        #include <stdio.h>
        #include <sys/utsname.h>
        #include <unistd.h>
        int main(void) {
            struct utsname name;
            return uname(&name) || printf("%s %ld", name.machine, sysconf(_SC_PAGESIZE)) < 0;
        }
    """
    write_files(project := probe_project(tmp_path), {"probe.c": source})
    done = crossarm("-C", project, "run", "-t", target, *SMALL)
    assert done.stdout == machine
    assert said in done.stderr


@long
def test_the_address_sanitizer_works_there(tmp_path):
    project = probe_project(tmp_path, "abi: {sanitizer: address}")
    assert crossarm("-C", project, "run", "--vm", "--", "pages").stdout == "16384\n"
    done = crossarm("-C", project, "run", "--vm", "--", "ask", "0", status=1)
    assert "fix: free them" in done.stderr  # user-mode QEMU checks no leaks


def run_failures(folder, target, *words):
    done = crossarm("audit", folder, "-t", target, "--run", "--format=json", *words, status=None)
    assert ("on a virtual board" in done.stderr) == ("--no-vm" not in words)
    found = json.loads(done.stdout)["findings"]
    return [f for f in found if f["rule"] == "run-failure" and f["severity"] == "error"]


@long
def test_a_library_for_4k_pages_fails_on_a_pi_5_only(tmp_path, arm_tools):
    script = "library liba.so a.c -Wl,-z,max-page-size=4096"
    out = fixtures.build(tmp_path, arm_tools, {"a.c": "int one = 1;"}, script)
    (found,) = run_failures(out, "rpi5")
    assert "laid out for smaller pages" in found["message"]
    assert run_failures(out, "rpi4", "--vm") == run_failures(out, "rpi5", "--no-vm") == []


@long
def test_the_audit_tells_dying_for_memory_from_trying_how_much_there_is(tmp_path, arm_tools):
    main = "#include <stdlib.h>\nchar *volatile block;\nint main() { block = malloc(1L << 36);"
    sources = {"tries.c": f"{main} return 2; }}", "needs.c": f"{main} return *block = 0; }}"}
    out = fixtures.build(
        tmp_path, arm_tools, sources, "program tries tries.c; program needs needs.c"
    )
    (found,) = run_failures(out, "rpi5", *SMALL)
    assert found["message"] == "needs failed after it asked for more memory than the board has"


@long
def test_a_jemalloc_for_4k_pages_fails_on_a_pi_5_only(tmp_path, arm_tools):
    require_tool("make")
    recipe = yaml.safe_load((data_dir("recipes") / "jemalloc/conandata.yml").read_text())
    (source,) = recipe["sources"].values()
    archive = debian.fetch(DebianSource(source["debian"], source["sha256"]), context())
    script = f"""
        tar xf {archive} --strip-components=1
        ./configure --host=aarch64-linux-gnu --with-lg-page=12 --disable-cxx CFLAGS=-g0
        make -j2 build_lib_shared && cp lib/libjemalloc.so.2 "$OUT"
        program app main.c -l:libjemalloc.so.2
    """
    main = '#include <stdio.h>\n#include <string.h>\nint main() { return puts(strdup("a")) < 0; }'
    out = fixtures.build(tmp_path, arm_tools, {"main.c": main}, script)
    assert "Unsupported system page size" in str(run_failures(out, "rpi5"))
    assert run_failures(out, "rpi4", "--vm") == []


@long
def test_a_model_agrees_there_and_is_still_counted(tmp_path):
    model = onnx_graphs.quantised_perceptron(tmp_path / "model.onnx")
    (found,) = json.loads(crossarm("infer", model, "-trpi5", "--vm", "--format=json").stdout)[
        "results"
    ]
    assert found["agrees"]
    assert found["features_used"][0] == "asimddp"
    assert "on a virtual board" in str(found)
    project = model_project(tmp_path / "project", targets=["rpi5"])
    assert verdicts(project)["infer models/net.onnx"]["verdict"] == "passed"


@long
def test_the_python_template_runs_and_is_tested_and_audited_there(tmp_path):
    crossarm("init", tmp_path, "--template", "python", "-t", "rpi5")
    assert "on a virtual board" in crossarm("-C", tmp_path, "test").stderr
    code = """
import ctypes.util, multiprocessing, os, subprocess, sys, numpy
assert ctypes.util.find_library("z") == "libz.so.1"
print(os.sysconf("SC_PAGESIZE"), multiprocessing.Pool(2).map(abs, [-1]), flush=True)
subprocess.run(["python", "-c", "import numpy; print(numpy.ones(3).sum())"], check=True)
"""
    done = crossarm("-C", tmp_path, "run", "--vm", "python", "--", "-c", code)
    assert done.stdout == "16384 [1]\n3.0\n"
    (requirements := tmp_path / "wanted" / "requirements.txt").parent.mkdir()
    requirements.write_text("numpy")
    assert run_failures(requirements, "rpi5") == []
