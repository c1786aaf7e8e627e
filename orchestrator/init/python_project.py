"""What the manifest of an existing Python project should say."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from orchestrator.build.testing import python_files
from orchestrator.host.text import decode

_FOR_TESTS = (
    *("requirements-test.txt", "requirements_test.txt", "test-requirements.txt"),
    "tests/requirements.txt",
)
_CHORES = ("setup.py", "conftest.py", "noxfile.py", "docs", "doc", "examples", "benchmarks")
_IS_STARTED = re.compile(r"""^if __name__ *== *["']__main__["']""", re.MULTILINE)


@dataclass(frozen=True)
class PythonProject:
    requires: Sequence[str]
    test_requires: Sequence[str]
    main: str | None
    modules: Sequence[str]
    """Its other scripts and packages, unless the project is built and installed."""


def found_in(folder: Path) -> PythonProject | None:
    settings = _pyproject(folder)
    lists = [name for name in ("pylock.toml", "requirements.txt") if (folder / name).is_file()][:1]
    is_package = "build-system" in settings or (folder / "setup.py").is_file()
    project = settings.get("project")
    if not (lists or is_package or (folder / "pyproject.toml").is_file()):
        return None
    modules = _modules(folder)
    main = _main(folder, [name for name in modules if name.endswith(".py")])
    for_tests = [name for name in _FOR_TESTS if (folder / name).is_file()]
    has_scripts = isinstance(project, dict) and "scripts" in project
    if has_scripts or (is_package and not (main and (lists or project))):
        return PythonProject([*lists, "."], for_tests, main, [])
    requires = lists or ["pyproject.toml"] * bool(project)
    return PythonProject(requires, for_tests, main, [name for name in modules if name != main])


def _pyproject(folder: Path) -> Mapping[str, object]:
    """What is wrong with it is the build's to say."""
    with suppress(OSError):
        try:
            return tomllib.loads(decode((folder / "pyproject.toml").read_bytes()))
        except tomllib.TOMLDecodeError:
            return {"project": True}
    return {}


def _modules(folder: Path) -> list[str]:
    files = python_files.find(folder)
    left_out = {*files.tests, *files.folders, *files.others, *map(Path, _CHORES)}
    return [
        path.name
        for path in sorted(folder.iterdir())
        if Path(path.name) not in left_out and not path.name.startswith(".")
        if (any(path.rglob("*.py")) if path.is_dir() else path.suffix == ".py" and path.is_file())
    ]


def _main(folder: Path, scripts: Sequence[str]) -> str | None:
    usual = ("main.py", "app.py", f"{folder.resolve().name.replace('-', '_')}.py", "run.py")
    started = [name for name in scripts if _IS_STARTED.search(decode((folder / name).read_bytes()))]
    only = started[0] if len(started) == 1 else None
    return next((name for name in usual if name in scripts), only)
