"""What the stopwatch says of one run, and what many runs come to."""

import errno
import json
import math
import os
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_MARK = "\n@stopwatch "
_NOT_PERMITTED = "not permitted; set kernel.perf_event_paranoid to 2 or less"
_NO_COUNTER = "this CPU or virtual machine does not offer it"
_WHY_MISSING = {
    **dict.fromkeys((errno.EACCES, errno.EPERM), _NOT_PERMITTED),
    **dict.fromkeys((errno.ENOENT, errno.ENODEV, errno.EOPNOTSUPP), _NO_COUNTER),
    errno.ENOSYS: "the kernel has no perf events",
}
_WHOLE_SHARE = 0.99


@dataclass(frozen=True)
class Count:
    value: int | None
    missing: str | None = None
    """Why there is no value."""
    is_estimate: bool = False
    """Scaled up from part of the run: the counter was shared, or only some cores have it."""


@dataclass(frozen=True)
class Sample:
    status: int
    """The exit status, or minus the signal."""
    start_error: str | None
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    counters: Mapping[str, Count]


@dataclass(frozen=True)
class Series:
    """The runs at one thread count. None leaves the count to the program."""

    threads: int | None
    samples: tuple[Sample, ...]

    @property
    def seconds(self) -> list[float]:
        return [sample.seconds for sample in self.samples]

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def cpu_seconds(self) -> float:
        return statistics.median(sample.cpu_seconds for sample in self.samples)

    @property
    def peak_bytes(self) -> int:
        return max(sample.peak_bytes for sample in self.samples)

    @property
    def counters(self) -> dict[str, Count]:
        names = self.samples[0].counters
        return {name: _typical([each.counters[name] for each in self.samples]) for name in names}


@dataclass(frozen=True)
class Timing:
    cell: str
    program: str
    arguments: tuple[str, ...]
    machine: str
    series: tuple[Series, ...]


def percentile(values: Sequence[float], percent: int) -> float | None:
    """By nearest rank. None with too few values for any to lie above it."""
    rank = math.ceil(len(values) * percent / 100)
    return sorted(values)[rank - 1] if rank < len(values) else None


def read_sample(output: str) -> tuple[Sample | None, str]:
    """The stopwatch's report, if it gave one, and what else was written."""
    before, mark, rest = output.rpartition(_MARK)
    line, _, after = rest.partition("\n")
    try:
        report = json.loads(line if mark else "")
        sample = Sample(
            status=report["status"],
            start_error=os.strerror(report["start_errno"]) if report["start_errno"] else None,
            seconds=report["wall_ns"] / 1e9,
            cpu_seconds=report["cpu_ns"] / 1e9,
            peak_bytes=report["peak_kib"] << 10,
            counters={name: _count(raw) for name, raw in report["counters"].items()},
        )
    except (ValueError, KeyError, TypeError):
        return None, output
    return sample, before + after


def _count(raw: Mapping[str, int]) -> Count:
    if number := raw["errno"]:
        return Count(None, _WHY_MISSING.get(number, os.strerror(number)))
    if not raw["running"]:
        return Count(None, "the counter was busy, or is on other cores than the program used")
    share = raw["running"] / raw["enabled"]
    if share >= _WHOLE_SHARE:
        return Count(raw["count"])
    return Count(round(raw["count"] / share), is_estimate=True)


def _typical(counts: Sequence[Count]) -> Count:
    if not (values := [count.value for count in counts if count.value is not None]):
        return counts[0]
    is_estimate = any(count.is_estimate or count.value is None for count in counts)
    return Count(statistics.median_low(values), is_estimate=is_estimate)
