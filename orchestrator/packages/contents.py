"""The SHA-256 of the user's own files, which are read again only once they have changed."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping
from fnmatch import fnmatch
from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.host import changes
from orchestrator.host.changes import Memo
from orchestrator.host.digest import digest, file_sha256, long_digest

_LITTER = (".git", "__pycache__", ".DS_Store", "*~", ".*.swp")
_WORTH_REMEMBERING = 4 << 20


def of_file(file: Path, context: Context) -> str:
    return _unless_small([file], None, file.name, context, lambda: file_sha256(file))


def of_files(files: Mapping[str, Path], title: str, context: Context) -> str:
    """By names and contents alone, without what tools leave, so that all checkouts agree."""
    kept = {name: file for name, file in files.items() if file.is_file() and not _is_litter(name)}

    def read() -> str:
        return long_digest({name: file_sha256(file) for name, file in kept.items()})

    return _unless_small(kept.values(), list(kept), title, context, read)


def remembered(
    files: Iterable[Path], key: object, title: str, context: Context, read: Callable[[], str]
) -> str:
    """What `read` gives, which follows from those files and from `key`."""
    paths, cache = list(files), context.cache
    memo = Memo(cache.folder("digests", digest(key, paths)))
    with cache.locked(memo.file, title, context.progress):
        if (sha256 := memo.recall()) is None:
            before = changes.snapshot(paths, time.time_ns())
            with context.progress.step(f"Reading {title}"):
                memo.keep(sha256 := read(), before)
        return str(sha256)


def _unless_small(
    files: Collection[Path], key: object, title: str, context: Context, read: Callable[[], str]
) -> str:
    is_small = sum(file.stat().st_size for file in files) < _WORTH_REMEMBERING
    return read() if is_small else remembered(files, key, title, context, read)


def _is_litter(name: str) -> bool:
    return any(fnmatch(part, pattern) for part in name.split("/") for pattern in _LITTER)
