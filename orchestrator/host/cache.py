"""Locks, digests and all-or-nothing folders: what lets processes share the cache."""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from orchestrator.host import settings
from orchestrator.host.progress import Progress

_LAYOUT = "v1"
_COMPLETE = ".crossarm-complete"


def folder(*parts: str) -> Path:
    """A path in the cache. The layout's version is part of it."""
    return settings.home().joinpath(_LAYOUT, *parts)


@contextmanager
def locked(path: Path, what: str, progress: Progress) -> Iterator[None]:
    """Hold `path` against other crossarm processes. The kernel frees a dead process's lock."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(timeout=0.5)
    except filelock.Timeout:
        with progress.step(f"Waiting for another crossarm to finish with {what}"):
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def is_filled(path: Path) -> bool:
    return (path / _COMPLETE).exists()


def filled(path: Path, what: str, progress: Progress, fill: Callable[[Path], None]) -> Path:
    """A folder that `fill` has completed once. What an interrupted fill left is discarded."""
    if not is_filled(path):
        with locked(path, what, progress):
            if not is_filled(path):
                empty(path)
                fill(path)
                (path / _COMPLETE).touch()
    return path


def empty(path: Path) -> Path:
    if path.exists():
        shutil.rmtree(path)
    path.mkdir(parents=True)
    return path


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
