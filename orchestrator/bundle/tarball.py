"""A bundle's tarball: writing it, and telling it from any other file of its name.

Its bytes depend on its files' names, contents and execute bits alone.
"""

import gzip
import hashlib
import io
import os
import re
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from orchestrator.host import atomic
from orchestrator.host.digest import file_sha256
from orchestrator.host.locks import Lock
from orchestrator.host.outputs import OutputState
from orchestrator.host.progress import Step
from orchestrator.host.seals import json_object

SUFFIX = ".tar.gz"
CHECKSUMS = "SHA256SUMS"
CONTRACT = "contract.json"


@dataclass(frozen=True)
class Link:
    destination: str


Content = Path | bytes | Link | None
"""A symbolic link stays one, and a folder is packed empty. None is a folder too."""
Members = Mapping[PurePosixPath, Content]
"""By place in the bundle."""

_COMPRESSION = 6
_SCRATCH_KIND = "bundle-"
_LOCK_WAIT_SECONDS = 5

# With no name, no time and no system, which gzip and tar would both state.
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_LARGEST_RECORD = 64 << 20


def write(path: Path, contents: Members, epoch: int, step: Step) -> str:
    """All goes in one folder, named as `path` is. Returns the SHA-256, also written beside it."""
    top = PurePosixPath(path.name.removesuffix(SUFFIX))
    files = {**contents, PurePosixPath(CHECKSUMS): _checksums(contents)}
    members = with_folders({top / place: what for place, what in files.items()})
    with publishing(path) as scratch, scratch.open("wb") as file:
        write_tar(file, {str(place): what for place, what in members.items()}, epoch, step)
    return write_checksum(path)


def with_folders(members: Members) -> dict[PurePosixPath, Content]:
    return {**members, **{folder: None for place in members for folder in place.parents[:-1]}}


def write_tar(
    file: IO[bytes],
    members: Mapping[str, Content],
    epoch: int,
    step: Step,
    modes: Mapping[str, int | None] = {},
) -> None:
    """Compressed with gzip. `modes` is for the files that are not to have their own."""
    with (
        gzip.GzipFile("", "wb", _COMPRESSION, file, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as tar,
    ):
        for done, name in enumerate(sorted(members, key=os.fsencode)):
            step.advance(done, len(members))
            member = tarfile.TarInfo(name)
            member.mtime = epoch
            _add(tar, member, members[name], modes.get(name))


@contextmanager
def publishing(path: Path) -> Iterator[Path]:
    """A file to write, which becomes `path` once it is whole."""
    with _swept(path.parent), atomic.replacing(path, _SCRATCH_KIND) as scratch:
        yield scratch


def write_checksum(path: Path) -> str:
    sha256 = file_sha256(path)
    atomic.write(checksum_file(path), _checksum_line(sha256, path.name))
    return sha256


def checksum_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.sha256")


@contextmanager
def _swept(folder: Path) -> Iterator[None]:
    """Writers share a lock on the folder, so half a bundle in a free one is a killed writer's."""
    folder.mkdir(parents=True, exist_ok=True)
    with closing(Lock(folder)) as lock:
        with suppress(OSError):  # NFS cannot lock a folder, and leftovers may be another user's
            if lock.take(seconds=0):
                atomic.sweep(folder, _SCRATCH_KIND)
        with suppress(OSError):
            lock.take(shared=True, seconds=_LOCK_WAIT_SECONDS)
        yield


def _add(tar: tarfile.TarFile, member: tarfile.TarInfo, what: Content, mode: int | None) -> None:
    if isinstance(what, Path) and what.is_symlink():
        what = Link(str(what.readlink()))
    if what is None or (isinstance(what, Path) and what.is_dir()):
        member.type, member.mode = tarfile.DIRTYPE, 0o755
        tar.addfile(member)
    elif isinstance(what, bytes):
        member.size, member.mode = len(what), mode or 0o644
        tar.addfile(member, io.BytesIO(what))
    elif isinstance(what, Link):
        member.type, member.mode, member.linkname = tarfile.SYMTYPE, 0o777, what.destination
        tar.addfile(member)
    else:
        with what.open("rb") as file:
            status = os.fstat(file.fileno())
            own = 0o755 if status.st_mode & 0o100 else 0o644
            member.size, member.mode = status.st_size, mode or own
            tar.addfile(member, file)


def _checksums(contents: Members) -> bytes:
    lines = []
    for place in sorted(contents, key=os.fsencode):
        if isinstance(what := contents[place], bytes):
            lines.append(_checksum_line(hashlib.sha256(what).hexdigest(), str(place)))
        elif isinstance(what, Path) and not what.is_symlink() and not what.is_dir():
            lines.append(_checksum_line(file_sha256(what), str(place)))
    return b"".join(lines)


def _checksum_line(sha256: str, name: str) -> bytes:
    """As sha256sum writes it: a backslash in front says that the name has escapes."""
    escaped = name.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
    return os.fsencode("\\" * (escaped != name) + f"{sha256}  {escaped}\n")


def recognise(path: Path) -> tuple[OutputState, dict[str, Any]]:
    """With its contract.json. A bundle holds its own checksums, so it needs no record."""
    if path.is_symlink() or not path.is_file():
        return OutputState.FOREIGN, {}
    records: dict[str, bytes] = {}
    try:
        with path.open("rb") as file:
            is_as_packed = file.read(len(_GZIP_HEADER)) == _GZIP_HEADER
        is_as_packed &= _read_checksums(path, records) == records.get(CHECKSUMS)
    except (OSError, EOFError, tarfile.TarError, zlib.error):
        is_as_packed = False
    contract = json_object(records.get(CONTRACT, b"").decode(errors="replace"))
    if not {"project", "cell", "contract"} <= contract.keys():
        return OutputState.FOREIGN, {}
    return OutputState.OWN if is_as_packed else OutputState.EDITED, contract


def recognise_checksum(path: Path) -> OutputState:
    if path.is_symlink() or not path.is_file():
        return OutputState.FOREIGN
    with path.open("rb") as file:
        line = file.read(4096).replace(b"\r\n", b"\n")
    sha256 = re.search(rb"[0-9a-f]{64}", line)
    is_own = sha256 and line == _checksum_line(sha256[0].decode(), path.stem)
    return OutputState.OWN if is_own else OutputState.FOREIGN


def _read_checksums(path: Path, records: dict[str, bytes]) -> bytes:
    """As SHA256SUMS should be. `records` gets that file and the contract, as far as it is read."""
    lines = []
    with gzip.open(path) as packed, tarfile.open(fileobj=packed, mode="r:") as tar:
        for member in tar:
            if not member.isfile() or (content := tar.extractfile(member)) is None:
                continue
            if (name := member.name.partition("/")[2]) in (CHECKSUMS, CONTRACT):
                records[name] = content.read(_LARGEST_RECORD)
                sha256 = hashlib.sha256(records[name])
            else:
                sha256 = hashlib.sha256()
                while chunk := content.read(1 << 20):
                    sha256.update(chunk)
            lines += [_checksum_line(sha256.hexdigest(), name)] * (name != CHECKSUMS)
        lines.append(packed.read(tarfile.RECORDSIZE * 2).strip(b"\0"))  # whatever was appended
    return b"".join(lines)
