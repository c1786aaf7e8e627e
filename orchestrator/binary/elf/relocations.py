"""Relocations as arrays, since a large library has them by the million."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.elf.records import RelocationTable, Section


@dataclass(frozen=True, eq=False)
class Relocations:
    """Parallel arrays. Where the format keeps addends in place (REL), they are zero here."""

    offsets: NDArray[np.uint64]
    types: NDArray[np.int64]
    symbols: NDArray[np.int64]
    """Indexes into `dynamic_symbols` for dynamic relocations, else into `symbols`."""
    addends: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.offsets)


def dynamic_relocations(elf: ElfFile) -> Relocations:
    """Without packed relative ones (DT_RELR), whose values are already in place."""
    return _decode(elf, elf.dynamic_relocation_tables)


def section_relocations(elf: ElfFile, section: Section) -> Relocations:
    """The relocations that a link applies to one section of an object."""
    return _decode(elf, elf.relocation_tables(section))


def _decode(elf: ElfFile, tables: Iterable[RelocationTable]) -> Relocations:
    word, shift = (8, 32) if elf.is_64bit else (4, 8)
    order = "<" if elf.is_little_endian else ">"
    fields = [
        ("offset", f"{order}u{word}"),
        ("info", f"{order}u{word}"),
        ("addend", f"{order}i{word}"),
    ]
    offsets, infos = [np.zeros(0, np.uint64)], [np.zeros(0, np.uint64)]
    addends = [np.zeros(0, np.int64)]
    for data, has_addends in tables:
        table = np.frombuffer(data, np.dtype(fields if has_addends else fields[:2]))
        offsets.append(table["offset"])
        infos.append(table["info"])
        addends.append(table["addend"] if has_addends else np.zeros(len(table), np.int64))
    info = np.concatenate(infos)
    return Relocations(
        offsets=np.concatenate(offsets),
        types=(info & np.uint64((1 << shift) - 1)).astype(np.int64),
        symbols=(info >> np.uint64(shift)).astype(np.int64),
        addends=np.concatenate(addends),
    )
