"""The manifest's `python`."""

import re
from collections.abc import Mapping
from typing import Annotated

from msgspec import structs

from orchestrator.config.declaration import Section, if_null, parsed
from orchestrator.config.python import choose, read_version
from orchestrator.config.selectors import PerTarget
from orchestrator.config.values import MaybePath, ProjectPath, Text
from orchestrator.contract.python import Python
from orchestrator.contract.target import Target
from orchestrator.contract.version import Version

_FILE = re.compile(r"[^-@;<>=][^@;<>=]*\.(txt|in|toml)", re.IGNORECASE)


def names_file(entry: Text) -> bool:
    """Whether an entry of `requires` is a file of requirements, and not one itself."""
    return bool(_FILE.fullmatch(entry.text()))


def _rejoined(entries: tuple[MaybePath, ...]) -> tuple[MaybePath, ...]:
    """Between brackets, YAML cuts `numpy>=1.26,<2` at the comma."""
    whole: list[MaybePath] = []
    for entry in entries:
        if whole and re.match(r"[<>]|[=!~]=", entry.text()):
            whole[-1] = structs.replace(whole[-1], value=f"{whole[-1].text()},{entry.text()}")
        else:
            whole.append(entry)
    return tuple(whole)


_Requires = Annotated[tuple[MaybePath, ...], parsed(_rejoined, tuple[MaybePath, ...])]
_Value = Annotated[str, if_null("", or_empty=True)]


class PythonSettings(Section, frozen=True):
    requires: _Requires = ()
    """The packages to stage. An entry is a requirement as pip takes it, a folder or a wheel, or a
    file: `requirements.txt`, `pyproject.toml` or `pylock.toml`."""
    main: ProjectPath | None = None
    """The application's script. It is staged, and `bin/NAME` starts it."""
    version: PerTarget[Annotated[Version, parsed(read_version)]] | None = None
    """The board's Python. Default: the one that its system ships."""
    test_requires: _Requires | None = None
    """What the tests need besides. It is not staged. Default: `pytest`, if there are tests."""
    variables: Mapping[str, _Value] = {}
    """Environment variables for the packages that are built, such as `CMAKE_ARGS`."""
    config_settings: Mapping[str, _Value] = {}
    """Settings for their build backends, as pip's `--config-settings` takes them."""

    def for_target(self, target: Target) -> Python:
        with self.place.locating():
            return choose(target, self.version.get(target) if self.version else None)
