"""Which files this process has read, and how they were when it first did.

Python reports every open and every listing to an audit hook, so no part of crossarm has to declare
its inputs. Only what is used without being opened or listed needs a call of `note`.
"""

import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from orchestrator.config.location import FILE_NAMES
from orchestrator.host.data import data_dir

AnyPath = str | os.PathLike[str]
Signatures = dict[str, str]

ABSENT = "absent"
UNSETTLED = "unsettled"
"""For a file so new that a further change might leave its times as they are. Nothing equals it."""

_SECOND = 10**9
_FINE_TICK, _COARSE_TICK = _SECOND // 50, 2 * _SECOND
_NOT_FILES = ("/proc/", "/sys/", "/dev/")

_seen: Signatures = {}
_scratch: list[str] = []


def signature(path: AnyPath, settled_by: int | None = None) -> str:
    """Differs after any change. It holds the ctime, as `cp -p` and `touch` can restore the mtime.

    A folder's stands for the names in it."""
    try:
        status = os.stat(path)  # noqa: PTH116 - pathlib would treble the time
        if stat.S_ISDIR(status.st_mode):
            return "/" + "/".join(_names(path))
    except (OSError, ValueError):
        return ABSENT
    tick = _FINE_TICK if status.st_ctime_ns % _SECOND else _COARSE_TICK
    if settled_by is not None and status.st_ctime_ns + tick > settled_by:
        return UNSETTLED
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def signatures(paths: Iterable[AnyPath], settled_by: int | None = None) -> Signatures:
    return {os.fspath(path): signature(path, settled_by) for path in paths}


def under(folder: AnyPath) -> Signatures:
    """For files that nobody is editing, so that only a coarse clock leaves them unsettled."""
    return signatures(tree(folder), time.time_ns() + _FINE_TICK)


@cache
def code() -> Signatures:
    """crossarm itself, and the names and versions of the packages installed beside it."""
    found = signatures(folder for folder in sys.path if folder.endswith("-packages"))
    data = (data_dir("recipes"), data_dir("templates"), data_dir("toolchains"))
    for folder in (Path(__file__).parents[1], *data):
        found |= under(folder)
    return found


def changed(before: Mapping[str, str]) -> Iterable[str]:
    return (path for path, was in before.items() if signature(path) != was)


def start() -> None:
    _seen.update(code())
    sys.addaudithook(_on_event)


def note(path: AnyPath) -> None:
    name = os.path.abspath(path)  # noqa: PTH100
    if is_started() and name not in _seen and not name.startswith((*_NOT_FILES, *_scratch)):
        _seen[name] = signature(name, time.time_ns())


def note_tree(root: AnyPath) -> None:
    if is_started():
        for path in tree(root, passed_over=".git"):
            note(path)


def is_started() -> bool:
    return bool(_seen)


def seen() -> Signatures:
    return _seen.copy()


def tree(path: AnyPath, passed_over: str = "__pycache__") -> Iterator[str]:
    yield os.fspath(path)
    with suppress(OSError), os.scandir(path) as entries:
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield entry.path
            elif entry.name != passed_over:
                yield from tree(entry.path, passed_over)


def _names(folder: AnyPath) -> list[str]:
    """Less the folders that come into being by running."""
    names = set(os.listdir(folder))  # noqa: PTH208
    return sorted(names - {"__pycache__", "" if names.isdisjoint(FILE_NAMES) else "build"})


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("tempfile.mkdtemp", "tempfile.mkstemp"):
        _scratch.append(os.fsdecode(arguments[0]))
    if event not in ("open", "os.listdir", "os.scandir") or isinstance(arguments[0], int):
        return
    # `code` stands for what is imported, without its bytecode and the folders searched for it.
    caller = sys._getframe(1).f_globals.get("__name__", "")
    if caller == __name__ or "importlib" in caller:
        return
    path = os.fsdecode(arguments[0] or ".")
    if event != "open":
        _note_listing(path)
    elif arguments[2] & os.O_ACCMODE == os.O_RDONLY:
        note(path)


def _note_listing(folder: str) -> None:
    """Whoever lists a folder may go by the sizes and times of its files."""
    note(folder)
    with suppress(OSError, ValueError):
        for name in _names(folder):
            note(f"{folder}/{name}")
