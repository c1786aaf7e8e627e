"""The new std::string in aarch64 code that calls none of its members.

Its first word points at a buffer 16 bytes further on, until the text outgrows it. The old layout
cannot be made or destroyed without symbols, so it needs no such search.
"""

import numpy as np

from orchestrator.binary.arm import a64
from orchestrator.binary.arm.opcodes import Words
from orchestrator.binary.cxx.mangling import is_mangled
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.contract.target import Arch

_BUFFER, _WINDOW = 16, 14
_SIZED_DELETE = "_ZdlPvm"
_ZERO, _STACK_REGISTERS = 31, (29, 31)


def inlines_new_string(elf: ElfFile) -> bool:
    if elf.arch is not Arch.AARCH64:
        return False
    if not any(is_mangled(symbol.name) for symbol in (*elf.imports, *elf.exports)):
        return False
    deletes = any(symbol.name == _SIZED_DELETE for symbol in elf.imports)
    for words in _code(elf):
        for at in np.flatnonzero(words >> 22 == 0x244).tolist():  # add xD, xN, #number
            add = int(words[at])
            if deletes and add & 0x3FFC1F == 0x401:  # add x1, xN, #1
                if _destroys(words[max(at - 6, 0) : at].tolist(), words[at : at + 4].tolist()):
                    return True
            elif _constructs(add, words[max(at - _WINDOW, 0) : at + _WINDOW].tolist()):
                return True
    return False


def _code(elf: ElfFile) -> list[Words]:
    sections = (elf.section_data(s) for s in elf.sections if s.name.startswith(".text"))
    return [words for _, words in a64.executable_segments(elf)] or list(map(a64.words_in, sections))


def _destroys(before: list[int], after: list[int]) -> bool:
    """if (text != buffer) operator delete(text, capacity + 1)"""
    compares = any(
        w & 0xFFE0FC1F == 0xEB00001F and 0 in (w >> 5 & 31, w >> 16 & 31) for w in before
    )
    skips = any(w & 0xFF00001F == 0x54000000 for w in before)  # b.eq
    loads = any(w & 0xFFC0001F == 0xF9400000 | after[0] >> 5 & 31 for w in before)
    return compares and skips and loads and any(w & 0x7C000000 == 0x14000000 for w in after)


def _constructs(add: int, around: list[int]) -> bool:
    """text = buffer; buffer[length] = 0"""
    buffer, base, offset = add & 31, add >> 5 & 31, add >> 10 & 0xFFF
    # C puts buffers beside pointers on the stack, and a string there is destroyed as well.
    if offset < _BUFFER or offset % 8 or base in (buffer, *_STACK_REGISTERS):
        return False
    slot = (offset - _BUFFER) // 8
    stored = 0xF9000000 | slot << 10 | base << 5 | buffer  # str
    paired = 0xA9000000 | slot << 15 | base << 5 | buffer  # stp
    if not any(w == stored or (slot < 64 and w & ~0x7C00 == paired) for w in around):
        return False
    ends = (w for w in around if w & 0xFFC003FF == 0x39000000 | base << 5 | _ZERO)  # strb
    return any(0 <= (w >> 10 & 0xFFF) - offset < _BUFFER for w in ends)
