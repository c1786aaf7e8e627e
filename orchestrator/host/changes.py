"""The one answer to "has this changed?".

Whoever wants to skip work declares what the result follows from: values, as a key, and files, as
a snapshot. A `Memo` keeps the result with both. A build with nothing to do loads little else, so
this module keeps to the standard library.
"""

import os
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.host import records
from orchestrator.host.tree import BUILD_FOLDER_MARK

AnyPath = str | os.PathLike[str]
Snapshot = dict[str, str]
"""The signature of each path."""

_ABSENT = "absent"
_SECOND = 10**9
_FINE_TICK, _COARSE_TICK = _SECOND // 50, 2 * _SECOND


@dataclass(frozen=True)
class Memo:
    """A result that is kept in a file. One that is lost or damaged only costs time."""

    file: Path
    key: str = ""
    """A digest of the values that the result follows from."""

    def keep(self, value: object, files: Mapping[str, str] | None = None) -> None:
        """`value` is anything that JSON holds. Inputs among `files` must have been taken before
        they were read, or with `since`."""
        records.write(self.file, {"key": self.key, "files": files or {}, "value": value})

    def recall(self) -> Any:
        """The result, unless the key or one of its files has changed."""
        value, files = self.last()
        return None if any(changed(files)) else value

    def last(self) -> tuple[Any, Snapshot]:
        """What was kept under this key, for a caller that redoes only what has changed."""
        record = records.read(self.file)
        return (record["value"], record["files"]) if record.get("key") == self.key else (None, {})

    def forget(self) -> None:
        self.file.unlink(missing_ok=True)


def signature(path: AnyPath, since: int | None = None) -> str:
    """Differs after any change. It holds the ctime, as `cp -p` and `touch` can restore the mtime.
    A folder's stands for the names in it.

    `since` is when the work began to read. If the file was written later, or so shortly before
    that a further change might leave its times as they are, nothing equals its signature."""
    link = ""
    try:
        status = os.lstat(path)  # pathlib would treble the time
        if stat.S_ISLNK(status.st_mode):
            link = f"{os.readlink(path)} -> "  # noqa: PTH115
            status = os.stat(path)  # noqa: PTH116
        tick = _FINE_TICK if status.st_ctime_ns % _SECOND else _COARSE_TICK
        if since is not None and status.st_ctime_ns + tick > since:
            return f"unsettled {time.time_ns()}"
        if stat.S_ISDIR(status.st_mode):
            return f"{link}/{'/'.join(_names(path))}"
    except (OSError, ValueError):
        return link + _ABSENT
    return f"{link}{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def snapshot(paths: Iterable[AnyPath], since: int | None = None) -> Snapshot:
    return {os.fspath(path): signature(path, since) for path in paths}


def under(folder: AnyPath) -> Snapshot:
    """For files that nobody is editing, so that only a coarse clock leaves them unsettled."""
    return snapshot(tree(folder), time.time_ns() + _FINE_TICK)


def changed(before: Mapping[str, str]) -> Iterator[str]:
    return (path for path, was in before.items() if signature(path) != was)


def tree(path: AnyPath) -> Iterator[str]:
    """A path and all that lies under it. No link within is followed."""
    yield os.fspath(path)
    with suppress(OSError), os.scandir(path) as entries:
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield entry.path
            elif entry.name != "__pycache__":
                yield from tree(entry.path)


def source_tree(path: AnyPath, above: tuple[str, ...] = ()) -> Iterator[str]:
    """The same as `host.tree.walk` reads it: through links, and without git's folder or ours."""
    real = os.path.join(os.path.realpath(path), "")  # noqa: PTH118
    if os.path.exists(real + BUILD_FOLDER_MARK):  # noqa: PTH110
        return
    yield os.fspath(path)
    if not any(each.startswith(real) for each in above):
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                if not os.path.isdir(entry.path):  # noqa: PTH112 - false, not an error, for a loop
                    yield entry.path
                elif entry.name not in (".git", "__pycache__"):
                    yield from source_tree(entry.path, (*above, real))


def _names(folder: AnyPath) -> list[str]:
    """Less Python's bytecode, which comes into being by running."""
    return sorted(set(os.listdir(folder)) - {"__pycache__"})  # noqa: PTH208
