"""Whether a target's programs run on the virtual board."""

from dataclasses import dataclass

from orchestrator.contract.target import Arch, Target
from orchestrator.host import machine
from orchestrator.run.vm.hardware import page_size_for


@dataclass(frozen=True)
class VmOptions:
    enabled: bool | None = False
    """None leaves it to the board's pages."""
    memory: int | None = None
    has_network: bool = False

    def applies_to(self, target: Target) -> bool:
        return is_default(target) if self.enabled is None else self.enabled and exists_for(target)


def exists_for(target: Target) -> bool:
    return target.arch is not Arch.X86_64 and not target.is_native and bool(target.board.qemu_cpu)


def is_default(target: Target) -> bool:
    """Where user-mode QEMU would have the wrong pages, and the virtual board has better ones."""
    own = machine.page_size()
    return exists_for(target) and own not in (target.board.page_size, page_size_for(target))
