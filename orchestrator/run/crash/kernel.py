"""The ends that only a real kernel brings about: for want of memory, or for its page size."""

import re
from contextlib import suppress
from pathlib import Path
from signal import SIGBUS, SIGILL, SIGSEGV

from orchestrator.binary.elf.pages import misfit
from orchestrator.binary.elf.reader import is_elf, read_elf
from orchestrator.config.values import memory_text
from orchestrator.run.crash.symptoms import Diagnosis, Failure
from orchestrator.run.vm.guest import KERNEL_LOG, Guest

_KILLED = re.compile(r"Out of memory: Killed process \d+ \((.*)\) total-vm:\d+kB, anon-rss:(\d+)kB")
_REFUSED = re.compile(r"__vm_enough_memory: pid: \d+, comm: (.*), bytes: (\d+) not enough memory")
_USE_LESS = (
    "use less memory; or, if your board has more, give its size with --memory, "
    "or under `memory` in a target file"
)


def verdict(guest: Guest, program: Path, records: Path, number: int | None) -> Diagnosis | None:
    """Its summary follows the program's name. `number` is the signal that ended it, if one did."""
    log = ""
    with suppress(FileNotFoundError):
        log = (records / KERNEL_LOG).read_text(errors="replace")
    board = f"the board has {memory_text(guest.memory)}, and no swap"
    if killed := _KILLED.search(log):
        said = f"the kernel killed {killed[1]} when it held {int(killed[2]) >> 10:,} MiB"
        return Diagnosis(Failure.MEMORY, "ran out of memory", (said, board), (), _USE_LESS)
    if refused := _REFUSED.search(log):
        said = f"the kernel refused {refused[1]} {int(refused[2]) >> 20:,} MiB in one block"
        summary = "failed after it asked for more memory than the board has"
        return Diagnosis(Failure.MEMORY, summary, (said, board), (), _USE_LESS)
    is_fault = number in (SIGSEGV, SIGBUS, SIGILL) and is_elf(program)
    if is_fault and (problem := misfit(read_elf(program), guest.page_size)):
        summary = f"is laid out for smaller pages than this kernel's {guest.page_size >> 10}K"
        fix = "link it with -Wl,-z,max-page-size=65536"
        return Diagnosis(Failure.LOAD, summary, (problem,), ("page-size",), fix, (str(program),))
    return None
