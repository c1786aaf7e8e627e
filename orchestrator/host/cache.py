"""Locks and all-or-nothing folders: what lets processes share the cache."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from orchestrator.host import atomic, contents
from orchestrator.host.errors import WorkError
from orchestrator.host.locks import Lock
from orchestrator.host.progress import Progress
from orchestrator.host.settings import Settings

PREINSTALLED = "CROSSARM_PREINSTALLED"

_LAYOUT = "v1"
_COMPLETE = ".crossarm-complete"
_IN_USE = ".crossarm-in-use"
_PATIENCE_SECONDS = 0.5

# File locks belong to the process, so these do too.
_in_use: dict[Path, Lock] = {}
_entering = threading.Lock()
_found_sound: set[Path] = set()


@dataclass(frozen=True)
class Cache:
    settings: Settings

    @property
    def home(self) -> Path:
        return self.settings.home

    @property
    def preinstalled(self) -> Path | None:
        """A build image's tools lie in a read-only cache of their own, so that the real one can be
        kept between containers."""
        return Path(chosen) if (chosen := self.settings.variables.get(PREINSTALLED)) else None

    def preinstalled_copy(self, folder: Path) -> Path | None:
        copy = self.preinstalled and self.preinstalled / folder.relative_to(self.home)
        return copy if copy and is_filled(copy) else None

    def folder(self, *parts: str) -> Path:
        """A path in the cache. The layout's version is part of it. From the first call until
        this process ends, nothing is pruned."""
        root = self.home / _LAYOUT
        if root not in _in_use:
            _enter(root)
        return root.joinpath(*parts)

    @contextmanager
    def alone(self, progress: Progress, *, wait: bool = True) -> Iterator[None]:
        """While no other crossarm uses the cache, so that anything in it may be removed."""
        root = self.folder()
        if not root.exists():
            yield
            return
        if (lock := _in_use.get(root)) is None:
            raise WorkError(f"cannot lock {root}", "check that you may write there")
        try:
            if not lock.take(seconds=_PATIENCE_SECONDS):
                if not wait:
                    raise WorkError(
                        "another crossarm is using the cache, so nothing was removed",
                        "try again when it has ended, or leave out --no-wait",
                    )
                with progress.step("Waiting until no other crossarm uses the cache"):
                    lock.take()
            yield
        finally:
            lock.take(shared=True, seconds=0)

    @contextmanager
    def locked(self, path: Path, what: str, progress: Progress) -> Iterator[None]:
        """Hold `path` against other threads and crossarm processes. A killed process's lock is
        free once its children have been stopped."""
        path.parent.mkdir(parents=True, exist_ok=True)
        if not _in_use:
            self.folder()  # which may have come to exist just now
        with closing(Lock(lock_of(path))) as lock:
            if not lock.take(seconds=_PATIENCE_SECONDS):
                with progress.step(f"Waiting for another crossarm to finish with {what}"):
                    lock.take()
            yield

    def filled(
        self, path: Path, what: str, progress: Progress, fill: Callable[[Path], None]
    ) -> Path:
        """A folder that `fill` has completed, and that nothing changes afterwards. What an
        interrupted fill left is discarded, and a damaged folder is filled again."""
        if is_filled(path) and path in _found_sound:
            return path
        if not is_filled(path) or damage(path):
            with self.locked(path, what, progress):
                if wrong := is_filled(path) and damage(path):
                    progress.warning(f"{path} is damaged ({wrong}), so it is made again")
                if wrong or not is_filled(path):
                    _fill(path, fill)
        note_use(path)
        _found_sound.add(path)
        return path


def _enter(root: Path) -> None:
    with _entering, suppress(OSError):  # a cache that is absent or read-only has nothing to lose
        if root not in _in_use:
            lock = Lock(root / _IN_USE)
            lock.take(shared=True)
            while _in_use:
                _in_use.popitem()[1].close()
            _in_use[root] = lock


def lock_of(path: Path) -> Path:
    """Its time is when `path` was last used."""
    return path.with_name(f".{path.name}.lock")


def record_of(path: Path) -> Path:
    """What a filled folder held. A folder that is linked in from another cache has none."""
    return path.with_name(f".{path.name}.contents")


def note_use(path: Path) -> None:
    with suppress(OSError):
        os.utime(lock_of(path))


def is_filled(path: Path) -> bool:
    return (path / _COMPLETE).exists()


def damage(path: Path, *, thorough: bool = False) -> str | None:
    """What is wrong with a filled folder. Unless `thorough`, sizes and times are trusted."""
    with suppress(FileNotFoundError):
        return contents.recorded_damage(path, record_of(path), thorough=thorough)
    return None


def _fill(path: Path, fill: Callable[[Path], None]) -> None:
    """In place, as compilers remember where they were installed. The mark comes last."""
    empty_folder(path)
    try:
        fill(path)
        contents.write_record(path, record_of(path))
        (path / _COMPLETE).touch()
    except Exception:
        with suppress(OSError):
            atomic.remove(path)  # the disk may be full
        raise


def empty_folder(path: Path) -> Path:
    if is_filled(path) and not path.is_symlink():
        (path / _COMPLETE).unlink()
    atomic.remove(path)
    path.mkdir(parents=True)
    return path
