"""A Python application runs here in a copy of its stage, as it does on a board.

So it finds no file of the project that the stage lacks, and leaves the stage as it is.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from orchestrator.audit import wording
from orchestrator.binary.elf.reader import is_elf
from orchestrator.build.pipeline import Outcome
from orchestrator.config.context import Context
from orchestrator.host import atomic
from orchestrator.host.tree import files_under
from orchestrator.run.python import PYTHON, hook_files
from orchestrator.run.remote.folder import STAGE

_OUTPUT, _ABOVE = "run-output", "above-the-stage"
_LINKED_FROM_BYTES = 16 << 20


@dataclass
class StageCopy:
    folder: Path
    named: set[Path] = field(default_factory=set)
    """Places that an argument names, and that the user's working folder does not have yet."""
    linked: set[Path] = field(default_factory=set)
    """Those that it has, and that an argument names with a plain word."""

    def argument(self, word: str) -> str:
        """A path from the user's working folder leads to that file here too. A plain word stays as
        it is, as it may be a subcommand or a choice as well."""
        option, equals, value = word.partition("=")
        if equals and not os.path.lexists(word):
            return option + equals + self.argument(value)
        place = Path(os.path.normpath(word))
        if not word or place.is_absolute():
            return word
        is_there = os.path.exists(place)  # noqa: PTH110 - never raises
        if place.parts[:1] == ("..",):
            return os.path.abspath(word) + "/" * word.endswith("/")  # noqa: PTH100
        if not is_there:
            self.named.add(place)
            if os.path.isdir(place.parent):  # noqa: PTH112
                with suppress(OSError):
                    (self.folder / place.parent).mkdir(parents=True, exist_ok=True)
            return word
        if not word.replace("-", "_").isidentifier():
            return f"{place.absolute()}{'/' * word.endswith('/')}"
        # Through a link, Python would import modules that the stage lacks.
        if not os.path.lexists(link := self.folder / place) and not any(place.glob("**/*.py")):
            link.symlink_to(place.absolute())
            self.linked.add(place)
        return word


@contextmanager
def made(
    outcome: Outcome,
    stand_in: str | None,
    brought: Mapping[PurePosixPath, Path],
    context: Context,
) -> Iterator[StageCopy]:
    """`stand_in` takes the place of bin/python. What the program writes is kept at the end."""
    with tempfile.TemporaryDirectory(dir=context.cache.folder(), prefix=".install-") as scratch:
        root = Path(scratch).resolve()
        copy = StageCopy(root / STAGE)
        _copy(outcome.folder, copy.folder, outcome.folder / packages_folder(outcome))
        if stand_in:
            atomic.write(copy.folder / PYTHON, stand_in, executable=True)
        for place, source in (hook_files() | {STAGE / at: f for at, f in brought.items()}).items():
            (root / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, root / place)
        laid = {path: _state(path) for path in files_under(root)}
        try:
            yield copy
        finally:
            files = (path for path in files_under(root) if not path.is_symlink())
            _keep([f for f in files if laid.get(f) != _state(f)], copy, outcome, context)


def packages_folder(outcome: Outcome) -> PurePosixPath:
    """In the stage. It has too many files to copy for every run."""
    assert outcome.application
    return outcome.application.python.site_packages.parent


def _copy(source: Path, copy: Path, packages: Path) -> None:
    """A program finds its way by its real path, so none is a link."""
    if source.is_symlink():
        copy.symlink_to(source.readlink())
    elif source == packages or (source.stat().st_size >= _LINKED_FROM_BYTES and not is_elf(source)):
        copy.symlink_to(source.resolve())
    elif source.is_dir():
        copy.mkdir()
        for entry in source.iterdir():
            _copy(entry, copy / entry.name, packages)
    else:
        shutil.copy2(source, copy)


def _state(path: Path) -> tuple[int, ...]:
    status = path.lstat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _keep(written: Sequence[Path], copy: StageCopy, outcome: Outcome, context: Context) -> None:
    """Where the user asked for a file, or else in the cell's folder."""
    output, others = outcome.plan.folder / _OUTPUT, []
    for file in written:
        place = Path(os.path.relpath(file, copy.folder).replace("../", f"{_ABOVE}/", 1))
        is_asked_for = not (
            copy.named.isdisjoint((place, *place.parents)) or os.path.lexists(place)
        )
        if not (is_asked_for or place in copy.linked):
            others.append(str(place))
            atomic.remove(place := output / place)
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, place)
    if others:
        shown = os.path.relpath(output)
        context.progress.note(f"What it wrote is in {shown}: {wording.listed(others)}")
