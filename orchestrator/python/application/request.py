"""From the manifest's entries to what pip is asked for."""

from collections.abc import Sequence
from pathlib import Path

from orchestrator.config.application import PythonSettings, names_file
from orchestrator.config.values import MaybePath
from orchestrator.python.resolution import Requirements

_USUAL_FOR_TESTS = ("pytest",)


def of_stage(settings: PythonSettings, project: Path) -> Requirements:
    return _requirements(settings.requires, project)


def of_tests(settings: PythonSettings, project: Path) -> Requirements:
    if settings.test_requires is None:
        return Requirements(_USUAL_FOR_TESTS, (), project)
    return _requirements(settings.test_requires, project)


def builds_folder(settings: PythonSettings, project: Path) -> bool:
    """Whether the project is itself one of its packages."""
    return any(each.path.resolve() == project.resolve() for each in settings.requires)


def _requirements(entries: Sequence[MaybePath], project: Path) -> Requirements:
    for entry in filter(names_file, entries):
        if not entry.path.is_file():
            raise entry.error(
                f"{entry.key}: there is no {entry.text()}", "give a path from the manifest's folder"
            )
    lines = tuple(entry.text() for entry in entries if not names_file(entry))
    return Requirements(lines, tuple(entry.path for entry in filter(names_file, entries)), project)
