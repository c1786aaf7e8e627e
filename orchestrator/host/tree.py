"""The files under a folder."""

import os
from collections.abc import Container, Iterator
from pathlib import Path

BUILD_FOLDER_MARK = ".crossarm-build"


def walk(root: Path, passed_over: Container[Path] = ()) -> Iterator[Path]:
    """Relative paths, in order. Links to folders are followed, unless they lead back up; git's
    folder and crossarm's own build folders are passed over."""
    return _walk(root, Path(), (), passed_over)


def files_under(root: Path) -> list[Path]:
    """Whole paths, in order. No link is followed, and nothing is passed over."""
    return [path for path in sorted(root.rglob("*")) if path.is_symlink() or path.is_file()]


def leaves_under(root: Path) -> list[Path]:
    """The same, with each empty folder."""
    return [
        path
        for path in sorted(root.rglob("*"))
        if path.is_symlink() or path.is_file() or (path.is_dir() and not any(path.iterdir()))
    ]


def repository_of(folder: Path) -> Path:
    """The top of the git checkout that holds `folder`, or else `folder` itself."""
    above = (folder, *folder.parents[:-1])
    return next((each for each in above if os.path.lexists(each / ".git")), folder)


def _walk(
    root: Path, relative: Path, above: tuple[Path, ...], passed_over: Container[Path]
) -> Iterator[Path]:
    real = (root / relative).resolve()
    is_passed_over = real in passed_over or (real / BUILD_FOLDER_MARK).exists()
    if is_passed_over or any(up.is_relative_to(real) for up in above):
        return
    for entry in sorted(os.scandir(root / relative), key=lambda entry: entry.name):
        if not os.path.isdir(entry.path):  # noqa: PTH112 - false, not an error, for a loop
            yield relative / entry.name
        elif entry.name != ".git":
            yield from _walk(root, relative / entry.name, (*above, real), passed_over)
