"""Where A64 code takes the address of a string, which it does with an adrp and an add."""

import re
from collections.abc import Container, Iterator
from itertools import takewhile

import numpy as np

from orchestrator.binary.arm import a64
from orchestrator.binary.elf.reader import ElfFile

_ADD, _ADD_MASK = 0x91000000, 0xFFFFFC00
_ADRP_REACH, _ARGUMENT_REACH = 64, 10
_MOST_STEPS = 200_000


def uses_of(elf: ElfFile, text: bytes) -> Iterator[int]:
    """The addresses of the adds. A linker may keep a string only as the end of a longer one."""
    pattern = re.compile(re.escape(text))
    for section in (each for each in elf.sections if each.name.startswith(".rodata")):
        for match in pattern.finditer(elf.section_data(section)):
            yield from _uses_of_address(elf, section.address + match.start())


def constants_passed(elf: ElfFile, use: int, register: int) -> Iterator[int]:
    """The small numbers that are put in a register for the call that follows a use."""
    before = a64.words_at(elf, use - 4 * _ARGUMENT_REACH, _ARGUMENT_REACH)[::-1]
    for words in (a64.words_at(elf, use, _ARGUMENT_REACH), before):
        for word in takewhile(lambda w: not a64.is_call(w) and not a64.is_jump(w), words):
            if word & 0x7FE0001F == 0x52800000 | register:
                yield word >> 5 & 0xFFFF


def may_reach(elf: ElfFile, start: int, goals: Container[int]) -> bool:
    """By branches and direct calls alone."""
    pending = [start]
    seen: set[int] = set()
    while pending and len(seen) < _MOST_STEPS:
        if (pc := pending.pop()) in goals:
            return True
        for word in () if pc in seen else a64.words_at(elf, pc, 1):
            seen.add(pc)
            if a64.is_jump(word) or a64.is_call(word) or a64.is_conditional(word):
                pending.append(a64.target_of(word, pc))
            leaves = a64.is_indirect(word) and not word >> 21 & 1
            if not (a64.is_jump(word) or a64.is_trap(word) or leaves):
                pending.append(pc + 4)
    return bool(pending)


def _uses_of_address(elf: ElfFile, address: int) -> Iterator[int]:
    for start, words in a64.executable_segments(elf):
        for index in np.flatnonzero(words & _ADD_MASK == _ADD | (address & 0xFFF) << 10).tolist():
            base = int(words[index]) >> 5 & 31
            for earlier in range(index - 1, max(index - _ADRP_REACH, -1), -1):
                if (word := int(words[earlier])) & 0x9F00001F == 0x90000000 | base:
                    if a64.page_of(word, start + 4 * earlier) == address & ~0xFFF:
                        yield start + 4 * index
                    break
