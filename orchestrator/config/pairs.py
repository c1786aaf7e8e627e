"""What one recipe needs of another, and which of their versions belong together."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from orchestrator.config.document import Node

KEYS = ("when", "tool", "options", "same_version", "tested", "pairs")
_RANGE = re.compile(r"(?P<first>\d[\d.]*) *(?:(?P<open>on)|to +(?P<last>\d[\d.]*))?")

_NUMBERS = r"\d{1,9}(\.\d{1,9})*"
_COMMIT = re.compile(r"(?=.*[a-f])[0-9a-f]{7,40}")


class Fit(Enum):
    TESTED = auto()
    UNTESTED = auto()
    WRONG = auto()


@dataclass(frozen=True)
class VersionRange:
    """`1.3 to 1.4` holds 1.4.2 too; `1.20 on` has no end."""

    first: str
    last: str | None

    def holds(self, version: str) -> bool:
        numbers = _numbers(version)
        if self.last and numbers[: len(_numbers(self.last))] > _numbers(self.last):
            return False
        return bool(numbers) and _without_zeros(numbers) >= _without_zeros(_numbers(self.first))

    def __str__(self) -> str:
        if self.last == self.first:
            return self.first
        return f"{self.first} to {self.last}" if self.last else f"{self.first} on"


@dataclass(frozen=True)
class Need:
    name: str
    when: str | None = None
    """The boolean option that turns it on."""
    options: Node | None = None
    """What it is built with, unless the manifest lists it."""
    same_version: bool = False
    tested: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Its versions that have been built and run with each of ours."""
    pairs: tuple[tuple[VersionRange, VersionRange], ...] = ()
    """A range of our versions takes only that range of its."""

    def fit(self, ours: str, theirs: str | None) -> Fit:
        if theirs is None:
            return Fit.UNTESTED
        if self.same_version:
            return Fit.TESTED if same_release(ours, theirs) else Fit.WRONG
        if theirs in self.tested.get(ours, ()):
            return Fit.TESTED
        taken = [other for own, other in self.pairs if own.holds(ours)]
        if taken and _numbers(theirs) and not any(each.holds(theirs) for each in taken):
            return Fit.WRONG
        return Fit.UNTESTED

    def preferred(self, ours: str) -> tuple[str, ...]:
        return (ours,) if self.same_version else self.tested.get(ours, ())


def read_needs(node: Node) -> tuple[Need, ...]:
    if not node.is_mapping:
        return tuple(Need(word.text()) for word in node.words())
    return tuple(_need(name, each) for name, each in node.entries().items())


def _need(name: str, node: Node) -> Need:
    fields = node.fields(KEYS)
    tested = fields["tested"].entries() if "tested" in fields else {}
    pairs = fields["pairs"].entries() if "pairs" in fields else {}
    return Need(
        name=name,
        when=fields["when"].text() if "when" in fields else None,
        options=fields.get("options"),
        same_version="same_version" in fields and fields["same_version"].boolean(),
        tested={ours: theirs.texts() for ours, theirs in tested.items()},
        pairs=tuple(
            (_range(ours, each), _range(each.text(), each)) for ours, each in pairs.items()
        ),
    )


def _range(text: str, node: Node) -> VersionRange:
    if (match := _RANGE.fullmatch(text)) is None:
        raise node.error(
            f'"{text}" is not a range of versions', 'write "1.2", "1.2 to 1.4" or "1.2 on"'
        )
    return VersionRange(match["first"], None if match["open"] else match["last"] or match["first"])


def same_release(one: str, other: str) -> bool:
    """1.21 is 1.21.0, and 24.7 is 24.07."""
    if not all(re.fullmatch(_NUMBERS, each) for each in (one, other)):
        return one == other
    return _without_zeros(_numbers(one)) == _without_zeros(_numbers(other))


def _without_zeros(numbers: tuple[int, ...]) -> tuple[int, ...]:
    while numbers[-1:] == (0,):
        numbers = numbers[:-1]
    return numbers


def _numbers(version: str) -> tuple[int, ...]:
    """The numbers that a version starts with: 24.11 of 24.11-rc1, none of main or a commit."""
    start = None if _COMMIT.fullmatch(version) else re.match(_NUMBERS, version)
    return tuple(map(int, start[0].split("."))) if start else ()
