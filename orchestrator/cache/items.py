"""One thing in the cache, which can be measured, checked and removed by itself."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from orchestrator.host import atomic
from orchestrator.host.cache import lock_of, record_of
from orchestrator.packages import conan_store

_BLOCK_BYTES = 512


class Kind(StrEnum):
    TOOLS = "tools"
    SYSROOTS = "sysroots"
    PREBUILTS = "prebuilts"
    PACKAGES = "packages"
    DOWNLOADS = "downloads"
    CCACHE = "ccache"
    IMAGES = "images"
    RECORDS = "records"
    CONAN_WORK = "conan-work"
    CHECKOUTS = "checkouts"
    BAZEL = "bazel"
    UNFINISHED = "unfinished"

    @property
    def is_leftover(self) -> bool:
        return self in (Kind.CONAN_WORK, Kind.CHECKOUTS, Kind.BAZEL, Kind.UNFINISHED)


@dataclass(frozen=True)
class Item:
    kind: Kind
    name: str
    path: Path
    size: int
    last_use: float
    remove: Callable[[], None] | conan_store.Entry
    """What is in Conan's store is removed together, as Conan is slow to start."""
    check: Callable[[], str | None] | None = None
    """Says what is damaged. None where there is nothing to check against."""
    expires: bool = True
    """False for what is tiny and decides something, such as a sysroot's choice of packages."""


def plain(kind: Kind, path: Path, *others: Path) -> Item:
    """A file or folder with the hidden files beside it, and `others` that go with it."""
    lock = lock_of(path)

    def remove() -> None:
        for each in (path, *others):
            (atomic.discard if each.is_dir() else atomic.remove)(each)
        for each in (path, *others):
            for hidden in (record_of(each), lock_of(each)):
                atomic.remove(hidden)

    size = disk_size([path, *others, record_of(path)])
    return Item(kind, path.name, path, size, max(_changed(path), _changed(lock)), remove)


def children(folder: Path) -> list[Path]:
    """Links are left out, and never entered: what they lead to is not the cache's."""
    if folder.is_symlink() or not folder.is_dir():
        return []
    with suppress(FileNotFoundError, PermissionError):
        return sorted(path for path in folder.iterdir() if not path.is_symlink())
    return []


def disk_size(paths: Iterable[Path], without: Path | None = None) -> int:
    """As du counts: in blocks, and a file with several names once."""
    blocks = {
        status.st_ino: status.st_blocks
        for path in paths
        for status in _statuses(str(path), str(without))
    }
    return sum(blocks.values()) * _BLOCK_BYTES


def _statuses(top: str, without: str) -> Iterator[os.stat_result]:
    waiting = [top]
    while waiting:
        with suppress(OSError):  # a build may be at work
            if (path := waiting.pop()) != without:
                yield (status := os.lstat(path))
                if stat.S_ISDIR(status.st_mode):
                    waiting += (entry.path for entry in os.scandir(path))


def _changed(path: Path) -> float:
    with suppress(OSError):
        return path.lstat().st_mtime
    return 0
