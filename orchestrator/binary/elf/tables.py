"""Decoding the tables inside an ELF file. Every read is checked against the file's end.

numpy is imported where it is used: a build reads only sonames and notes before it compiles.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from orchestrator.binary.elf.records import DamagedFileError, Note, Relocations, Symbol, VersionNeed

if TYPE_CHECKING:
    from numpy.typing import NDArray

_SYMBOL_32 = "name:u4 value:u4 size:u4 info:u1 other:u1 section:u2"
_SYMBOL_64 = "name:u4 info:u1 other:u1 section:u2 value:u8 size:u8"
_FIRST_RESERVED_SECTION, _EXTENDED_SECTION = 0xFF00, 0xFFFF
_HIDDEN_VERSION = 0x8000
_MAX_VERSIONS = 0x8000
# Linkers let names share their tails, but never so much that they outgrow their table this far.
_MAX_NAME_GROWTH, _NAME_SLACK = 32, 1 << 22


@dataclass(frozen=True, eq=False)
class Reader:
    name: str
    data: memoryview
    order: str
    """`<` or `>`, as struct and numpy spell byte orders."""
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

    def array(self, item: str, offset: int, count: int, what: str) -> NDArray[Any]:
        """`item` is one numpy type, or fields such as `name:u4 value:u8`."""
        import numpy as np

        fields = [field.split(":") for field in item.split()] if ":" in item else None
        dtype = np.dtype([(n, self.order + t) for n, t in fields] if fields else self.order + item)
        return np.frombuffer(self.span(offset, count * dtype.itemsize, what), dtype)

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
    version_indexes: NDArray[Any] | None = None,
    version_names: Mapping[int, str] | None = None,
    extended_sections: NDArray[Any] | None = None,
) -> tuple[Symbol, ...]:
    table = reader.array(
        _SYMBOL_64 if reader.is_64bit else _SYMBOL_32, offset, count, "its symbols"
    )
    sections = table["section"].astype("i8")
    is_extended = sections == _EXTENDED_SECTION
    sections[sections >= _FIRST_RESERVED_SECTION] -= 1 << 16
    if extended_sections is not None:
        sections[is_extended] = extended_sections[is_extended]
    versions, defaults = [""] * count, [True] * count
    if version_indexes is not None and version_names:
        versions = [version_names.get(i, "") for i in (version_indexes % _HIDDEN_VERSION).tolist()]
        defaults = (version_indexes < _HIDDEN_VERSION).tolist()
    columns = (
        reader.names(strings, table["name"].tolist()),
        table["value"].tolist(),
        table["size"].tolist(),
        (table["info"] & 15).tolist(),
        (table["info"] >> 4).tolist(),
        (table["other"] & 3).tolist(),
        sections.tolist(),
        versions,
        defaults,
    )
    return tuple([tuple.__new__(Symbol, row) for row in zip(*columns, strict=True)])


def read_relocations(reader: Reader, tables: Sequence[tuple[int, int, bool]]) -> Relocations:
    """Join tables, each given as its offset, its size and whether it has addends."""
    import numpy as np

    word, shift = (8, 32) if reader.is_64bit else (4, 8)
    offsets, infos = [np.zeros(0, np.uint64)], [np.zeros(0, np.uint64)]
    addends = [np.zeros(0, np.int64)]
    for offset, size, has_addends in tables:
        item = f"offset:u{word} info:u{word}" + f" addend:i{word}" * has_addends
        table = reader.array(item, offset, size // (word * (2 + has_addends)), "its relocations")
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
    last = int(reader.array("u4", offset, bucket_count, "its hash table").max(initial=0))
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
