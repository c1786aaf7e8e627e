"""The virtual board that --vm, --memory and --network ask for."""

from collections.abc import Sequence

from orchestrator.config.values import memory_text, parse_memory
from orchestrator.contract.target import Target
from orchestrator.host.errors import InputError
from orchestrator.run.vm.choice import VmOptions, exists_for

_LEAST_MEMORY, _MOST_MEMORY = 256 << 20, 256 << 30


def vm_options(
    enabled: bool | None, memory: str | None, *, network: bool = False, on: str | None = None
) -> VmOptions:
    """`enabled` is None where the command line does not say."""
    size = None if memory is None else parse_memory(memory)
    if memory is not None and not (size and _LEAST_MEMORY <= size <= _MOST_MEMORY):
        raise InputError(
            f'--memory cannot be "{memory}"',
            f"give a size from {memory_text(_LEAST_MEMORY)} to {memory_text(_MOST_MEMORY)}, "
            "with its unit",
        )
    given = {"--vm": enabled, "--memory": size, "--network": network}
    if asking := next((flag for flag, value in given.items() if value), None):
        if on is not None or enabled is False:
            other = "--no-vm" if on is None else "--on"
            raise InputError(
                f"{asking} is for the virtual board, which {other} does without", "leave one out"
            )
        return VmOptions(True, size, network)
    return VmOptions(False if on is not None else enabled)


def check_vm(options: VmOptions, targets: Sequence[Target]) -> None:
    """Beside one that has a virtual board, the other targets run as usual."""
    if options.enabled and targets and not any(map(exists_for, targets)):
        raise InputError(
            f"there is no virtual board for {targets[0].name}",
            "choose an Arm board with --target, or leave out --vm",
        )
