import functools
from pathlib import Path

import pytest

from orchestrator.host.progress import Progress
from orchestrator.run.crash.recorder import Recorder
from orchestrator.run.launcher import launcher_for
from orchestrator.run.support_programs import compile_support_programs
from orchestrator.toolchain import gcc
from tests.support.context import context
from tests.support.projects import copy_project, crossarm
from tests.support.tools import contract_for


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
