"""A wheel or an installed package, as its .dist-info folder describes it."""

import csv
import email.parser
import io
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from functools import cache, cached_property
from pathlib import Path

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import Tag, parse_tag
from packaging.utils import (
    InvalidWheelFilename,
    NormalizedName,
    canonicalize_name,
    parse_wheel_filename,
)
from packaging.version import InvalidVersion
from packaging.version import Version as Release

from orchestrator.binary.contents import first_bytes
from orchestrator.contract.python import Python
from orchestrator.contract.target import Target
from orchestrator.contract.version import Version

EVERY_SERIES = tuple(Version((3, minor)) for minor in range(6, 25))
"""What a system's Python may be, where it is not known."""
_LARGEST = 1 << 26
_LAST_PATCH = 99


@dataclass(frozen=True)
class WheelName:
    project: NormalizedName
    release: Release
    tags: frozenset[Tag]


@dataclass(frozen=True, eq=False)
class Distribution:
    name: str
    """As its metadata spells it."""
    version: str
    info: str
    """Its .dist-info folder, as reports show it."""
    wheel: Path | None
    """The file that was named. None for one that is installed."""
    files: Mapping[str, str] = field(repr=False)
    """Where each file lies, seen from site-packages, and a checksum if there is one."""
    stated_tags: frozenset[Tag]
    """Those in its WHEEL file."""
    requires_python: SpecifierSet
    requires_dist: tuple[Requirement, ...]

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def title(self) -> str:
        return self.wheel.name if self.wheel else str(self)

    @cached_property
    def key(self) -> NormalizedName:
        return canonicalize_name(self.name)

    @cached_property
    def release(self) -> Release | None:
        with suppress(InvalidVersion):
            return Release(self.version)
        return None

    @cached_property
    def wheel_name(self) -> WheelName | None:
        """None unless it is a wheel with a valid file name."""
        with suppress(InvalidWheelFilename):
            project, release, _, tags = parse_wheel_filename(self.title)
            return WheelName(project, release, tags)
        return None

    @property
    def tags(self) -> frozenset[Tag]:
        """pip goes by the file name."""
        return self.wheel_name.tags if self.wheel_name else self.stated_tags

    def rank(self, python: Python) -> int | None:
        """Of its best tag among those that pip takes; the lowest is preferred."""
        tags = self.tags
        return next((n for n, tag in enumerate(python.tags) if tag in tags or not tags), None)

    def admits(self, python: Python) -> bool:
        """By Requires-Python. A patch level that is not known is given the benefit of the doubt."""
        patches = python.version[2:] or (0, _LAST_PATCH)
        return any(self.requires_python.contains(f"{python.series}.{each}") for each in patches)

    def fits(self, python: Python) -> bool:
        return self.admits(python) and self.rank(python) is not None

    def series_on(self, target: Target) -> list[Version]:
        """The Pythons whose pip would take it on that system."""
        return [series for series in EVERY_SERIES if self.fits(_python(target, series))]

    def requirements(self, python: Python | None) -> list[Requirement]:
        """Those that surely hold for this Python, without any extra."""
        return [each for each in self.requires_dist if _holds(each, python)]


def read_distribution(
    folder: Path, info: str, wheel: Path | None = None, files: Mapping[str, str] | None = None
) -> Distribution:
    """What cannot be parsed is left out: the binaries are judged all the same."""
    metadata = _headers(folder / "METADATA")
    name, _, version = folder.stem.partition("-")
    tags: set[Tag] = set()
    requirements, pythons = [], SpecifierSet()
    for text in _headers(folder / "WHEEL").get_all("Tag", ()):
        with suppress(ValueError):
            tags |= parse_tag(text.strip())
    for text in metadata.get_all("Requires-Dist", ()):
        with suppress(InvalidRequirement):
            requirements.append(Requirement(" ".join(text.split())))
    with suppress(InvalidSpecifier):
        pythons = SpecifierSet(metadata.get("Requires-Python", ""))
    return Distribution(
        name=metadata.get("Name", name).strip(),
        version=metadata.get("Version", version).strip(),
        info=info,
        wheel=wheel,
        files=dict(_recorded(folder)) if files is None else files,
        stated_tags=frozenset(tags),
        requires_python=pythons,
        requires_dist=tuple(requirements),
    )


@cache
def _python(target: Target, series: Version) -> Python:
    """Each works its hundreds of tags out once."""
    return Python(target, series)


def _text(file: Path) -> str:
    return first_bytes(file, _LARGEST).decode("utf-8-sig", errors="replace")


def _headers(file: Path) -> Message:
    return email.parser.HeaderParser().parsestr(_text(file))


def _recorded(folder: Path) -> Iterator[tuple[str, str]]:
    yield from ((f"{folder.name}/{name}", "") for name in ("METADATA", "RECORD", "WHEEL"))
    with suppress(csv.Error):
        for row in filter(None, csv.reader(io.StringIO(_text(folder / "RECORD")))):
            yield os.path.normpath(row[0]), "".join(row[1:2])


def _holds(requirement: Requirement, python: Python | None) -> bool:
    if requirement.marker is None or python is None:
        return requirement.marker is None
    with suppress(UndefinedComparison, UndefinedEnvironmentName, InvalidVersion):
        return requirement.marker.evaluate(python.markers | {"extra": ""})
    return False
