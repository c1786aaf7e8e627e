"""Keeping what tests make in the build tree out of the next build, and so out of the stage."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from orchestrator.build.workspace import Workspace
from orchestrator.host import atomic, changes, credentials

_TOOLS_OWN = (
    *(".ninja_log", ".ninja_deps", "meson-logs", "meson.lock", "Testing"),
    *(".sconsign.dblite", ".sconf_temp", "config.log", ".deps", "__pycache__"),
)


class Outputs:
    def __init__(self, workspace: Workspace) -> None:
        self.output = workspace.plan.folder / "test-output"
        self._mark = workspace.unfinished_mark
        self._trees = [workspace.folder, *([workspace.source] if workspace.copy else [])]
        self._before = {path: _signature(path) for tree in self._trees for path in _entries(tree)}
        atomic.remove(self.output)
        self.expect()

    def expect(self) -> None:
        """If this process is killed from now on, the next build starts afresh."""
        self._mark.touch()

    def set_aside(self) -> None:
        for tree in self._trees:
            for path in _entries(tree):
                if path not in self._before:
                    _move(path, self.output / path.relative_to(tree))

    def close(self) -> None:
        """If a test changed a file of the build, the next one starts afresh."""
        self.set_aside()
        for log in self.output.rglob("*.log"):
            credentials.scrub(log)
        if all(_signature(path) == state for path, state in self._before.items()):
            self._mark.unlink(missing_ok=True)


def _entries(folder: Path) -> Iterator[Path]:
    """A folder that is moved as it is yielded is not entered."""
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.name not in _TOOLS_OWN:
            yield path
            if not path.is_symlink():
                yield from _entries(path)


def _signature(path: Path) -> str:
    """A tool may add files of its own to a folder."""
    return "/" if path.is_dir() and not path.is_symlink() else changes.signature(path)


def _move(path: Path, destination: Path) -> None:
    atomic.remove(destination)
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(path, destination)
