"""The folder that a container is unpacked into: it keeps every entry inside, and within limits.

Symlinks are followed in memory and made last, so no write can ever pass through one. tarfile's
filters cover neither zips nor sizes, and are missing from the first releases of Python 3.11.
"""

import os
import shutil
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from orchestrator.host.errors import InputError

Parts = tuple[str, ...]

_MOST_HOPS = 40  # the kernel's own limit on a chain of symlinks
_DEEPEST = 200
_SNIFFED_BYTES = 512
_UNTRUSTED = "get it again from a source that you trust, or repack it without that entry"


class RefusedError(InputError):
    """Why a container is not unpacked. The caller adds which container."""


@dataclass(frozen=True)
class Limits:
    size: int
    entries: int


class Sink(ABC):
    """What a container's entries are given to."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._size = 0
        self._entries = 0

    def require_room(self, size: int, entries: int) -> None:
        hint = "unpack the part that you need yourself, and name that folder"
        if self._size + size > self._limits.size:
            raise RefusedError(f"it unpacks past the limit of {self._limits.size:,} bytes", hint)
        if self._entries + entries > self._limits.entries:
            raise RefusedError(
                f"it holds more than the limit of {self._limits.entries:,} entries", hint
            )

    def spend(self, size: int, entries: int = 1) -> None:
        self.require_room(size, entries)
        self._size += max(size, 0)
        self._entries += entries

    @abstractmethod
    def add_file(self, name: str, content: IO[bytes], size: int, mode: int) -> None: ...

    def add_folder(self, name: str) -> None:
        self.spend(0)

    def add_symlink(self, name: str, target: str, *, reroot: bool) -> None:
        self.spend(0)

    def add_hard_link(self, name: str, target: str) -> None:
        self.spend(0)

    def add_special(self, name: str) -> None:
        self.spend(0)


class Tree(Sink):
    def __init__(self, root: Path, limits: Limits, omitted: tuple[str, ...] = ()) -> None:
        super().__init__(limits)
        root.mkdir(parents=True, exist_ok=True)
        self._root = root
        self._omitted = omitted
        self._symlinks: dict[Parts, str] = {}
        # What has been made, so that a wheel of 10,000 headers costs no look-ups on disk.
        self._folders: set[Parts] = {()}
        self._files: set[Parts] = set()
        self._unwritten: set[Parts] = set()

    def add_folder(self, name: str) -> None:
        self.spend(0)
        self._make_folder(self._locate(name))

    def add_file(self, name: str, content: IO[bytes], size: int, mode: int) -> None:
        self.spend(size)
        parts, head = self._vacate(name), content.read(_SNIFFED_BYTES)
        if name.endswith(self._omitted) and _is_source(head):
            self._unwritten.add(parts)
            return
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        descriptor = os.open(self._path(parts), flags, 0o755 if mode & 0o111 else 0o644)
        with os.fdopen(descriptor, "wb") as file:
            file.write(head)
            shutil.copyfileobj(content, file, 1 << 18)
        self._files.add(parts)

    def add_symlink(self, name: str, target: str, *, reroot: bool) -> None:
        self.spend(0)
        parts = self._vacate(name)
        if target.startswith("/"):
            if not reroot:
                raise _escape(name)
            target = "../" * (len(parts) - 1) + target.lstrip("/") or "."
        self._symlinks[parts] = target

    def add_hard_link(self, name: str, target: str) -> None:
        self.spend(0)
        if (original := self._locate(target)) in self._unwritten:
            self._unwritten.add(self._vacate(name))
            return
        if original not in self._files:
            raise RefusedError(f"{name!r} is a hard link to {target!r}, which it lacks", _UNTRUSTED)
        if original != self._locate(name):
            parts = self._vacate(name)
            os.link(self._path(original), self._path(parts))
            self._files.add(parts)

    def add_special(self, name: str) -> None:
        raise RefusedError(f"{name!r} is a device or another special file", _UNTRUSTED)

    def finish(self) -> None:
        # Judged only now, because a later link can change where an earlier one leads.
        ends = {parts: self._follow("/".join(parts)) for parts in self._symlinks}
        for parts, target in self._symlinks.items():
            if ends[parts] not in self._unwritten:
                self._root.joinpath(*parts).symlink_to(target)

    def _vacate(self, name: str) -> Parts:
        """Make way for an entry, which replaces any earlier one of its name."""
        folder, slash, last = name.rstrip("/").rpartition("/")
        if last in ("", ".", ".."):
            raise _escape(name)
        parts = (*self._locate(folder + slash, entry=name), last)
        if parts in self._folders:
            raise RefusedError(f"{name!r} is both a folder and a file", _UNTRUSTED)
        self._make_folder(parts[:-1])
        if parts in self._files:
            self._files.remove(parts)
            self._root.joinpath(*parts).unlink()
        self._symlinks.pop(parts, None)
        self._unwritten.discard(parts)
        return parts

    def _path(self, parts: Parts) -> str:
        return "/".join((str(self._root), *parts))

    def _make_folder(self, parts: Parts) -> None:
        if parts not in self._folders:
            self._make_folder(parts[:-1])
            self.spend(0)
            self._root.joinpath(*parts).mkdir(exist_ok=True)
            self._folders.add(parts)

    def _locate(self, path: str, entry: str = "") -> Parts:
        parts = self._follow(path, entry)
        if parts is None:
            raise RefusedError(f"{entry or path!r} lies behind a loop of symlinks", _UNTRUSTED)
        return parts

    def _follow(self, path: str, entry: str = "") -> Parts | None:
        """Where a path leads from the root, or None for a loop."""
        if path.startswith("/"):
            raise _escape(entry or path)
        pending = path.split("/")[::-1]
        here: Parts = ()
        hops = 0
        while pending:
            if len(here) > _DEEPEST:
                raise RefusedError(f"a path is more than {_DEEPEST} folders deep", _UNTRUSTED)
            step = pending.pop()
            if step == "..":
                if not here:
                    raise _escape(entry or path)
                here = here[:-1]
            elif (target := self._symlinks.get((*here, step))) is not None:
                if (hops := hops + 1) > _MOST_HOPS:
                    return None
                pending += target.split("/")[::-1]
            elif step not in ("", "."):
                here = (*here, step)
        return here


def _is_source(head: bytes) -> bool:
    """Text, or Python's bytecode. A name alone does not rule out a binary."""
    return (b"\0" not in head and not head.startswith(b"!<")) or head[2:4] == b"\r\n"


def _escape(name: str) -> RefusedError:
    return RefusedError(f"{name!r} leads out of the folder that it is unpacked into", _UNTRUSTED)
