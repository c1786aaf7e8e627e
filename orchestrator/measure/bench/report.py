"""Timings as a table and as JSON."""

import json
import shlex
import statistics
from collections.abc import Iterator, Sequence

from orchestrator.host.text import aligned
from orchestrator.measure import saved
from orchestrator.measure.bench.comparison import KIND, Comparison, Metric
from orchestrator.measure.bench.timing import Count, Series, Timing, percentile

_ABSENT = "-"


def as_json(timings: Sequence[Timing], comparison: Comparison | None) -> str:
    results = [
        {
            "cell": timing.cell,
            "program": timing.program,
            "arguments": timing.arguments,
            "machine": timing.machine,
            "series": [_series_json(series) for series in timing.series],
        }
        for timing in timings
    ]
    report = {"version": saved.VERSION, "kind": KIND, "results": results}
    return json.dumps(
        report | {"comparison": comparison and _comparison_json(comparison)}, indent=2
    )


def as_text(timings: Sequence[Timing], comparison: Comparison | None) -> str:
    parts = [*map(_timing_lines, timings), *([_comparison_lines(comparison)] if comparison else [])]
    return "\n\n".join("\n".join(lines) for lines in parts)


def _spread(series: Series) -> dict[str, float | None]:
    seconds = series.seconds
    return {
        "min": min(seconds),
        "p50": series.median,
        "p90": percentile(seconds, 90),
        "p99": percentile(seconds, 99),
        "max": max(seconds),
    }


def _series_json(series: Series) -> dict[str, object]:
    seconds = series.seconds
    deviation = statistics.stdev(seconds) if len(seconds) > 1 else None
    return {
        "threads": series.threads,
        "seconds": _spread(series) | {"mean": statistics.fmean(seconds), "stdev": deviation},
        "cpu_seconds": series.cpu_seconds,
        "peak_bytes": series.peak_bytes,
        "counters": {
            name: {"value": count.value, "estimate": count.is_estimate, "missing": count.missing}
            for name, count in series.counters.items()
        },
        "runs": seconds,
    }


def _comparison_json(comparison: Comparison) -> dict[str, object]:
    return {
        "before": comparison.before.name,
        "after": comparison.after.name,
        "metric": comparison.metric,
        "threshold": comparison.threshold,
        "passed": not (comparison.failures or comparison.is_unchecked),
        "series": [
            {"threads": row.threads, "times_overlap": row.times_overlap}
            | {str(name): change and change.as_json() for name, change in row.changes.items()}
            for row in comparison.rows
        ],
    }


def _timing_lines(timing: Timing) -> Iterator[str]:
    first, command = timing.series[0], shlex.join([timing.program, *timing.arguments])
    runs = f"{len(first.samples)} run{'s' * (len(first.samples) > 1)}"
    yield f"{timing.cell}: {command}, {runs} on {timing.machine}"
    columns = [_column(series, first) for series in timing.series]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    yield from aligned([row for row in rows if set(row[1:]) != {_ABSENT}], indent="  ")
    counts = [item for series in timing.series for item in series.counters.items()]
    for reason in dict.fromkeys(count.missing for _, count in counts if count.missing):
        names = dict.fromkeys(_spoken(name) for name, count in counts if count.missing == reason)
        yield f"  not counted: {', '.join(names)} ({reason})"
    if any(count.is_estimate for _, count in counts):
        yield "  ~ scaled up from the part of the run that the counter saw"


def _column(series: Series, first: Series) -> dict[str, str]:
    speed_up = f"{first.median / series.median:.2f}x" if series is not first else _ABSENT
    return {
        "threads": str(series.threads or _ABSENT),
        **{name: _duration(seconds) for name, seconds in _spread(series).items()},
        "speed-up": speed_up,
        "CPU time": _duration(series.cpu_seconds),
        "peak memory": f"{series.peak_bytes / (1 << 20):,.1f} MiB",
        **{_spoken(name): _count(count) for name, count in series.counters.items()},
    }


def _comparison_lines(comparison: Comparison) -> Iterator[str]:
    yield f"{comparison.after.name} against {comparison.before.name}"
    rows = [
        [
            str(row.threads or _ABSENT),
            *(str(row.changes[metric] or "not counted") for metric in Metric),
            "the ranges of times overlap" if row.times_overlap else "",
        ]
        for row in comparison.rows
    ]
    yield from aligned([["threads", *Metric, ""], *rows], indent="  ")


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return _ABSENT
    return f"{seconds:,.3f} s" if seconds >= 1 else f"{seconds * 1000:.2f} ms"


def _count(count: Count) -> str:
    return _ABSENT if count.value is None else f"{'~' * count.is_estimate}{count.value:,}"


def _spoken(name: str) -> str:
    return name.replace("_", " ")
