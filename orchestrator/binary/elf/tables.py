"""Decoding the tables inside an ELF file. Every read is checked against the file's end."""

import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from orchestrator.binary.elf.records import (
    DamagedFileError,
    Note,
    RelocatedSymbol,
    RelocationTable,
    Symbol,
    VersionNeed,
)

_FIRST_RESERVED_SECTION, _EXTENDED_SECTION = 0xFF00, 0xFFFF
_HIDDEN_VERSION = 0x8000
_MAX_VERSIONS = 0x8000
# Linkers let names share their tails, but never so much that they outgrow their table this far.
_MAX_NAME_GROWTH, _NAME_SLACK = 32, 1 << 22

_MAX_LEB128_BITS = 128


@dataclass(frozen=True, eq=False)
class Reader:
    name: str
    data: memoryview
    order: str
    """`<` or `>`, as struct spells byte orders."""
    is_64bit: bool

    def damaged(self, problem: str) -> DamagedFileError:
        return DamagedFileError(self.name, problem)

    def span(self, offset: int, size: int, what: str) -> memoryview:
        if size and offset + size > len(self.data):
            raise self.damaged(f"the file ends before {what}")
        return self.data[offset : offset + size]

    def unpack(self, layout: str, offset: int, what: str) -> tuple[Any, ...]:
        layout = self.order + layout
        return struct.unpack(layout, self.span(offset, struct.calcsize(layout), what))

    def rows(self, layout: str, offset: int, count: int, what: str) -> Iterator[tuple[Any, ...]]:
        layout = self.order + layout
        return struct.iter_unpack(layout, self.span(offset, count * struct.calcsize(layout), what))

    def numbers(self, code: str, offset: int, count: int, what: str) -> tuple[int, ...]:
        data = self.span(offset, count * struct.calcsize(self.order + code), what)
        return struct.unpack(f"{self.order}{count}{code}", data)

    def names(self, table: memoryview, starts: Iterable[int]) -> list[str]:
        raw, found = bytes(table), []
        budget = _MAX_NAME_GROWTH * len(raw) + _NAME_SLACK
        for start in starts:
            if (end := raw.find(0, start)) < 0:
                raise self.damaged("a name lies outside its string table")
            if (budget := budget - (end - start)) < 0:
                raise self.damaged("its names overlap")
            found.append(raw[start:end].decode("utf-8", "backslashreplace"))
        return found

    def name_at(self, table: memoryview, start: int) -> str:
        """One library name, version or search path."""
        for limit in (256, 1 << 16):
            name, terminator, _ = bytes(table[start : start + limit]).partition(b"\0")
            if terminator:
                return name.decode(errors="backslashreplace")
        raise self.damaged("a name lies outside its string table")

    @property
    def symbol_size(self) -> int:
        return 24 if self.is_64bit else 16


def read_symbols(
    reader: Reader,
    offset: int,
    count: int,
    strings: memoryview,
    *,
    version_indexes: Sequence[int] | None = None,
    version_names: Mapping[int, str] | None = None,
    extended_sections: Sequence[int] | None = None,
) -> tuple[Symbol, ...]:
    """Column by column, which is quicker than symbol by symbol."""
    rows = list(
        reader.rows("IBBHQQ" if reader.is_64bit else "IIIBBH", offset, count, "its symbols")
    )
    order = (0, 4, 5, 1, 2, 3) if reader.is_64bit else range(6)
    names, values, sizes, infos, others, indexes = (list(map(itemgetter(at), rows)) for at in order)
    sections = [i if i < _FIRST_RESERVED_SECTION else i - (1 << 16) for i in indexes]
    if extended_sections is not None:
        sections = [
            extended if index == _EXTENDED_SECTION else section
            for index, section, extended in zip(indexes, sections, extended_sections, strict=True)
        ]
    versions, defaults = [""] * count, [True] * count
    if version_indexes is not None and version_names:
        versions = [version_names.get(index % _HIDDEN_VERSION, "") for index in version_indexes]
        defaults = [index < _HIDDEN_VERSION for index in version_indexes]
    columns = (
        reader.names(strings, names),
        values,
        sizes,
        [info & 15 for info in infos],
        [info >> 4 for info in infos],
        [other & 3 for other in others],
        sections,
        versions,
        defaults,
    )
    return tuple([tuple.__new__(Symbol, row) for row in zip(*columns, strict=True)])


