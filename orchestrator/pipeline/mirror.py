"""A copy of a source tree that follows it, for a build system that writes beside its sources."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

from orchestrator.host.tree import walk

_RECORD = ".crossarm-mirror.json"
_NOT_SOURCES = (".sconsign.dblite", ".sconf_temp", "config.log", "__pycache__", ".venv")
_LINKED_FROM_BYTES = 16 << 20  # models and SDKs, which no build script rewrites

Signature = list[int]


def mirror(source: Path, copy: Path) -> None:
    """What a build wrote in `copy` stays, unless a source has taken its place."""
    files = (name for name in walk(source) if not set(name.parts) & set(_NOT_SOURCES))
    now = {str(name): found for name in files if (found := _signature(source / name))}
    before: dict[str, Signature] = {}
    with suppress(OSError, ValueError):
        before = json.loads((copy / _RECORD).read_text())
    changed = [name for name in now | before if now.get(name) != before.get(name)]
    if any(_signature(copy / name) not in (None, before.get(name)) for name in changed):
        # SCons would go on believing that it made the file.
        _clear(copy)
        changed = list(now)
    for name in {*changed, *(name for name in now if not os.path.lexists(copy / name))}:
        (copy / name).unlink(missing_ok=True)
        if name in now:
            _bring(source / name, copy / name)
    (copy / _RECORD).write_text(json.dumps(now))


def _signature(path: Path) -> Signature | None:
    if not path.is_file():
        return None
    status = path.stat()
    return [status.st_size, status.st_mtime_ns] if not _is_large(path) else [_LINKED_FROM_BYTES]


def _is_large(path: Path) -> bool:
    return path.stat().st_size >= _LINKED_FROM_BYTES


def _bring(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if _is_large(source):
        destination.symlink_to(source)
    else:
        shutil.copy2(source, destination)


def _clear(folder: Path) -> None:
    for entry in folder.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()
