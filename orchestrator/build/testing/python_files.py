"""A project's own files for pytest: its tests, their folders, and its configuration."""

import configparser
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from orchestrator.host.text import decode
from orchestrator.host.tree import BUILD_FOLDER_MARK

OTHERS = ("build", "third_party", "thirdparty", "external", "vendor", "node_modules")

# In pytest's order of preference, each with the tables in which it looks.
_CONFIGURATION = {
    "pytest.toml": ("pytest",),
    ".pytest.toml": ("pytest",),
    "pytest.ini": ("pytest",),
    ".pytest.ini": ("pytest",),
    "pyproject.toml": ("tool.pytest.ini_options", "tool.pytest"),
    "tox.ini": ("pytest",),
    "setup.cfg": ("tool:pytest",),
}
_CONFTEST = "conftest.py"
_USUAL_NAMES = ("test_*.py", "*_test.py")
_TEST_FOLDER = re.compile(r"(?i)(.*[-_]|unit)?tests?([-_].*|ing|data)?")
_NOT_OURS = (*OTHERS, "dist", "venv", "site-packages", "subprojects", "_deps", "__pycache__")
_MARKS_OF_OTHERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", BUILD_FOLDER_MARK, ".git")
_MARKS_OF_A_PACKAGE = ("pyproject.toml", "setup.py")


@dataclass(frozen=True)
class PythonFiles:
    """All from the project's folder."""

    tests: tuple[Path, ...]
    configuration: tuple[Path, ...]
    """With each conftest.py."""
    folders: tuple[Path, ...]
    """Those that hold only what tests need."""
    others: tuple[Path, ...]
    """Folders of virtual environments and dependencies."""


def find(project: Path) -> PythonFiles:
    settings = _settings(project)
    names = _words(settings.get("python_files")) or _USUAL_NAMES
    named = [at for word in _words(settings.get("testpaths")) for at in _matches(project, word)]
    tests, folders, others = list[Path](), list[Path](), list[Path]()
    configuration = [Path(name) for name in _CONFIGURATION if (project / name).is_file()]
    for top, inner, files in os.walk(project):
        at = Path(top).relative_to(project)
        modules = {name for name in files if name.endswith(".py")}
        own = {name for name in modules if any(fnmatchcase(name, each) for each in names)}
        is_for_tests = _TEST_FOLDER.fullmatch(at.name) or (own and modules <= {*own, _CONFTEST})
        if at.parts and is_for_tests and not any(map(at.is_relative_to, folders)):
            folders.append(at)
        foreign = [name for name in inner if _is_others(project, at / name, named)]
        others += (at / name for name in foreign)
        inner[:] = sorted(set(inner) - set(foreign))
        configuration += (at / name for name in modules & {_CONFTEST})
        tests += (at / name for name in sorted(own))
    return PythonFiles(tuple(tests), tuple(configuration), tuple(folders), tuple(others))


def _is_others(project: Path, place: Path, named: Sequence[Path]) -> bool:
    if any(each.is_relative_to(place) for each in named):
        return False
    marks = (
        *_MARKS_OF_OTHERS,
        *(() if _TEST_FOLDER.fullmatch(place.name) else _MARKS_OF_A_PACKAGE),
    )
    is_marked = any(os.path.lexists(project / place / mark) for mark in marks)
    return is_marked or place.name in _NOT_OURS or place.name.startswith(".")


def _matches(project: Path, word: str) -> Iterator[Path]:
    with suppress(ValueError, NotImplementedError, IndexError):  # it names no path in the project
        yield from (path.relative_to(project) for path in project.glob(word))


def _words(value: object) -> tuple[str, ...]:
    return tuple(map(str, value)) if isinstance(value, list) else tuple(str(value or "").split())


def _settings(project: Path) -> Mapping[str, object]:
    """What is wrong with a file is pytest's to say."""
    for name, titles in _CONFIGURATION.items():
        with suppress(OSError, tomllib.TOMLDecodeError, configparser.Error):
            text = decode((project / name).read_bytes())
            for title in titles:
                if (table := _table(text, title, is_toml=name.endswith(".toml"))) is not None:
                    return table
    return {}


def _table(text: str, title: str, *, is_toml: bool) -> Mapping[str, object] | None:
    if not is_toml:
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
        return parser[title] if parser.has_section(title) else None
    table: object = tomllib.loads(text)
    for key in title.split("."):
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else None
