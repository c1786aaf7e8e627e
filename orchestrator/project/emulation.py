"""How a target's programs are run on this machine, and where that differs from the board."""

from orchestrator.contract import cpu
from orchestrator.contract.target import Arch, Board, Target
from orchestrator.host import machine
from orchestrator.project import cpus


def runs_natively(target: Target) -> bool:
    """Whether this machine has every instruction that the target's compiler may emit."""
    return target.is_native or (
        target.arch == machine.architecture()
        and cpu.compiled_features(target.board, target.arch) <= machine.cpu_features()
    )


def nearest_qemu_cpu(board: Board) -> str:
    """The CPU that lacks least of what compilers use, and then differs least."""
    family = cpus.family(board.arch)
    compiled, real = cpu.compiled_features(board), board.features & family.instructions
    return min(
        family.qemu,
        key=lambda name: (
            len(compiled - family.qemu[name]),
            len(real ^ family.qemu[name]),
            name != board.core,
        ),
    )


def differences(target: Target) -> list[str]:
    """What a run here can miss or get wrong, as sentences."""
    if target.is_native:
        return []
    board, family = target.board, cpus.family(target.arch)
    features = cpu.arm32_features(board) if target.arch is Arch.ARM else board.features
    real = features & family.instructions
    found = []
    if runs_natively(target):
        runner, offered = "This machine", machine.cpu_features() & family.instructions
    else:
        runner, offered = "QEMU", family.qemu[str(target.qemu_cpu)]
        if board.core and board.core != target.qemu_cpu:
            found.append(f"QEMU's {target.qemu_cpu} stands in for the {board.core}.")
    if extra := sorted(offered - real):
        found.append(f"{runner} runs {' '.join(extra)}, which the board does not list.")
    if missing := sorted(real - offered):
        found.append(f"{runner} lacks {' '.join(missing)}: code that needs them fails only here.")
    if board.page_size != machine.page_size():
        here, there = machine.page_size() >> 10, board.page_size >> 10
        found.append(f"Pages are {here}K here and {there}K on the board.")
    return found
