import functools
import os
from pathlib import Path

import pytest

from orchestrator.host.progress import Progress
from orchestrator.run.crash.recorder import Recorder
from orchestrator.run.launcher import launcher_for
from orchestrator.run.support_programs import compile_support_programs
from orchestrator.toolchain import gcc
from tests.support.context import context
from tests.support.projects import copy_project, crossarm
from tests.support.python_runs import wheel_folder, with_tracebacks
from tests.support.sshd import serving_ssh
from tests.support.tools import contract_for, require_file


@pytest.fixture(scope="session")
def crashing(tmp_path_factory):
    """The project in crashing/, built for a target on first use, in a folder with a space."""
    source = Path(__file__).with_name("crashing")
    project = copy_project(source, tmp_path_factory.mktemp("crashing") / "my project")

    @functools.cache
    def built(target):
        crossarm("-C", project, "build", "--target", target)
        return project

    return built


@pytest.fixture(scope="session")
def recorder():
    @functools.cache
    def of(target):
        contract, progress = contract_for(target), Progress()
        toolchain = gcc.install(contract.abi, context(progress))
        launcher = launcher_for(
            contract.target, contract.abi.libc_floor, [toolchain.runtime], context(progress)
        )
        return Recorder(
            contract.target, launcher, compile_support_programs(toolchain, context(progress))
        )

    return of


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    return wheel_folder(tmp_path_factory.mktemp("wheels"))


@pytest.fixture(scope="session")
def python_board(tmp_path_factory):
    """A board that is this machine, with the utilities that a stage's bin/python needs."""
    require_file("/usr/bin/python3")
    with serving_ssh(tmp_path_factory.mktemp("sshd"), ("dirname", "readlink")) as server:
        yield server


@pytest.fixture
def on(request, wheels):
    """Runs a command for a target, or on the "board"."""

    def run(place, project, command, *arguments, env=None, cwd=None, **options):
        where, env = ["--target", place], os.environ | wheels | (env or {})
        if place == "board":
            where = ["--target", "native", "--on", "ssh://board"]
            env |= request.getfixturevalue("python_board").env
        return with_tracebacks(command, *where, *arguments, cwd=cwd or project, env=env, **options)

    return run
