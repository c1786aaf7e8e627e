"""Unpack wheels, zips, tarballs and debs, recognised by content, into a folder they can't leave."""

import io
import os
import stat
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from orchestrator.binary.unpack_tree import Limits, RefusedError, Sink, Tree
from orchestrator.host import compression
from orchestrator.host.errors import InputError

LIMITS = Limits(size=16 << 30, entries=500_000)

_ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06")
_AR_MAGIC = b"!<arch>\n"
_AR_HEADER_SIZE = 60
_LONGEST_LINK = 4096
_LARGEST_READ = 4 << 20
DAMAGE = (
    *compression.DAMAGE,
    *(OverflowError, RuntimeError, ValueError, tarfile.TarError, zipfile.BadZipFile),
)


def is_container(path: Path) -> bool:
    """A damaged container still counts, so that `unpack` gets to say what is wrong with it."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return unpacker_for(file) is not None
    except OSError:
        return False


def unpack(
    path: Path, destination: Path, limits: Limits = LIMITS, omitted: tuple[str, ...] = ()
) -> None:
    """Unpack into a new or empty folder, except for sources whose names end as one of `omitted`.

    After an error, the folder may hold part of the files.
    """
    try:
        with path.open("rb") as file:
            unpacker = unpacker_for(file)
            if unpacker is None:
                raise RefusedError(
                    "it is not a wheel, zip, tarball or deb", "unpack it, and name the folder"
                )
            file.seek(0)
            tree = Tree(destination, limits, omitted)
            unpacker(file, tree)
            tree.finish()
    except RefusedError as refusal:
        raise InputError(f"cannot unpack {path}: {refusal.message}", refusal.hint) from None
    except DAMAGE as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(
                f"cannot unpack {path}: {error.strerror}",
                f"check that it is intact and readable, and that {destination} has room",
            ) from None
        raise InputError(
            f"cannot unpack {path}: it is truncated or corrupt ({str(error)[:200]!r})",
            "download or build it again",
        ) from None


def unpacker_for(file: IO[bytes]) -> Callable[[IO[bytes], Sink], None] | None:
    head = file.read(tarfile.BLOCKSIZE)
    if head.startswith(_ZIP_MAGICS):
        return _unpack_zip
    if head.startswith(_AR_MAGIC):
        return _unpack_deb if head.startswith(b"debian-binary", len(_AR_MAGIC)) else None
    if head.startswith(b"\x7fELF"):
        return None
    try:
        head = compression.decompressed(file).read(tarfile.BLOCKSIZE)
    except DAMAGE:
        return _unpack_tar
    return _unpack_tar if head.startswith(b"ustar", 257) else None


def _unpack_zip(file: IO[bytes], tree: Sink) -> None:
    with zipfile.ZipFile(file) as archive:
        entries = archive.infolist()
        tree.require_room(sum(entry.file_size for entry in entries), len(entries))
        for entry in entries:
            mode = entry.external_attr >> 16
            if entry.flag_bits & 1:
                raise RefusedError("it is encrypted", "unpack it, and name the folder")
            if entry.filename.endswith("/"):
                tree.add_folder(entry.filename)
            elif stat.S_ISLNK(mode):
                with archive.open(entry) as content:
                    target = os.fsdecode(content.read(_LONGEST_LINK))
                tree.add_symlink(entry.filename, target, reroot=False)
            elif stat.S_ISCHR(mode) or stat.S_ISBLK(mode):
                tree.add_special(entry.filename)
            else:
                with archive.open(entry) as content:
                    tree.add_file(entry.filename, content, entry.file_size, mode)


@dataclass
class _TarStream:
    """Watches what tarfile reads: it loads a header of any size, and stops quietly at a bad one."""

    stream: IO[bytes]
    last_read: bytes = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _LARGEST_READ:
            raise tarfile.ReadError("an entry's header has an impossible size")
        self.last_read = self.stream.read(size)
        return self.last_read

    def seek(self, position: int) -> int:
        if position < self.tell() - 1:
            raise tarfile.ReadError("an entry has a negative size")
        return self.stream.seek(position)

    def tell(self) -> int:
        return self.stream.tell()


def _unpack_tar(file: IO[bytes], tree: Sink) -> None:
    watched = _TarStream(compression.decompressed(file))
    with tarfile.TarFile(fileobj=cast(IO[bytes], watched)) as archive:
        for entry in archive:
            if entry.isdir():
                tree.add_folder(entry.name)
            elif entry.issym():
                tree.add_symlink(entry.name, entry.linkname, reroot=True)
            elif entry.islnk():
                tree.add_hard_link(entry.name, entry.linkname)
            elif entry.isreg() and (content := archive.extractfile(entry)):
                tree.add_file(entry.name, content, entry.size, entry.mode)
            else:
                tree.add_special(entry.name)
    if watched.last_read != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("the list of entries has no end marker")
    # A compressor verifies its checksum only at the end of the stream.
    while padding := watched.read(_LARGEST_READ):
        tree.spend(len(padding), entries=0)


class _Window(io.RawIOBase):
    """A stretch of a file, as a file of its own."""

    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self._file, self._start, self._size, self._position = file, start, size, 0

    def read(self, size: int = -1) -> bytes:
        left = max(self._size - self._position, 0)
        self._file.seek(self._start + self._position)
        data = self._file.read(left if size < 0 else min(size, left))
        self._position += len(data)
        return data

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position


def _unpack_deb(file: IO[bytes], tree: Sink) -> None:
    file.seek(len(_AR_MAGIC))
    while (header := file.read(_AR_HEADER_SIZE)).endswith(b"`\n"):
        if (size := int(header[48:58])) < 0:
            break
        if header.startswith(b"data.tar"):
            _unpack_tar(cast(IO[bytes], _Window(file, file.tell(), size)), tree)
            return
        file.seek(size + size % 2, os.SEEK_CUR)
    raise EOFError("it has no data.tar member")
