"""Relocations in an object that tie its code to one address, or to one definition."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from orchestrator.binary.elf import records
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.elf.records import EM_AARCH64, EM_ARM, EM_X86_64, Symbol
from orchestrator.binary.elf.relocations import section_relocations


class Addressing(Enum):
    ABSOLUTE = auto()
    """An address that no dynamic relocation can fix up."""
    DIRECT = auto()
    """A reference that bypasses the GOT, to a symbol that another module may supply."""
    PROGRAM_TLS = auto()
    """Thread-local data at an offset that only a program's has."""
    TEXT = auto()
    """An address in read-only memory, which the loader must write to."""


_RELOCATION_TYPES = {
    EM_AARCH64: {
        Addressing.ABSOLUTE: (258, 259, *range(263, 273)),  # ABS32, ABS16, MOVW_[US]ABS_*
        Addressing.DIRECT: (260, 261, 262, 273, 274, 275, 276),  # PREL*, LD_PREL_*, ADR_PREL_*
        Addressing.PROGRAM_TLS: tuple(range(544, 560)),  # TLSLE_*
        Addressing.TEXT: (257,),  # ABS64
    },
    EM_ARM: {
        Addressing.ABSOLUTE: (43, 44, 47, 48),  # MOVW_ABS_NC, MOVT_ABS, and their Thumb forms
        Addressing.PROGRAM_TLS: (108,),  # TLS_LE32
        Addressing.TEXT: (2,),  # ABS32
    },
    EM_X86_64: {
        Addressing.ABSOLUTE: (10, 11),  # 32, 32S
        Addressing.DIRECT: (2,),  # PC32
        Addressing.PROGRAM_TLS: (23,),  # TPOFF32
        Addressing.TEXT: (1,),  # 64
    },
}


@dataclass(frozen=True)
class NonPicReference:
    addressing: Addressing
    section: str
    target: str


def non_pic_references(
    elf: ElfFile, is_preemptible: Callable[[Symbol], bool]
) -> Iterator[NonPicReference]:
    for section in elf.sections:
        if not section.flags & records.SHF_ALLOC or not elf.has_relocations(section):
            continue
        table = section_relocations(elf, section)
        types, indexes = table.types.tolist(), table.symbols
        present = set(types)
        for addressing, numbers in _RELOCATION_TYPES.get(elf.machine, {}).items():
            is_harmless = (
                section.flags & records.SHF_WRITE and addressing is not Addressing.ABSOLUTE
            )
            if is_harmless or present.isdisjoint(numbers):
                continue
            for index in np.unique(indexes[np.isin(table.types, numbers)]).tolist():
                symbol = elf.symbols[index] if 0 < index < len(elf.symbols) else None
                if symbol is None or symbol.section == records.SHN_ABS:
                    continue
                if addressing is not Addressing.DIRECT or is_preemptible(symbol):
                    yield NonPicReference(addressing, section.name, symbol.name or "its own data")
