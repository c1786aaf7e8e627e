"""A linked file's search path (RPATH or RUNPATH): expanding it, and taking its padding out.

The wrapper pads a search path that holds the build machine's folders to a length that they do not
affect. So two links in different places differ only in that string and in their build ids, and both
are rewritten here.
"""

import hashlib
import re
from pathlib import Path

from orchestrator.binary.elf import records
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.contract.flags import RPATH_PADDING_MARK

_NOTE_HEADER = 16
_ORIGIN = re.compile(r"\$(ORIGIN\b|\{ORIGIN\})")
_TOKEN = re.compile(r"\$(?:\{(\w+)\}|(\w+))", re.ASCII)


def expand_origin(entry: str, origin: Path | str, **other_tokens: str) -> str:
    """An entry with `origin` for $ORIGIN and ${ORIGIN}, as the loader reads it.

    Another token, such as $LIB, stays as it is unless its value is given.
    """
    values = {"ORIGIN": str(origin), **other_tokens}
    return _TOKEN.sub(lambda token: values.get(token[1] or token[2], token[0]), entry)


def from_origin(elf: ElfFile) -> list[str]:
    """The entries that start at the file's own folder, and so hold wherever it is moved."""
    return [each for each in (*elf.rpath, *elf.runpath) if _ORIGIN.match(each)]


def is_padded(elf: ElfFile) -> bool:
    return any(entry.endswith(RPATH_PADDING_MARK) for entry in (*elf.rpath, *elf.runpath))


def without_padding(elf: ElfFile) -> bytearray:
    """A padded file's bytes, with only the entries that start at $ORIGIN, and a new build id."""
    data, start = _blanked(elf)
    if note := elf.section(".note.gnu.build-id"):
        data[note.offset + _NOTE_HEADER : note.offset + note.size] = _id_of(data, note.size)
    kept = ":".join(dict.fromkeys(from_origin(elf))).encode(errors="surrogateescape")
    data[start : start + len(kept)] = kept
    return data


def build_id_without_padding(elf: ElfFile) -> bytes | None:
    note = elf.section(".note.gnu.build-id")
    return _id_of(_blanked(elf)[0], note.size) if note else None


def _blanked(elf: ElfFile) -> tuple[bytearray, int]:
    """With zeros for the search path and the build id; and where the search path began."""
    data = bytearray(elf.data)
    strings = elf.file_offset(elf.dynamic_value(records.DT_STRTAB)) or 0
    start = strings + elf.dynamic_value(records.DT_RPATH if elf.rpath else records.DT_RUNPATH)
    # Meson's installation shortens the string, and leaves its old end behind.
    mark, limit = RPATH_PADDING_MARK.encode(), strings + elf.dynamic_value(records.DT_STRSZ)
    end = max(data.rindex(mark, start, limit) + len(mark), data.index(0, start))
    data[start:end] = bytes(end - start)
    if note := elf.section(".note.gnu.build-id"):
        data[note.offset + _NOTE_HEADER : note.offset + note.size] = bytes(note.size - _NOTE_HEADER)
    return data, start


def _id_of(data: bytearray, note_size: int) -> bytes:
    size = note_size - _NOTE_HEADER
    return hashlib.sha256(data).digest().ljust(size, b"\0")[:size]
