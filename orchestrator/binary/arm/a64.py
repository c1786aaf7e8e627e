"""The A64 instructions that several readers of code decode.

By hand, as Capstone makes a Python object for each instruction, and a library has millions.
"""

from collections.abc import Iterator

import numpy as np

from orchestrator.binary.arm.opcodes import Words
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.elf.records import PF_X

RET, BTI_C = 0xD65F03C0, 0xD503245F


def words_in(data: bytes | memoryview) -> Words:
    return np.frombuffer(data, "<u4", len(data) // 4)


def words_at(elf: ElfFile, address: int, count: int) -> list[int]:
    """Fewer, or none, where the file has none."""
    words: list[int] = words_in(elf.read(address, 4 * count)).tolist()
    return words


def executable_segments(elf: ElfFile) -> Iterator[tuple[int, Words]]:
    """Each one's address and words, among which may be constants."""
    for segment in elf.loaded_segments:
        if segment.flags & PF_X:
            yield segment.address, words_in(elf.segment_data(segment))


def signed(value: int, bits: int) -> int:
    value &= (1 << bits) - 1
    return value - (value >> bits - 1 << bits)


def is_jump(word: int) -> bool:
    return word >> 26 == 0x05


def is_call(word: int) -> bool:
    return word >> 26 == 0x25


def is_conditional(word: int) -> bool:
    return word >> 24 == 0x54 or word >> 26 & 0x1F == 0x0D


def is_indirect(word: int) -> bool:
    """br, blr and ret, with or without authentication."""
    return word >> 25 == 0x6B


def is_return(word: int) -> bool:
    return is_indirect(word) and word >> 21 & 3 == 2


def is_trap(word: int) -> bool:
    return word >> 21 in (0x6A1, 0x6A2) or word < 0x10000


def target_of(word: int, pc: int) -> int:
    """Of a jump, a call or a conditional branch."""
    if word >> 26 & 0x1F == 0x05:
        return pc + 4 * signed(word, 26)
    return pc + 4 * signed(word >> 5, 14 if word >> 25 & 0x3F == 0x1B else 19)


def page_of(adrp: int, pc: int) -> int:
    return (pc & ~0xFFF) + (signed(adrp >> 5, 19) << 14 | (adrp >> 29 & 3) << 12)
