"""The page size that a copy of jemalloc was compiled for."""

import re

import numpy as np

from orchestrator.binary.arm import a64
from orchestrator.binary.elf.reader import ElfFile

_COMPLAINT = re.compile(rb"<jemalloc>: Unsupported system page size")
_MOV_W0_SC_PAGESIZE = 0x528003C0
_WINDOW = 24
_PAGE_SIZES = (4096, 16384, 65536)


def holds_jemalloc(elf: ElfFile) -> bool:
    return any(map(_COMPLAINT.search, elf.constants))


def compiled_page_size(elf: ElfFile) -> int | None:
    """In aarch64 code: what the result of sysconf(_SC_PAGESIZE) is tested to be no greater than."""
    found: set[int] = set()
    for _, words in a64.executable_segments(elf):
        for start in np.flatnonzero(words == _MOV_W0_SC_PAGESIZE).tolist():
            found.update(_limits(words[start : start + _WINDOW].tolist()))
    return found.pop() if len(found) == 1 else None


def _limits(words: list[int]) -> list[int]:
    return [
        size
        for index, word in enumerate(words)
        if word & 0xFFC0001F == 0xF140001F  # cmp xN, #pages, lsl #12
        and (size := (word >> 10 & 0xFFF) << 12) in _PAGE_SIZES
        and any(later & 0xFF00001E == 0x54000008 for later in words[index:][:4])  # b.hi, b.ls
    ]
