from contextlib import closing
from pathlib import Path

import pytest

from orchestrator.run.vm.boards import VirtualBoards
from orchestrator.run.vm.choice import VmOptions
from tests.support import fixtures
from tests.support.context import context


@pytest.fixture(scope="session")
def probes(arm_tools, tmp_path_factory):
    """A folder with probe.c as a dynamic program, a static one, and one for 4K pages."""
    script = """
        program probe probe.c
        program static probe.c -static
        program small probe.c -Wl,-z,max-page-size=4096
    """
    sources = {"probe.c": Path(__file__).with_name("probe.c").read_text()}
    return fixtures.build(tmp_path_factory.mktemp("probes"), arm_tools, sources, script)


@pytest.fixture(scope="module")
def pi5(recorder):
    """The recorder of one virtual board, with so little memory that it is soon used up."""
    with closing(VirtualBoards(VmOptions(True, 256 << 20), context())) as boards:
        yield boards.recorder(recorder("rpi5"))
