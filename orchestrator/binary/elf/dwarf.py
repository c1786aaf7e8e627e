"""DWARF 2 to 5 entries, decoded one at a time so that most of a large file is never touched.

By hand, as pyelftools is too slow for an audit.
"""

import zlib
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orchestrator.binary.elf import records
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.elf.records import Kind, Section
from orchestrator.binary.elf.relocations import section_relocations
from orchestrator.binary.elf.tables import uleb128
from orchestrator.host.compression import zstd

_AT_SIBLING, _AT_STR_OFFSETS_BASE = 0x01, 0x72
_MOST_BYTES = 256 << 20

_ADDR, _STRING, _SDATA, _STRP, _REF_ADDR, _INDIRECT = 0x01, 0x08, 0x0D, 0x0E, 0x10, 0x16
_FLAG_PRESENT, _IMPLICIT_CONST = 0x19, 0x21
_FIXED_SIZES = {
    **dict.fromkeys((0x0B, 0x0C, 0x11, 0x25, 0x29), 1),
    **dict.fromkeys((0x05, 0x12, 0x26, 0x2A), 2),
    **dict.fromkeys((0x27, 0x2B), 3),
    **dict.fromkeys((0x06, 0x0E, 0x10, 0x13, 0x17, 0x1C, 0x1D, 0x1F, 0x28, 0x2C), 4),
    **dict.fromkeys((0x1F20, 0x1F21), 4),
    **dict.fromkeys((0x07, 0x14, 0x20, 0x24), 8),
    0x1E: 16,
}
_VARIABLE_SIZE = frozenset((0x0F, 0x15, 0x1A, 0x1B, 0x22, 0x23, 0x1F01, 0x1F02, _SDATA))
_BLOCK_PREFIXES = {0x0A: 1, 0x03: 2, 0x04: 4, 0x09: 0, 0x18: 0}
_CONSTANTS = frozenset((0x0B, 0x05, 0x06, 0x07, 0x0F, 0x0C, _SDATA, _FLAG_PRESENT, _IMPLICIT_CONST))
_LOCAL_REFERENCES = frozenset((0x11, 0x12, 0x13, 0x14, 0x15))
_STRING_INDEXES = frozenset((0x1A, 0x25, 0x26, 0x27, 0x28))
_CONSTANT_OPERATIONS = (0x23, 0x10)  # DW_OP_plus_uconst, DW_OP_constu
_ABSOLUTE_32 = {records.EM_AARCH64: 258, records.EM_X86_64: 10}


class UnreadableDwarfError(Exception):
    """Says why, as the end of a sentence that begins "its debug information"."""


@dataclass(frozen=True)
class _Abbreviation:
    tag: int
    has_children: bool
    attributes: tuple[tuple[int, int, int], ...]
    """Name, form, and the value of an implicit constant."""


@dataclass(frozen=True)
class Unit:
    start: int
    first_entry: int
    end: int
    version: int
    address_size: int
    abbreviations_at: int


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    dwarf: "Dwarf"
    unit: Unit
    offset: int
    end: int
    tag: int
    has_children: bool
    values: dict[int, tuple[int, int]]
    """By attribute: its form, and its number or else where its bytes are."""

    def number(self, attribute: int) -> int | None:
        form, value = self.values.get(attribute, (0, 0))
        if form in _BLOCK_PREFIXES and self.dwarf.byte(value) in _CONSTANT_OPERATIONS:
            return uleb128(self.dwarf.info, value + 1)[0]
        return value if form in _CONSTANTS else None

    def text(self, attribute: int) -> str:
        return self.dwarf.text(self.unit, *self.values.get(attribute, (0, 0)))

    def reference(self, attribute: int) -> "Entry | None":
        form, value = self.values.get(attribute, (0, 0))
        if form in _LOCAL_REFERENCES:
            return self.dwarf.entry(self.unit.start + value, self.unit)
        return self.dwarf.entry(value) if form == _REF_ADDR else None

    def children(self) -> Iterator["Entry"]:
        position, depth = self.end, int(self.has_children)
        while depth and position < self.unit.end:
            if (entry := self.dwarf.entry(position, self.unit)) is None:
                position, depth = position + 1, depth - 1
                continue
            if depth == 1:
                yield entry
            sibling = entry.sibling
            position, depth = (entry.end, depth + 1) if sibling is None else (sibling, depth)

    @property
    def sibling(self) -> int | None:
        """Where the next entry at this level is, if that is known without reading the children."""
        if not self.has_children:
            return self.end
        form, value = self.values.get(_AT_SIBLING, (0, 0))
        is_ahead = form in _LOCAL_REFERENCES and self.unit.start + value >= self.end
        return self.unit.start + value if is_ahead else None


