"""Hand-made alignment in aarch64 code: round malloc's block up, and keep its address before it."""

from dataclasses import dataclass

import numpy as np

from orchestrator.binary.call_trace import Tracer
from orchestrator.binary.elf import ElfFile

_AFTER_MALLOC, _BEFORE_FREE = 20, 8
_RET = 0xD65F03C0


@dataclass(frozen=True)
class Sites:
    plain: int
    offset: int


def malloc_sites(elf: ElfFile) -> Sites:
    sites = Tracer(elf).calls_to(("malloc", "calloc"), with_jumps=True)
    return _count([_rounds_up(_words(elf, after - 4, _AFTER_MALLOC)) for after, _ in sites])


def free_sites(elf: ElfFile) -> Sites:
    sites = Tracer(elf).calls_to(("free",), with_jumps=True)
    windows = (_words(elf, after - 4 - 4 * _BEFORE_FREE, _BEFORE_FREE) for after, _ in sites)
    return _count([any(map(_looks_back, words)) for words in windows])


def _count(is_offset: list[bool]) -> Sites:
    return Sites(plain=is_offset.count(False), offset=is_offset.count(True))


def _words(elf: ElfFile, address: int, count: int) -> list[int]:
    data = elf.read(address, 4 * count)
    return [int(word) for word in np.frombuffer(data[: len(data) & ~3], "<u4")]


def _rounds_up(words: list[int]) -> bool:
    """Whether the call's result, in x0, is masked."""
    holders = {0}
    slots = set()
    for word in words[1:] if words and words[0] >> 31 else ():
        source = word >> 16 & 31 if word & 0xFFE0FFE0 == 0xAA0003E0 else word >> 5 & 31
        if word == _RET or word >> 26 == 0b100101:
            break
        is_masking = word >> 22 == 0x249 or word >> 24 == 0x8A  # and, bic
        if is_masking and (
            source in holders or (word >> 24 == 0x8A and word >> 16 & 31 in holders)
        ):
            return True
        if word & 0xFFC00000 == 0xF9000000 and word & 31 in holders:  # str, as at -O0
            slots.add(word & 0x3FFFE0)
        elif (word & 0xFFC00000 == 0xF9400000 and word & 0x3FFFE0 in slots) or (source in holders and word >> 24 in (0xAA, 0x91, 0x8B)):  # ldr
            holders.add(word & 31)
    return False


def _looks_back(word: int) -> bool:
    is_load = word & 0x3FE00C00 == 0x38400000 and word >> 12 & 0x1FF >= 0x1F0  # ldur, up to -16
    return is_load or word & 0xFFFFFC00 == 0xD1002000  # sub xD, xN, #8
