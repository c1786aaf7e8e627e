"""Two profiles side by side, by their instruction counts."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from orchestrator.host.errors import InputError, WorkError
from orchestrator.measure import saved
from orchestrator.measure.change import Change
from orchestrator.measure.profile.result import KIND, Profile

TOTALS = ("instructions", "float_ops", "integer_ops", "bytes_loaded", "bytes_stored")

_LARGEST_COUNT = 1 << 80


@dataclass(frozen=True)
class Summary:
    """What a comparison needs of a profile."""

    title: str
    command: tuple[str, ...]
    threads: int
    totals: Mapping[str, int]
    features: frozenset[str]
    instructions: Mapping[str, int]
    """By the function's name."""


@dataclass(frozen=True)
class Comparison:
    before: Summary
    after: Summary
    threshold: float | None

    @property
    def totals(self) -> dict[str, Change]:
        return {name: Change(self.before.totals[name], self.after.totals[name]) for name in TOTALS}

    @property
    def functions(self) -> list[tuple[str, Change]]:
        """Those that differ, the largest difference first."""
        old, new = self.before.instructions, self.after.instructions
        changes = [(name, Change(old.get(name, 0), new.get(name, 0))) for name in {*old, *new}]
        changes.sort(key=lambda each: (-abs(each[1].after - each[1].before), each[0]))
        return [(name, change) for name, change in changes if change.before != change.after]

    @property
    def gained(self) -> list[str]:
        return sorted(self.after.features - self.before.features)

    @property
    def lost(self) -> list[str]:
        return sorted(self.before.features - self.after.features)

    @property
    def fails(self) -> bool:
        return self.totals["instructions"].exceeds(self.threshold)

    @property
    def notes(self) -> Iterator[str]:
        if self.before.command != self.after.command:
            yield "The two runs differ in their program or its arguments."
        if self.before.threads != self.after.threads:
            yield f"One ran {self.before.threads} threads, and the other {self.after.threads}."

    def check(self) -> None:
        """Raises unless it is within the threshold."""
        if self.fails:
            raise WorkError(
                f"{self.after.title} is worse than {self.before.title} by more than "
                f"{self.threshold:g}% (instructions: {self.totals['instructions']})",
                "if that is intended, raise --threshold or save a new baseline with --output",
            )

    def as_json(self) -> dict[str, object]:
        return {
            "baseline": self.before.title,
            "threshold": self.threshold,
            "passed": not self.fails,
            "totals": {name: change.as_json() for name, change in self.totals.items()},
            "features_gained": self.gained,
            "features_lost": self.lost,
            "notes": list(self.notes),
            "functions": [{"name": name, **change.as_json()} for name, change in self.functions],
        }


def is_wanted(signature: str, only: str | None) -> bool:
    return only is None or only in signature


def summarise(profile: Profile) -> Summary:
    return _summary(profile.as_json(), None)


def load_baseline(path: Path, only: str | None) -> Summary:
    found, hint = saved.load(path, KIND), "save it again with: crossarm profile --output FILE"
    if (kept := found.get("only")) not in (None, only):
        raise InputError(
            f'the baseline {path} holds only the functions with "{kept}" in their names',
            "give the same --function now, or save a baseline without it",
        )
    try:
        summary = _summary(found, only)
    except (KeyError, TypeError, ValueError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else "a value has a wrong type"
        raise InputError(f"the baseline {path} is damaged: {problem}", hint) from None
    if not summary.instructions:
        raise InputError(f"the baseline {path} has no function to compare with", hint)
    return replace(summary, title=f"{path.name} ({summary.title})")


def _summary(found: Mapping[str, Any], only: str | None) -> Summary:
    functions = [each for each in found["functions"] if is_wanted(str(each["signature"]), only)]
    instructions: Counter[str] = Counter()
    for each in functions:
        instructions[str(each["name"])] += _count(each["instructions"])
    return Summary(
        title=str(found["title"]),
        command=(str(found["program"]), *map(str, found["arguments"])),
        threads=_count(found["threads"]),
        totals={name: sum(_count(each[name]) for each in functions) for name in TOTALS},
        features=frozenset(str(name) for each in functions for name in each["features"]),
        instructions=instructions,
    )


def _count(value: object) -> int:
    if not isinstance(value, int) or not 0 <= value < _LARGEST_COUNT:
        raise ValueError
    return value
