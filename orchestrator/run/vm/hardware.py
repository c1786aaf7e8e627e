"""What a target's virtual board is made of, and what stands in for what."""

from dataclasses import dataclass, replace

from orchestrator.config import cpus, emulation
from orchestrator.config.emulation import EmulatedCpu
from orchestrator.config.pins import KERNELS
from orchestrator.config.values import memory_text
from orchestrator.contract import cpu
from orchestrator.contract.target import Arch, Target
from orchestrator.host import machine

_MOST_CORES = 8
"""More would only take turns on this machine's, and slow the boot."""
_USUAL_CORES = 4
_USUAL_MEMORY = 8 << 30
_FOR_32_BIT_BOARDS = "cortex-a53"


@dataclass(frozen=True)
class Hardware:
    cpu: str
    """As QEMU's -cpu takes it."""
    cores: int
    page_size: int
    memory: int
    caches: tuple[tuple[str, int], ...]
    shares_l2: bool
    has_network: bool

    @property
    def description(self) -> str:
        cores = f"{self.cores} {self.cpu.partition(',')[0]} core{'s' * (self.cores > 1)}"
        return f"{cores}, {self.page_size >> 10}K pages and {memory_text(self.memory)} of memory"


def hardware_for(target: Target, memory: int | None, *, has_network: bool) -> Hardware:
    board, chosen = target.board, _cpu_for(target)
    cores = [cpus.family(board.arch).cores[board.core]] if board.core else []
    caches = {each.name: each.size for each in cpus.completed_caches(board.caches, cores)}
    caches.setdefault("l1i", caches["l1d"])
    return Hardware(
        ",".join((chosen.model, *chosen.switches)),
        min(_cores_of(target) or _USUAL_CORES, _MOST_CORES),
        page_size_for(target),
        memory or _usual_memory(target),
        tuple(caches.items()),
        # From Armv8.2, each core has its own.
        shares_l2="l3" not in caches and "atomics" not in board.features,
        has_network=has_network,
    )


def page_size_for(target: Target) -> int:
    """The nearest from below that a kernel and the CPU have."""
    if cpus.lacks_16k_pages(_cpu_for(target).model):
        return min(KERNELS)
    return max(size for size in KERNELS if size <= target.board.page_size)


def caveats(
    target: Target, hardware: Hardware, features: frozenset[str], *, is_memory_chosen: bool
) -> list[str]:
    """As sentences. `features` are those that the virtual board's kernel has found."""
    board, model, found = target.board, hardware.cpu.partition(",")[0], []
    if board.arch is Arch.ARM:
        found.append(
            f"A {model} with a 64-bit kernel stands in for the {board.core or 'board'} "
            "with a 32-bit one."
        )
    elif board.core and board.core != model:
        found.append(f"QEMU's {model} stands in for the {board.core}.")
    virtual = replace(board, arch=Arch.AARCH64, features=features)
    offered = emulation.instructions(Target(virtual, replace(target.system, userland=target.arch)))
    real = emulation.instructions(target)
    extra, missing = offered - real - {"cpuid"}, real - offered
    found += emulation.caveats(target, "The virtual board", extra, missing, hardware.page_size)
    if (cores := _cores_of(target)) and cores != hardware.cores:
        found.append(f"{hardware.cores} cores stand in for the board's {cores}.")
    if board.memory and hardware.memory not in board.memory and not is_memory_chosen:
        found.append(
            f"{memory_text(hardware.memory)} of memory stand in for the board's "
            f"{memory_text(board.memory[0])}, which this machine lacks."
        )
    return found


def _cores_of(target: Target) -> int | None:
    return target.board.cores or target.board.roofs.cores


def _usual_memory(target: Target) -> int:
    """The most that the board comes with, as far as this machine has it."""
    own = max((machine.total_memory() or _USUAL_MEMORY) >> 30, 1) << 30
    sizes = target.board.memory or (_USUAL_MEMORY,)
    return max((size for size in sizes if size <= own), default=own)


def _as_64_bit(target: Target) -> Target:
    board = target.board
    if board.arch is Arch.ARM:
        features = cpus.family(Arch.AARCH64).qemu[_FOR_32_BIT_BOARDS] | {"cpuid"}
        board = replace(board, arch=Arch.AARCH64, qemu_cpu=_FOR_32_BIT_BOARDS, features=features)
    return Target(board, replace(target.system, userland=None))


def _cpu_for(target: Target) -> EmulatedCpu:
    """No plugin can cut a CPU down here, so a larger one is taken only where it must be."""
    target = _as_64_bit(target)
    own = emulation.emulated_cpu(target, may_be_larger=False)
    is_enough = cpu.compiled_features(target.board, target.arch).isdisjoint(own.missing)
    if is_enough and not cpus.is_only_in_user_mode(own.model):
        return own
    return emulation.emulated_cpu(target, must_be_larger=True)
