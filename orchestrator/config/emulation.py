"""How a target's programs are run on this machine, and where that differs from the board."""

from collections.abc import Set
from dataclasses import dataclass

from orchestrator.config import cpus
from orchestrator.contract import cpu
from orchestrator.contract.target import Arch, Board, Target
from orchestrator.host import machine

# QEMU gives these to 32-bit programs, and a 32-bit kernel has no names for them.
_UNNAMED_IN_AARCH32 = frozenset({"asimdrdm", "fcma", "jscvt"})


@dataclass(frozen=True)
class EmulatedCpu:
    """One of QEMU's CPUs, and what it takes to make it the board's."""

    model: str
    switches: tuple[str, ...]
    extra: frozenset[str]
    """What it has even so, and the board lacks. A plugin must take that away."""
    missing: frozenset[str]


def runs_natively(target: Target) -> bool:
    """Whether this machine has every instruction that the target's compiler may emit."""
    return target.is_native or (
        target.arch == machine.architecture()
        and cpu.compiled_features(target.board, target.arch) <= machine.cpu_features()
    )


def needs_emulator(target: Target) -> bool:
    """This machine must not have more than the board either, if QEMU can run the target's code."""
    if target.is_native or not runs_natively(target):
        return not target.is_native
    compiled = cpu.compiled_features(target.board, target.arch)
    return bool(_of_machine(target) - instructions(target)) and compiled.isdisjoint(
        emulated_cpu(target).missing
    )


def instructions(target: Target) -> frozenset[str]:
    """The board's features that a program of the target can crash without."""
    board, known = target.board, cpus.family(target.arch).instructions
    if target.arch is not Arch.ARM:
        return board.features & (known | {"cpuid"} if target.arch is Arch.AARCH64 else known)
    if board.arch is Arch.ARM:
        newer = _UNNAMED_IN_AARCH32 if "asimdhp" in board.features else frozenset()
    else:
        newer = board.features & _UNNAMED_IN_AARCH32
        newer |= {"asimdbf16"} if "bf16" in board.features else set()
    return cpu.arm32_features(board) & known | newer


def emulated_cpu(
    target: Target, *, may_be_larger: bool = True, must_be_larger: bool = False
) -> EmulatedCpu:
    model, family, real = str(target.qemu_cpu), cpus.family(target.arch), instructions(target)
    offered = set(family.qemu[model])
    larger = cpus.larger_qemu_cpu(model) if may_be_larger else None
    if larger and (must_be_larger or real & larger[1] - offered):
        model, offered = larger[0], set(larger[1])
    offered |= {"cpuid"} if target.arch is Arch.AARCH64 else set()
    offered |= _UNNAMED_IN_AARCH32 if target.arch is Arch.ARM and model == "max" else set()
    off = (offered - real) & family.qemu_switches
    on = (real - offered) & family.qemu_switches if target.arch is Arch.X86_64 else frozenset()
    switches = (*(f"{name}=off" for name in sorted(off)), *(f"{name}=on" for name in sorted(on)))
    offered = {name for name in offered | on if not name.startswith(tuple(off & {"sve"}))} - off
    return EmulatedCpu(model, switches, frozenset(offered - real), real - offered)


def nearest_qemu_cpu(board: Board) -> str:
    """The CPU that lacks least, above all of what compilers use, and then has least to spare."""
    family = cpus.family(board.arch)
    compiled, real = cpu.compiled_features(board), board.features & family.instructions
    return min(
        family.qemu,
        key=lambda name: (
            len(compiled - family.qemu[name]),
            len(real - family.qemu[name]),
            len(family.qemu[name] - real),
            name != board.core,
        ),
    )


def differences(target: Target) -> list[str]:
    """What a run here can miss or get wrong, given a QEMU that takes crossarm's plugins."""
    if not needs_emulator(target):
        return native_caveats(target)
    board, emulated = target.board, emulated_cpu(target)
    found = caveats(target, "QEMU", frozenset(), emulated.missing)
    if board.core and board.core != target.qemu_cpu:
        found.insert(0, f"QEMU's {target.qemu_cpu} stands in for the {board.core}.")
    return found


def native_caveats(target: Target) -> list[str]:
    if target.is_native:
        return []
    offered, real = _of_machine(target), instructions(target) - {"cpuid"}
    return caveats(target, "This machine", offered - real, real - offered)


def caveats(
    target: Target, runner: str, extra: Set[str], missing: Set[str], page_size: int | None = None
) -> list[str]:
    """As sentences. `page_size` is the runner's, if it has its own."""
    found = []
    if extra:
        names = " ".join(sorted(extra))
        found.append(f"{runner} runs {names}, which the board lacks: such code fails only there.")
    if missing:
        names = " ".join(sorted(missing))
        found.append(f"{runner} lacks {names}: code that needs them fails only here.")
    here, there = (page_size or machine.page_size()) >> 10, target.board.page_size >> 10
    if here != there:
        found.append(f"Pages are {here}K here and {there}K on the board.")
    return found


def _of_machine(target: Target) -> frozenset[str]:
    return machine.cpu_features() & cpus.family(target.arch).instructions
