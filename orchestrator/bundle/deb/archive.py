"""A .deb file: writing it, and telling it from any other file of its name. See deb(5).

Its last control field is a checksum of all the rest, so it needs no record.
"""

import hashlib
import io
import os
import re
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import IO

from debian.deb822 import Deb822

from orchestrator.binary.elf.archive import AR_HEADER_SIZE, AR_MAGIC
from orchestrator.binary.elf.reader import is_elf, read_elf
from orchestrator.binary.elf.records import Kind
from orchestrator.bundle import tarball
from orchestrator.bundle.tarball import Link, Members
from orchestrator.host.errors import WorkError
from orchestrator.host.outputs import OutputState
from orchestrator.host.progress import Step

_CHECKSUM = "Crossarm-Checksum"
_CHECKSUM_LINE = re.compile(rf"(?m)^{_CHECKSUM}: v1 (\w+)\n\Z".encode())
_LARGEST_MEMBER = 10**10 - 1  # ar has ten digits for a size
_LARGEST_CONTROL = 256 << 20
# dpkg removes a folder with the last package that lists it, and no other lists this one.
_NOT_LISTED = PurePosixPath("opt")


def write(
    path: Path,
    fields: Mapping[str, str],
    scripts: Mapping[str, str],
    files: Members,
    epoch: int,
    step: Step,
) -> str:
    """A field's later lines start with a space already. Returns the file's SHA-256."""
    members = tarball.with_folders(files)
    members.pop(_NOT_LISTED, None)
    with tarball.publishing(path) as scratch, tempfile.TemporaryFile(dir=path.parent) as data:
        named = {f"./{place}": what for place, what in members.items()}
        modes = {f"./{place}": _mode(place, what) for place, what in members.items()}
        tarball.write_tar(data, {"./": None} | named, epoch, step, modes)
        if data.tell() > _LARGEST_MEMBER:
            raise WorkError(
                "a .deb cannot hold 10 GB", "ship the largest models apart, or make a tarball"
            )
        control = {name: text.encode() for name, text in scripts.items()}
        control["md5sums"], kibibytes = _measured(members)
        whole = {**fields, "Installed-Size": str(kibibytes)}
        control["control"] = "".join(f"{k}: {v}\n" for k, v in whole.items() if v).encode()
        data.seek(0)
        control["control"] += f"{_CHECKSUM}: v1 {_checksum(control, data)}\n".encode()
        packed = io.BytesIO()
        parts = {"./": None} | {f"./{name}": content for name, content in control.items()}
        tarball.write_tar(packed, parts, epoch, Step(), {f"./{name}": 0o755 for name in scripts})
        with scratch.open("wb") as file:
            file.write(AR_MAGIC)
            _add(file, "debian-binary", io.BytesIO(b"2.0\n"), epoch)
            _add(file, "control.tar.gz", packed, epoch)
            _add(file, "data.tar.gz", data, epoch)
    return tarball.write_checksum(path)


def recognise(path: Path) -> tuple[OutputState, Mapping[str, str]]:
    """With its control fields."""
    if path.is_symlink() or not path.is_file():
        return OutputState.FOREIGN, {}
    try:
        with path.open("rb") as file:
            file.seek(len(AR_MAGIC))
            _next_member(file)
            with tarfile.open(fileobj=io.BytesIO(_next_member(file))) as tar:
                held = ((each.name, tar.extractfile(each)) for each in tar if each.isfile())
                control = {n.removeprefix("./"): f.read(_LARGEST_CONTROL) for n, f in held if f}
            if not (stated := _CHECKSUM_LINE.search(control["control"])):
                return OutputState.FOREIGN, {}
            control["control"] = control["control"][: stated.start()]
            size = _next_size(file)
            is_whole = file.tell() + size + size % 2 == path.stat().st_size
            is_own = is_whole and stated[1].decode() == _checksum(control, file, size)
    except (OSError, EOFError, ValueError, KeyError, tarfile.TarError, zlib.error):
        return OutputState.FOREIGN, {}
    fields = dict(Deb822(control["control"].decode(errors="replace")))
    return OutputState.OWN if is_own else OutputState.EDITED, fields


def _mode(place: PurePosixPath, what: tarball.Content) -> int | None:
    """Debian gives documents and shared libraries no execute bit. None keeps a file's own."""
    if place.parts[0] != "opt":
        return 0o755 if place.is_relative_to("usr/bin") else 0o644
    if isinstance(what, Path) and ".so" in place.suffixes and is_elf(what):
        elf = read_elf(what)
        return 0o644 if elf.kind is Kind.SHARED and not elf.interpreter else None
    return None


def _measured(members: Mapping[PurePosixPath, tarball.Content]) -> tuple[bytes, int]:
    """The file md5sums, and the size in KiB as dpkg-gencontrol counts it."""
    lines, kibibytes = [], 0
    for place in sorted(members, key=os.fsencode):
        what = members[place]
        is_file = isinstance(what, Path) and what.is_file() and not what.is_symlink()
        if what is None or isinstance(what, Link) or not (is_file or isinstance(what, bytes)):
            kibibytes += 1
            continue
        with io.BytesIO(what) if isinstance(what, bytes) else what.open("rb") as file:
            md5 = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
            kibibytes += -(-file.seek(0, os.SEEK_END) // 1024)
        lines.append(os.fsencode(f"{md5.hexdigest()}  {place}\n"))
    return b"".join(lines), kibibytes


def _checksum(control: Mapping[str, bytes], data: IO[bytes], size: int = _LARGEST_MEMBER) -> str:
    total = hashlib.sha256()
    for name, content in sorted(control.items()):
        total.update(os.fsencode(f"{name} {len(content)}\n") + content)
    while chunk := data.read(min(size, 1 << 20)):
        total.update(chunk)
        size -= len(chunk)
    return total.hexdigest()


def _add(file: IO[bytes], name: str, content: IO[bytes], epoch: int) -> None:
    size = content.seek(0, os.SEEK_END)
    file.write(f"{name:<16}{epoch:<12}{0:<6}{0:<6}{100644:<8}{size:<10}`\n".encode())
    content.seek(0)
    shutil.copyfileobj(content, file)
    file.write(b"\n" * (size % 2))


def _next_size(file: IO[bytes]) -> int:
    return int(file.read(AR_HEADER_SIZE)[48:58])


def _next_member(file: IO[bytes]) -> bytes:
    size = _next_size(file)
    return file.read(min(abs(size) + size % 2, _LARGEST_CONTROL))[:size]
