"""From the manifest's entries to what pip is asked for."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from orchestrator.config.application import PythonSettings, names_file
from orchestrator.config.values import MaybePath
from orchestrator.host import changes
from orchestrator.python import requirements
from orchestrator.python.requirements import Requirements

_USUAL_FOR_TESTS = ("pytest",)
_OF_INDEXES = ("index-url", "extra-index-url", "find-links", "trusted-host", "no-index")


def of_stage(settings: PythonSettings, project: Path) -> Requirements:
    return _requirements(settings.requires, project)


def of_tests(settings: PythonSettings, project: Path, *, has_tests: bool) -> Requirements:
    own = Requirements(_USUAL_FOR_TESTS if has_tests else ())
    if settings.test_requires is not None:
        own = _requirements(settings.test_requires, project)
    return from_same_indexes(own, settings, project)


def from_same_indexes(own: Requirements, settings: PythonSettings, project: Path) -> Requirements:
    """As the stage's packages, so that a private name is asked of no other index."""
    options = requirements.read(of_stage(settings, project)).options
    chosen = ((key, value and shlex.quote(value)) for key, value in options if key in _OF_INDEXES)
    return Requirements(
        (*(f"--{k} {value}" for k, value in chosen), *own.lines), own.files, project
    )


def sources(asked: Requirements) -> list[Path]:
    """The folders and archives of this machine that are named as packages."""
    named = (each.source for each in requirements.read(asked).wanted)
    return [each for each in named if isinstance(each, Path)]


def builds_folder(settings: PythonSettings, project: Path) -> bool:
    """Whether the project is itself one of its packages."""
    return project.resolve() in map(Path.resolve, sources(of_stage(settings, project)))


def files(asked: Requirements) -> Iterator[changes.AnyPath]:
    """All that it reads, but the code in a package's folder."""
    folders = sources(asked)
    for path in requirements.local_inputs(asked):
        yield path
        yield from sorted(path.iterdir()) if path.is_dir() and path not in folders else ()


def _requirements(entries: Sequence[MaybePath], project: Path) -> Requirements:
    """Each line is read alone first, so that a mistake names its place."""
    lines = [entry for entry in entries if not names_file(entry)]
    for entry in filter(names_file, entries):
        if not entry.path.is_file():
            raise entry.error(
                f"{entry.key}: there is no {entry.text()}", "give a path from the manifest's folder"
            )
    for entry in lines:
        with entry.place.locating():
            requirements.read(Requirements((entry.text(),), (), project))
    named = tuple(entry.path for entry in filter(names_file, entries))
    return Requirements(tuple(entry.text() for entry in lines), named, project)
