"""Where two builds of a file differ."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

import numpy as np

from orchestrator.binary.contents import file_contents
from orchestrator.binary.elf import archive, reader
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.host.errors import InputError

BUILD_ID = ".note.gnu.build-id"

# A longer string moves what follows it, so the code and the tables differ only in consequence.
_CAUSES = (".rodata", ".comment", ".dynstr", ".debug_str", ".debug_line_str", ".strtab")
_CONTEXT, _SHOWN_BYTES, _CHUNK = 60, 8, 1 << 24
_TEXT_BEFORE, _TEXT_AFTER = re.compile(rb"[ -~]*\Z"), re.compile(rb"[ -~]*")


@dataclass(frozen=True)
class Difference:
    offset: int
    """In the section, or else in the file."""
    sides: tuple[str, str]
    """The text or the bytes there."""
    section: str | None = None
    other_sections: tuple[str, ...] = ()
    member: str | None = None


def between(one: Path, other: Path) -> Difference | None:
    plain = _in_bytes(file_contents(one), file_contents(other))
    with suppress(InputError):  # what cannot be parsed still has bytes
        if plain and reader.is_elf(one) and reader.is_elf(other):
            return _in_sections(reader.read_elf(one), reader.read_elf(other)) or plain
        if plain and archive.is_archive(one) and archive.is_archive(other):
            return _in_members(one, other) or plain
    return plain


def _in_members(one: Path, other: Path) -> Difference | None:
    for a, b in zip_longest(archive.read_archive(one), archive.read_archive(other)):
        if not (a and b and a.name == b.name):
            names = [f"the member {each.name}" if each else "no further member" for each in (a, b)]
            return Difference(0, (names[0], names[1]))
        if found := _in_bytes(a.data, b.data):
            closer = _in_sections(a.read_elf(), b.read_elf()) if a.is_elf and b.is_elf else None
            return replace(closer or found, member=a.name)
    return None


def _in_sections(one: ElfFile, other: ElfFile) -> Difference | None:
    a, b, absent = _sections(one), _sections(other), memoryview(b"")
    compared = {name: _in_bytes(a.get(name, absent), b.get(name, absent)) for name in {**a, **b}}
    found = {name: difference for name, difference in compared.items() if difference}
    if not found:
        return None
    first, *others = sorted(
        found, key=lambda name: (name == BUILD_ID, not name.startswith(_CAUSES))
    )
    return replace(found[first], section=first, other_sections=tuple(others))


def _sections(file: ElfFile) -> Mapping[str, memoryview]:
    return {section.name: file.section_data(section) for section in file.sections}


def _in_bytes(one: memoryview, other: memoryview) -> Difference | None:
    offset = shared = min(len(one), len(other))
    for start in range(0, shared, _CHUNK):
        end = min(start + _CHUNK, shared)
        unequal = np.frombuffer(one[start:end], "u1") != np.frombuffer(other[start:end], "u1")
        if unequal.any():
            offset = start + int(unequal.argmax())
            break
    if offset == len(one) == len(other):
        return None
    return Difference(offset, (_shown(one, offset), _shown(other, offset)))


def _shown(data: memoryview, offset: int) -> str:
    before = _TEXT_BEFORE.search(bytes(data[max(0, offset - _CONTEXT) : offset]))
    after = _TEXT_AFTER.match(bytes(data[offset : offset + _CONTEXT]))
    text = (before[0] if before else b"") + (after[0] if after else b"")
    if len(text) >= 4:
        return f'"{text.decode()}"'
    return data[offset : offset + _SHOWN_BYTES].hex(" ") or "nothing more"
