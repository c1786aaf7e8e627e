"""Looking through a packed file that lies among others, without unpacking it.

Packed data is harmless once it is known to be whole. Packed code has not been audited.
"""

import re
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path, PurePath
from typing import IO

from orchestrator.binary.contents import HEAD
from orchestrator.binary.elf import reader
from orchestrator.binary.elf.archive import AR_MAGIC, THIN_AR_MAGIC
from orchestrator.binary.elf.records import DamagedFileError
from orchestrator.binary.file_formats import pointer_in
from orchestrator.binary.unpack import DAMAGE, LIMITS, Limits, RefusedError, Sink, unpacker_for
from orchestrator.host import compression
from orchestrator.models.reading import looks_like_model

_DEEPEST = 4
_STEP = 1 << 20
_CODE = (reader.MAGIC, AR_MAGIC, THIN_AR_MAGIC)
# Longer than the magic numbers alone, with which raw data may start by chance.
_OPENED = re.compile(
    rb"PK\x03\x04|PK\x05\x06|!<arch>\ndebian-binary|.{257}ustar[\0 ]|\x1f\x8b\x08[\0-\x1f]"
    rb"|BZh[1-9](1AY&SY|\x17rE8P)|\xfd7zXZ\0|\x28\xb5\x2f\xfd",
    re.DOTALL,
)
# 7z, RAR, LZ4, lzip, lzop, compress, LZMA, cpio, RPM, SquashFS, cramfs, UBI, CAB, xar, QCOW,
# Android's and U-Boot's images, part of a split zip, and zstd behind a skippable frame.
_UNOPENED = re.compile(
    rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18|\x02\x21\x4c\x18|LZIP\x01|\x89LZO|\x1f\x9d\x90"
    rb"|\x5d\0\0..\xff{8}|07070[127][0-9A-Fa-f]{70}|\xc7\x71.{24}[\w./]+\0|\xed\xab\xee\xdb|hsqs"
    rb"|\x45\x3d\xcd\x28|UBI#|MSCF\0|xar!\0|QFI\xfb|\x3a\xff\x26\xed|\x27\x05\x19\x56|PK\x07\x08"
    rb"|[\x50-\x5f]\x2a\x4d\x18",
    re.DOTALL,
)
_PACKED_SUFFIXES = (
    *(".whl", ".zip", ".npz", ".deb", ".tar", ".tgz", ".gz", ".xz", ".bz2", ".zst", ".lzma", ".br"),
    *(".zz", ".zlib", ".7z", ".rar", ".cpio", ".iso", ".img", ".wic", ".ext2", ".ext3", ".ext4"),
    *(".erofs", ".dmg", ".pyz"),
)
_NOT_OPENED = "is packed in a form that crossarm does not open"


def unread_in(path: Path, name: str, head: bytes, limits: Limits = LIMITS) -> str | None:
    """Why the audit cannot vouch for a file that is packed. Raises DamagedFileError."""
    if not _OPENED.match(head):
        is_packed = _is_unopened(path.name, head) or (head.startswith(b"#!") and _has_payload(path))
        return _NOT_OPENED if is_packed else None
    search = _Search(limits)
    try:
        with path.open("rb") as file:
            search.look_through(file, path.name)
    except RefusedError as refusal:
        return f"is packed, and was not read to the end: {refusal.message}"
    except NotImplementedError:  # a zip's method of compression
        return _NOT_OPENED
    except DAMAGE as error:
        if isinstance(error, OSError) and error.strerror:
            return f"is packed, and was not read to the end: {error.strerror}"
        raise DamagedFileError(name, f"it cannot be unpacked ({str(error)[:200]!r})") from None
    return f"is packed, so {search.unread[0]} in it was not audited" if search.unread else None


class _Search(Sink):
    def __init__(self, limits: Limits) -> None:
        super().__init__(limits)
        self._depth = 0
        self.unread: list[str] = []

    def look_through(self, file: IO[bytes], name: str) -> None:
        self._depth += 1
        unpacker = unpacker_for(file)
        file.seek(0)
        if unpacker:
            unpacker(file, self)
        else:
            content = compression.decompressed(file)
            self.add_file(PurePath(name).stem, content, 0, 0)
            while rest := content.read(_STEP):  # a cut shows only at the end
                self.spend(len(rest), entries=0)
        self._depth -= 1

    def add_file(self, name: str, content: IO[bytes], size: int, mode: int) -> None:
        self.spend(size)
        head = content.read(HEAD)
        if _OPENED.match(head) and self._depth < _DEEPEST:
            with tempfile.TemporaryFile() as copy:  # a zip is read from its end
                copy.write(head)
                while part := content.read(_STEP):
                    self.spend(len(part), entries=0)
                    copy.write(part)
                copy.seek(0)
                self.look_through(copy, name)
        elif (
            head.startswith(_CODE)
            or _OPENED.match(head)
            or _is_unopened(name, head)
            or pointer_in(head)
            or looks_like_model(name, head)
        ):
            self.unread.append(name)


def _is_unopened(name: str, head: bytes) -> bool:
    with suppress(tarfile.HeaderError):
        tarfile.TarInfo.frombuf(head[: tarfile.BLOCKSIZE], "utf-8", "replace")
        return True  # the oldest form of tar has a checksum, and no magic number
    return bool(_UNOPENED.match(head)) or name.lower().endswith(_PACKED_SUFFIXES)


def _has_payload(script: Path) -> bool:
    """As an installer that unpacks itself has."""
    with script.open("rb") as file:
        file.seek(max(script.stat().st_size - _STEP, 0))
        return b"\0" in file.read()
