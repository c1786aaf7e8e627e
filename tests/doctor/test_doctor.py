"""The doctor, on a sound machine and on one with a fault in each part."""

import http.server
import json
import os
import re
import shutil
import socketserver
import sys
import tempfile
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from orchestrator.cli.doctor import doctor
from orchestrator.config import emulation
from orchestrator.config.manifest import Manifest
from orchestrator.config.targets import find_target
from orchestrator.doctor.checks import Check, State, attempt, check_target, use_disk, use_docker
from orchestrator.run import qemu
from orchestrator.toolchain import gcc
from tests.support.context import context
from tests.support.projects import crossarm, write_files


@pytest.fixture(autouse=True)
def docker_socket(monkeypatch):
    """No test meets this machine's own engine. A socket's path must be short."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/docker.sock")
        yield f"{folder}/docker.sock"


def checked(tmp_path):
    return list(
        check_target(Manifest(name="", folder=tmp_path), find_target("graviton4"), context())
    )


def test_a_sound_machine_passes_without_docker(tmp_path):
    write_files(tmp_path, {"crossarm.yaml": "name: x\ntargets: rpi4"})
    text = crossarm("-C", tmp_path, "doctor").stdout
    assert re.search(r"ok +build tools: cmake \d.* conan 2\.", text)
    assert re.search(r"ok +compiler for rpi4/debian12: gcc \d", text)
    assert re.search(r"ok +sysroot .* glibc 2\.28\nok +emulator", text)
    assert re.search(r"fault +Docker \(optional\): no engine .*\n +fix: install", text)
    assert os.listdir(tmp_path) == ["crossarm.yaml"]  # noqa: PTH208


@pytest.mark.parametrize("home", ["file/cache", "a b"])
def test_a_cache_that_cannot_be_used_fails_with_a_fix(tmp_path, home):
    (tmp_path / "file").touch()
    env = {"CROSSARM_HOME": str(tmp_path / home)}
    done = crossarm("-C", tmp_path, "doctor", "--format", "json", env=env, status=1)
    disk, skipped, docker = json.loads(done.stdout)["checks"]
    assert (disk["state"], skipped["state"], docker["name"]) == ("fault", "skipped", "Docker")
    assert "CROSSARM_HOME" in disk["fix"]


@pytest.mark.parametrize("width", [30, 60])
def test_the_report_fits_a_narrow_terminal(monkeypatch, capsys, width):
    checks = [Check("disk", State.FAULT, "no room " * 12, "make room " * 12, is_needed=False)]
    monkeypatch.setattr("orchestrator.cli.doctor.run_all", lambda *_: checks)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(width))
    doctor()
    text = capsys.readouterr().out
    assert max(map(len, text.splitlines())) <= width
    assert text.count("room") == 24


def test_a_full_disk_is_a_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1 << 29))
    check = attempt("disk", lambda: use_disk(tmp_path, "move it", context().cache))
    assert (check.state, check.fix) == (State.FAULT, "make room, or move it")
    assert "0.5 GiB free" in check.detail


@pytest.mark.parametrize("part", ["compiler", "sysroot"])
def test_a_damaged_toolchain_is_named_and_what_needs_it_is_skipped(tmp_path, monkeypatch, part):
    dying = write_files(tmp_path, {"g++": "#!/bin/sh\nexit 3"}) / "g++"
    dying.chmod(0o755)
    install = gcc.install

    def damaged(*arguments, **options):
        whole = install(*arguments, **options)
        if part == "sysroot":
            return replace(whole, sysroot=tmp_path)
        return replace(whole, programs={**whole.programs, "g++": dying})

    monkeypatch.setattr(gcc, "install", damaged)
    checks = checked(tmp_path)
    (fault,) = (check for check in checks if check.state is State.FAULT)
    assert (fault.name.split()[0], checks[-1].state) == (part, State.SKIPPED)
    assert str(tmp_path) in fault.fix


def test_an_emulator_that_only_pretends_is_a_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(emulation, "runs_natively", lambda _: False)
    monkeypatch.setattr(qemu, "qemu_for", lambda *_: Path(shutil.which("true")))
    assert [check.state for check in checked(tmp_path)] == [State.OK, State.OK, State.FAULT]


def test_an_engine_that_answers_shows_its_version(docker_socket):
    class Engine(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            self.end_headers()
            facts = {"ApiVersion": "1.44", "Version": "25.0.3", "Os": "linux", "Arch": "arm64"}
            self.wfile.write(json.dumps(facts).encode())

    with socketserver.UnixStreamServer(docker_socket, Engine) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        check = attempt("Docker", use_docker)
        server.shutdown()
    assert (check.state, check.detail) == (State.OK, "engine 25.0.3 on linux/arm64")


@pytest.mark.long
def test_the_virtual_board_is_tried_where_tests_would_use_it(tmp_path):
    *_, last = check_target(Manifest(name="", folder=tmp_path), find_target("rpi5"), context())
    assert (last.name, last.state) == ("virtual board for rpi5/debian12", State.OK)
    assert "16K pages" in last.detail
