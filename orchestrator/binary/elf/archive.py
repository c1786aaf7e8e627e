"""The members of `ar` archives, in the GNU, thin and BSD forms."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from orchestrator.binary.contents import file_contents, first_bytes
from orchestrator.binary.elf import reader
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.elf.records import DamagedFileError
from orchestrator.host.errors import InputError

AR_MAGIC, THIN_AR_MAGIC = b"!<arch>\n", b"!<thin>\n"
AR_HEADER_SIZE = 60
_INDEXES = ("/", "/SYM64/", "__.SYMDEF", "__.SYMDEF SORTED", "__.SYMDEF_64")
_LONG_NAMES = "//"
_MAX_NAME_LENGTH = 4096
_NO_TIME_OR_OWNER = b"0".ljust(12) + b"0".ljust(6) * 2 + b"644".ljust(8)


@dataclass(frozen=True, eq=False)
class Member:
    archive: str
    name: str
    data: memoryview

    @property
    def is_elf(self) -> bool:
        """LLVM bitcode, Rust metadata and objects for other systems are not."""
        return self.data[: len(reader.MAGIC)] == reader.MAGIC

    def read_elf(self) -> ElfFile:
        return ElfFile(f"{self.archive}({self.name})", self.data)


def is_archive(path: Path) -> bool:
    """Whether it is a static library. A Debian package has the same format, and is not."""
    start = first_bytes(path, len(AR_MAGIC) + 16)
    return start.startswith((AR_MAGIC, THIN_AR_MAGIC)) and b"debian-binary" not in start


def read_archive(path: Path, shown_as: str | None = None) -> tuple[Member, ...]:
    """Every member, in order. Those of a thin archive are read from the files that it names."""
    return tuple(_members(path, shown_as or str(path), file_contents(path)))


def read_objects(path: Path) -> tuple[ElfFile, ...]:
    """The ELF files in `path`: itself, or its members."""
    if is_archive(path):
        return tuple(member.read_elf() for member in read_archive(path) if member.is_elf)
    return (reader.read_elf(path),)


def indexed_names(path: Path) -> list[str]:
    """The symbols that its index lists, which spares reading the members. See ar(5)."""
    data, start = file_contents(path), len(AR_MAGIC) + AR_HEADER_SIZE
    if data[: len(AR_MAGIC) + 2] != AR_MAGIC + b"/ ":
        return []
    _, size = _header(str(path), bytes(data[len(AR_MAGIC) : start]))
    count = int.from_bytes(data[start : start + 4], "big")
    return _text(bytes(data[start + 4 * (count + 1) : start + size])).split("\0")[:count]


def without_owners_and_times(path: Path) -> bytearray:
    """Its bytes as `ar D` would have written them, which not every ar does by itself."""
    data, position = bytearray(file_contents(path)), len(AR_MAGIC)
    while data.startswith(AR_MAGIC) and position < len(data):
        name, size = _header(str(path), bytes(data[position : position + AR_HEADER_SIZE]))
        if name != _LONG_NAMES:
            data[position + 16 : position + 48] = _NO_TIME_OR_OWNER
        position += AR_HEADER_SIZE + size + size % 2
    return data


def _members(path: Path, shown: str, data: memoryview) -> Iterator[Member]:
    if data[: len(AR_MAGIC)] not in (AR_MAGIC, THIN_AR_MAGIC):
        raise InputError(f"{shown} is not a static library", "name a file that `ar` made")
    is_thin, long_names, position = data[: len(AR_MAGIC)] == THIN_AR_MAGIC, b"", len(AR_MAGIC)
    while position < len(data):
        name, size = _header(shown, bytes(data[position : position + AR_HEADER_SIZE]))
        position += AR_HEADER_SIZE
        is_elsewhere = is_thin and name not in (*_INDEXES, _LONG_NAMES)
        stored = 0 if is_elsewhere else size
        body = data[position : position + stored]
        if len(body) < stored:
            raise DamagedFileError(shown, "the file ends inside a member")
        position += stored + stored % 2
        if name == _LONG_NAMES:
            long_names = bytes(body)
            continue
        if name.startswith("#1/") and name[3:].isdecimal():
            length = int(name[3:])
            name, body = _text(bytes(body[:length]).rstrip(b"\0")), body[length:]
        if name not in _INDEXES:
            name = _full_name(name, long_names)
            yield Member(shown, name, _thin_member(path, shown, name) if is_elsewhere else body)


def _header(shown: str, header: bytes) -> tuple[str, int]:
    size = header[48:58].strip()
    if header[58:] != b"`\n" or not size.isdigit():
        raise DamagedFileError(shown, "a member's header is not valid")
    return _text(header[:16]).rstrip(), int(size)


def _full_name(name: str, long_names: bytes) -> str:
    offset = name[1:].partition(":")[0].rstrip(" /")
    if name.startswith("/") and offset.isdecimal():
        entry = long_names[int(offset) : int(offset) + _MAX_NAME_LENGTH]
        name = _text(entry.partition(b"\n")[0])
    return name.removesuffix("/")


def _thin_member(path: Path, shown: str, name: str) -> memoryview:
    member = path.resolve().parent / name
    if "\0" in name or not first_bytes(member, 1):
        raise InputError(
            f"{shown} is a thin archive, and its member {name} is missing",
            "keep it beside the objects that it lists, or make it again without ar's T option",
        )
    return file_contents(member)


def _text(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")
