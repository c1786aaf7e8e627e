"""A folder of symbolic links that follows a source tree."""

import os
from collections.abc import Collection
from pathlib import Path

_NOT_SOURCES = (".git", ".venv", "__pycache__", ".sconsign.dblite", ".sconf_temp", "config.log")


def mirror(source: Path, copy: Path, excluded: Collection[Path]) -> None:
    """Link every file of `source` into `copy`. What a build wrote in `copy` stays."""
    copy.mkdir(parents=True, exist_ok=True)
    for entry in copy.iterdir():
        if entry.is_symlink() and entry.readlink().parent == source and not entry.exists():
            entry.unlink()
        elif entry.is_dir() and not entry.is_symlink() and not (source / entry.name).exists():
            mirror(source / entry.name, entry, excluded)
    for entry in source.iterdir() if source.is_dir() else ():
        link = copy / entry.name
        if entry.name in _NOT_SOURCES or entry in excluded:
            continue
        if entry.is_dir() and not _loops(entry):
            mirror(entry, link, excluded)
        elif not os.path.lexists(link):
            link.symlink_to(entry)


def _loops(folder: Path) -> bool:
    """Linked folders are mirrored too, so that no output lands in them, unless they lead back."""
    real = folder.resolve()
    return folder.is_symlink() and any(up.resolve().is_relative_to(real) for up in folder.parents)