def has_dwarf(elf: ElfFile) -> bool:
    return _section(elf, ".debug_info") is not None


class Dwarf:
    def __init__(self, elf: ElfFile, most_entries: int) -> None:
        self._elf = elf
        self._most_entries = self._entries_left = most_entries
        self._tables: dict[int, dict[int, _Abbreviation]] = {}
        self._string_bases: dict[int, int] = {}
        self.info = _contents(elf, ".debug_info")
        self._abbreviations = _contents(elf, ".debug_abbrev")

    @cached_property
    def units(self) -> list[Unit]:
        units, start = [], 0
        while start + 11 <= len(self.info):
            length, version = self._fixed(start, 4), self._fixed(start + 4, 2)
            if length >= 0xFFFFFFF0 or not 2 <= version <= 5:
                raise UnreadableDwarfError("is in a form that is not supported")
            if version == 5:
                extra = {2: 12, 4: 8, 5: 8, 6: 12}.get(self.byte(start + 6), 0)
                header = (12 + extra, self.byte(start + 7), self._fixed(start + 8, 4))
            else:
                header = (11, self.byte(start + 10), self._fixed(start + 6, 4))
            end = min(start + 4 + length, len(self.info))
            units.append(Unit(start, start + header[0], end, version, *header[1:]))
            start = end
        return units

    def byte(self, position: int) -> int:
        return self._fixed(position, 1)

    def entry(self, offset: int, unit: Unit | None = None) -> Entry | None:
        """None for the mark that ends a list of children."""
        self._entries_left -= 1
        if self._entries_left < 0:
            raise UnreadableDwarfError(
                f"was read up to the limit of {self._most_entries:,} entries"
            )
        try:
            unit = unit or self.units[bisect_right(self.units, offset, key=lambda u: u.start) - 1]
            code, position = uleb128(self.info, offset)
            return self._decode(unit, offset, position, self._table(unit)[code]) if code else None
        except (IndexError, KeyError, ValueError):
            raise UnreadableDwarfError("is corrupt") from None

    def text(self, unit: Unit, form: int, value: int) -> str:
        if form in _STRING_INDEXES:
            at = self._string_base(unit) + 4 * value
            form, value = _STRP, int.from_bytes(self._string_offsets[at : at + 4], "little")
        if form not in (_STRING, _STRP):
            return ""
        source = self.info if form == _STRING else self._strings
        return source[value : max(source.find(0, value, value + 8192), 0)].decode(errors="replace")

    @cached_property
    def _strings(self) -> bytes:
        return _contents(self._elf, ".debug_str")

    @cached_property
    def _string_offsets(self) -> bytes:
        return _contents(self._elf, ".debug_str_offsets")

    def _string_base(self, unit: Unit) -> int:
        if unit.start not in self._string_bases:
            root = self.entry(unit.first_entry, unit)
            values = root.values if root else {}
            self._string_bases[unit.start] = values.get(_AT_STR_OFFSETS_BASE, (0, 8))[1]
        return self._string_bases[unit.start]

    def _fixed(self, position: int, size: int) -> int:
        return int.from_bytes(self.info[position : position + size], "little")

    def _decode(self, unit: Unit, offset: int, position: int, shape: _Abbreviation) -> Entry:
        info, values = self.info, {}
        for attribute, form, value in shape.attributes:
            if form == _INDIRECT:
                form, position = uleb128(info, position)
            size = _FIXED_SIZES.get(form)
            if form == _ADDR or (form == _REF_ADDR and unit.version == 2):
                size = unit.address_size
            if size is not None:
                value = int.from_bytes(info[position : position + size], "little")
                position += size
            elif form == _FLAG_PRESENT:
                value = 1
            elif form in _VARIABLE_SIZE:
                value, position = uleb128(info, position)
            elif form == _STRING:
                value, position = position, info.index(0, position) + 1
            elif form != _IMPLICIT_CONST:
                prefix = _BLOCK_PREFIXES[form]
                fixed = (self._fixed(position, prefix), position + prefix)
                length, value = fixed if prefix else uleb128(info, position)
                position = value + length
            values[attribute] = (form, value)
        return Entry(self, unit, offset, position, shape.tag, shape.has_children, values)

    def _table(self, unit: Unit) -> dict[int, _Abbreviation]:
        if (table := self._tables.get(unit.abbreviations_at)) is not None:
            return table
        table, numbers = {}, _numbers(self._abbreviations, unit.abbreviations_at)
        while code := next(numbers):
            tag, has_children, attributes = next(numbers), bool(next(numbers)), []
            while (pair := (next(numbers), next(numbers))) != (0, 0):
                attributes.append((*pair, next(numbers) if pair[1] == _IMPLICIT_CONST else 0))
            table[code] = _Abbreviation(tag, has_children, tuple(attributes))
            self._entries_left -= 1
        self._tables[unit.abbreviations_at] = table
        return table