def read_relocation_table(
    reader: Reader, offset: int, size: int, has_addends: bool
) -> RelocationTable:
    entry_size = (8 if reader.is_64bit else 4) * (2 + has_addends)
    data = reader.span(offset, size - size % entry_size, "its relocations")
    return RelocationTable(data, has_addends)


def read_relocated_symbols(
    reader: Reader, tables: Iterable[RelocationTable]
) -> tuple[RelocatedSymbol, ...]:
    word, code, shift = (8, "Q", 32) if reader.is_64bit else (4, "I", 8)
    infos: dict[tuple[int], None] = {}
    for table in tables:
        only_info = f"{reader.order}{word}x{code}{word * table.has_addends}x"
        infos |= dict.fromkeys(struct.iter_unpack(only_info, table.data))
    return tuple([(info & (1 << shift) - 1, info >> shift) for (info,) in infos])


def read_version_needs(reader: Reader, offset: int, strings: memoryview) -> dict[int, VersionNeed]:
    needs: dict[int, VersionNeed] = {}
    budget = _MAX_VERSIONS
    while True:
        _, _, library, step, following = reader.unpack("HHIII", offset, "its version needs")
        entry = offset
        while step:
            if (budget := budget - 1) < 0:
                raise reader.damaged("its version needs never end")
            entry += step
            _, flags, index, name, step = reader.unpack("IHHII", entry, "its version needs")
            needs[index % _HIDDEN_VERSION] = VersionNeed(
                reader.name_at(strings, library), reader.name_at(strings, name), bool(flags & 2)
            )
        if not following:
            return needs
        offset += following


def read_version_definitions(reader: Reader, offset: int, strings: memoryview) -> dict[int, str]:
    """Without the first entry, which only repeats the library's own name."""
    definitions = {}
    for _ in range(_MAX_VERSIONS):
        _, flags, index, _, _, first, following = reader.unpack("HHHHIII", offset, "its versions")
        if not flags & 1:
            (name,) = reader.unpack("I", offset + first, "its versions")
            definitions[index] = reader.name_at(strings, name)
        if not following:
            return definitions
        offset += following
    raise reader.damaged("its versions never end")


def count_gnu_hashed_symbols(reader: Reader, offset: int) -> int:
    bucket_count, first, bloom_words, _ = reader.unpack("IIII", offset, "its hash table")
    offset += 16 + bloom_words * (8 if reader.is_64bit else 4)
    last = max(reader.numbers("I", offset, bucket_count, "its hash table"), default=0)
    if last < first:
        return int(first)
    chains = offset + 4 * (bucket_count - first)
    while not reader.unpack("I", chains + 4 * last, "its hash table")[0] & 1:
        last += 1
    return last + 1


def read_notes(reader: Reader, offset: int, size: int, alignment: int) -> Iterator[Note]:
    """Some tools put other things in note sections, so the first misfit ends the list."""
    block, position = reader.span(offset, size, "its notes"), 0
    while position + 12 <= len(block):
        name_size, data_size, kind = struct.unpack_from(reader.order + "III", block, position)
        start = _align(position + 12 + name_size, alignment)
        if start + data_size > len(block) or not (name_size or data_size or kind):
            return
        owner = bytes(block[position + 12 : position + 12 + name_size]).partition(b"\0")[0]
        yield Note(owner.decode(errors="replace"), kind, bytes(block[start : start + data_size]))
        position = _align(start + data_size, alignment)


def _align(position: int, alignment: int) -> int:
    return -(-position // alignment) * alignment


def uleb128(data: bytes, position: int) -> tuple[int, int]:
    """The number and the position after it. Raises IndexError at the data's end."""
    value = shift = 0
    while (byte := data[position]) > 127 and shift < _MAX_LEB128_BITS:
        value, shift, position = value | (byte & 127) << shift, shift + 7, position + 1
    return value | byte << shift, position + 1


def sleb128(data: bytes, position: int) -> tuple[int, int]:
    value, end = uleb128(data, position)
    return value - (1 << 7 * (end - position)) if data[end - 1] & 0x40 else value, end
