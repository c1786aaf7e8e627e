"""What is said of each virtual board's CPU is what its kernel finds."""

import re
import subprocess
from contextlib import closing

import pytest

from orchestrator.config import cpus, emulation
from orchestrator.config.targets import find_target, shipped_board_names
from orchestrator.contract import cpu
from orchestrator.contract.target import Arch
from orchestrator.run.launcher import Launcher
from orchestrator.run.vm import choice, hardware
from orchestrator.run.vm.boards import VirtualBoards
from tests.support.context import context

TARGETS = [
    find_target(f"{name}/debian13")
    for name in shipped_board_names()
    if find_target(name).arch is Arch.AARCH64
]
KINDS = {
    (hardware.hardware_for(each, None, has_network=False).cpu, each.board.features): each
    for each in filter(choice.exists_for, TARGETS)
}


@pytest.mark.long
@pytest.mark.parametrize("target", KINDS.values(), ids=lambda each: each.board.name)
def test_the_features_differ_only_as_is_said(target):
    with closing(VirtualBoards(choice.VmOptions(True, 256 << 20), context())) as boards:
        launcher = boards.launcher(Launcher(None, (), ""), target)
        argv = [*launcher.prefix, "/bin/grep", "-m1", "Features", "/proc/cpuinfo"]
        found = set(subprocess.check_output(argv, text=True).split())
    found &= cpus.family(Arch.AARCH64).instructions
    real, said = emulation.instructions(target) - {"cpuid"}, " ".join(launcher.caveats)

    def named(verb):
        return set(
            " ".join(re.findall(f"board {verb} ([a-z0-9 ]+)[,:] (?:which|code)", said)).split()
        )

    assert (found - real, real - found) == (named("runs"), named("lacks"))
    assert cpu.compiled_features(target.board, target.arch) <= found
