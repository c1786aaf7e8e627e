"""The SHA-256 of the user's own files, which are read again only once they have changed."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.host import atomic
from orchestrator.host.cache import file_sha256
from orchestrator.host.digest import digest, long_digest

_LITTER = (".git", "__pycache__", ".DS_Store", "*~", ".*.swp")
_WORTH_REMEMBERING = 4 << 20


def of_file(file: Path, context: Context) -> str:
    return _remembered([file], None, file.name, context, lambda: file_sha256(file))


def of_files(files: Mapping[str, Path], title: str, context: Context) -> str:
    """By names and contents alone, without what tools leave, so that all checkouts agree."""
    kept = {name: file for name, file in files.items() if file.is_file() and not _is_litter(name)}

    def read() -> str:
        return long_digest({name: file_sha256(file) for name, file in kept.items()})

    return _remembered(kept.values(), list(kept), title, context, read)


def recorded(record: Path) -> str | None:
    """The SHA-256 that a file in the cache holds, unless it is absent or damaged."""
    with suppress(OSError, ValueError):
        if re.fullmatch("[0-9a-f]{64}", text := record.read_text()):
            return text
    return None


def _is_litter(name: str) -> bool:
    return any(fnmatch(part, pattern) for part in name.split("/") for pattern in _LITTER)


def _remembered(
    files: Iterable[Path], key: object, title: str, context: Context, read: Callable[[], str]
) -> str:
    stats = {file: file.stat() for file in files}
    if sum(each.st_size for each in stats.values()) < _WORTH_REMEMBERING:
        return read()
    state = [(file, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for file, s in stats.items()]
    record = context.cache.folder("digests", digest(key, state))
    with context.cache.locked(record, title, context.progress):
        if (sha256 := recorded(record)) is None:
            with context.progress.step(f"Reading {title}"):
                atomic.write(record, sha256 := read())
        return sha256