def _numbers(data: bytes, position: int) -> Iterator[int]:
    while True:
        value, position = uleb128(data, position)
        yield value


def _section(elf: ElfFile, name: str) -> Section | None:
    """An object keeps each type unit in a group of its own, under the same name."""
    named = (s for s in elf.sections if s.name == name and not s.flags & records.SHF_GROUP)
    return next(named, None)


def _contents(elf: ElfFile, name: str) -> bytes:
    if (section := _section(elf, name)) is None:
        return b""
    data = elf.section_data(section)
    if section.flags & records.SHF_COMPRESSED:
        kind, body = bytes(data[:1]), data[24 if elf.is_64bit else 12 :]
        decompressor = zlib.decompressobj() if kind == b"\x01" else zstd.ZstdDecompressor()
        try:
            data = memoryview(decompressor.decompress(body, _MOST_BYTES + 1))
        except (zlib.error, zstd.ZstdError):
            raise UnreadableDwarfError("is corrupt") from None
    if len(data) > _MOST_BYTES:
        raise UnreadableDwarfError(f"is larger than the limit of {_MOST_BYTES >> 20} MiB")
    return _relocated(elf, section, data) if elf.kind is Kind.OBJECT else bytes(data)


def _relocated(elf: ElfFile, section: Section, data: memoryview) -> bytes:
    """Offsets into other debug sections. 32-bit Arm keeps them in place, and needs nothing."""
    table = section_relocations(elf, section)
    wanted = table.types == _ABSOLUTE_32.get(elf.machine, -1)
    wanted &= (table.offsets < max(len(data) - 3, 0)) & (table.symbols < len(elf.symbols))
    bases = np.array([symbol.value & 0xFFFFFFFF for symbol in elf.symbols], np.int64)
    values = (bases[table.symbols[wanted]] + table.addends[wanted]).astype("<u4")
    patched = np.array(data, np.uint8)
    places = table.offsets[wanted].astype(np.int64)[:, None] + np.arange(4)
    patched[places] = values.view(np.uint8).reshape(-1, 4)
    return patched.tobytes()
