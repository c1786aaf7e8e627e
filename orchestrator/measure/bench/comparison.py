"""Two timings side by side, at the thread counts that both have."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from orchestrator.host.errors import InputError, WorkError
from orchestrator.measure import saved
from orchestrator.measure.bench.timing import Series, Timing
from orchestrator.measure.change import Change

KIND = "bench"


class Metric(StrEnum):
    TIME = "time"
    CPU = "cpu"
    MEMORY = "memory"
    INSTRUCTIONS = "instructions"


@dataclass(frozen=True)
class Costs:
    of: Mapping[Metric, float | None]
    fastest: float
    slowest: float


@dataclass(frozen=True)
class Summary:
    """What a comparison needs of a timing."""

    name: str
    command: tuple[str, ...]
    machine: str
    by_threads: Mapping[int | None, Costs]


@dataclass(frozen=True)
class Row:
    threads: int | None
    changes: Mapping[Metric, Change | None]
    times_overlap: bool


@dataclass(frozen=True)
class Comparison:
    before: Summary
    after: Summary
    rows: tuple[Row, ...]
    metric: Metric
    threshold: float | None

    @property
    def failures(self) -> list[Row]:
        return [
            row
            for row in self.rows
            if (change := row.changes[self.metric]) and change.exceeds(self.threshold)
        ]

    @property
    def is_unchecked(self) -> bool:
        """A counter that is missing does not pass a threshold."""
        is_missing = any(row.changes[self.metric] is None for row in self.rows)
        return is_missing and self.threshold is not None

    @property
    def warnings(self) -> list[str]:
        found = []
        if self.before.command != self.after.command:
            found.append(f"{self.before.name} ran another command: {' '.join(self.before.command)}")
        if self.before.machine != self.after.machine:
            found.append(f"{self.before.name} ran on another machine: {self.before.machine}")
        if lacking := [str(n) for n in self.after.by_threads if n not in self.before.by_threads]:
            counts = ",".join(lacking)
            found.append(f"{self.before.name} lacks --threads {counts}, so that is not compared")
        return found

    def check(self) -> None:
        """Raises unless it is within the threshold."""
        if self.is_unchecked:
            raise WorkError(
                f"{self.metric} were not counted on both sides, so the threshold is unchecked",
                "choose another --metric, or count instructions under QEMU with `crossarm profile`",
            )
        if failures := self.failures:
            changes = ", ".join(str(row.changes[self.metric]) for row in failures)
            raise WorkError(
                f"{self.after.name} is worse than {self.before.name} by more than "
                f"{self.threshold:g}% ({self.metric}: {changes})",
                "if that is intended, raise --threshold or save a new baseline with --output",
            )


def summarise(timing: Timing) -> Summary:
    costs = {series.threads: _costs(series) for series in timing.series}
    return Summary(timing.cell, (timing.program, *timing.arguments), timing.machine, costs)


def load_baseline(path: Path, cell: str, threads: Sequence[int | None]) -> Summary:
    """Of a file with two results, that of `cell`, or else the second."""
    hint = "save it again with: crossarm bench --output FILE"
    try:
        results = saved.load(path, KIND)["results"]
        result = next((each for each in results if each["cell"] == cell), results[-1])
        costs = {each["threads"]: _saved_costs(each) for each in result["series"]}
        command = tuple(map(str, (result["program"], *result["arguments"])))
        summary = Summary(str(path), command, str(result["machine"]), costs)
    except (LookupError, TypeError, ValueError, OverflowError):
        raise InputError(f"the baseline {path} is damaged", hint) from None
    if not costs.keys() & set(threads):
        counts = ",".join(str(count) for count in costs if count)
        raise InputError(
            f"the baseline {path} was measured at other thread counts",
            f"give --threads {counts}" if counts else "leave out --threads",
        )
    return summary


def compare(before: Summary, after: Summary, metric: Metric, threshold: float | None) -> Comparison:
    rows = tuple(
        _row(threads, before.by_threads[threads], costs)
        for threads, costs in after.by_threads.items()
        if threads in before.by_threads
    )
    return Comparison(before, after, rows, metric, threshold)


def _row(threads: int | None, before: Costs, after: Costs) -> Row:
    def change(old: float | None, new: float | None) -> Change | None:
        return None if old is None or new is None else Change(old, new)

    changes = {metric: change(before.of[metric], after.of[metric]) for metric in Metric}
    overlap = max(before.fastest, after.fastest) <= min(before.slowest, after.slowest)
    return Row(threads, changes, overlap)


def _costs(series: Series) -> Costs:
    values = (series.median, series.cpu_seconds, series.peak_bytes)
    of = dict(zip(Metric, (*values, series.counters["instructions"].value), strict=True))
    return Costs(of, min(series.seconds), max(series.seconds))


def _saved_costs(series: Any) -> Costs:
    seconds, instructions = series["seconds"], series["counters"]["instructions"]["value"]
    of = {
        Metric.TIME: _amount(seconds["p50"]),
        Metric.CPU: _amount(series["cpu_seconds"]),
        Metric.MEMORY: _amount(series["peak_bytes"]),
        Metric.INSTRUCTIONS: None if instructions is None else _amount(instructions),
    }
    return Costs(of, _amount(seconds["min"]), _amount(seconds["max"]))


def _amount(value: Any) -> float:
    if not 0 <= float(value) < math.inf:
        raise ValueError(value)
    return float(value)
