"""Relocations in an object that tie its code to one address, or to one definition."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from orchestrator.binary.elf import records
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.elf.records import EM_AARCH64, EM_ARM, EM_X86_64, Symbol
from orchestrator.binary.elf.relocations import section_relocations


class Tie(Enum):
    ABSOLUTE = auto()
    """An address that no dynamic relocation can fix up."""
    DIRECT = auto()
    """A reference that bypasses the GOT, to a symbol that another module may supply."""
    PROGRAM_TLS = auto()
    """Thread-local data at an offset that only a program's has."""
    TEXT = auto()
    """An address in read-only memory, which the loader must write to."""


_TIES = {
    EM_AARCH64: {
        Tie.ABSOLUTE: (258, 259, *range(263, 273)),  # ABS32, ABS16, MOVW_[US]ABS_*
        Tie.DIRECT: (260, 261, 262, 273, 274, 275, 276),  # PREL*, LD_PREL_*, ADR_PREL_*
        Tie.PROGRAM_TLS: tuple(range(544, 560)),  # TLSLE_*
        Tie.TEXT: (257,),  # ABS64
    },
    EM_ARM: {
        Tie.ABSOLUTE: (43, 44, 47, 48),  # MOVW_ABS_NC, MOVT_ABS, and their Thumb forms
        Tie.PROGRAM_TLS: (108,),  # TLS_LE32
        Tie.TEXT: (2,),  # ABS32
    },
    EM_X86_64: {
        Tie.ABSOLUTE: (10, 11),  # 32, 32S
        Tie.DIRECT: (2,),  # PC32
        Tie.PROGRAM_TLS: (23,),  # TPOFF32
        Tie.TEXT: (1,),  # 64
    },
}


@dataclass(frozen=True)
class Tied:
    tie: Tie
    section: str
    target: str


def tied_references(elf: ElfFile, is_preemptible: Callable[[Symbol], bool]) -> Iterator[Tied]:
    for section in elf.sections:
        if not section.flags & records.SHF_ALLOC or not elf.has_relocations(section):
            continue
        table = section_relocations(elf, section)
        types, indexes = table.types.tolist(), table.symbols
        present = set(types)
        for tie, numbers in _TIES.get(elf.machine, {}).items():
            is_harmless = section.flags & records.SHF_WRITE and tie is not Tie.ABSOLUTE
            if is_harmless or present.isdisjoint(numbers):
                continue
            for index in np.unique(indexes[np.isin(table.types, numbers)]).tolist():
                symbol = elf.symbols[index] if 0 < index < len(elf.symbols) else None
                if symbol is None or symbol.section == records.SHN_ABS:
                    continue
                if tie is not Tie.DIRECT or is_preemptible(symbol):
                    yield Tied(tie, section.name, symbol.name or "its own data")
