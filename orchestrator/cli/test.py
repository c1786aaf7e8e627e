"""crossarm test"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli import options, output
from orchestrator.host.errors import InputError, WorkError

if TYPE_CHECKING:
    from orchestrator.host.progress import Progress
    from orchestrator.pipeline.plan import Plan
    from orchestrator.pipeline.testing import Schedule
    from orchestrator.runner.results import Result, Series
    from orchestrator.runner.ssh import Connection

_MOST_THREADS = 4096
_LONGEST_TIMEOUT = 7 * 24 * 3600
_SHOWN_LINES = 40
_LINE_WIDTH = 400


def run_and_report(
    target: options.Targets = None,
    on: options.On = None,
    repeat: Annotated[
        int, typer.Option(metavar="N", min=1, max=10**6, help="Run N times at each thread count.")
    ] = 1,
    threads: Annotated[
        str | None, typer.Option(metavar="1,2,4", help="The thread counts to run at.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="S", help="Seconds for each test that sets no limit itself.")
    ] = 600,
    emulated: options.Emulated = False,
    build_type: options.BuildType = None,
    verbose: options.Verbose = False,
) -> None:
    """Build, then run CTest's and the manifest's tests: natively, under QEMU, or on a board.

    Example: crossarm test --target rpi4 --repeat 20 --threads 1,2,4
    """
    from orchestrator.cli import building, devices
    from orchestrator.cli.progress import ConsoleProgress
    from orchestrator.pipeline.testing import Schedule

    if not 0 < timeout <= _LONGEST_TIMEOUT:
        raise InputError(
            f"--timeout cannot be {timeout:g}", "give seconds: more than 0, and at most a week"
        )
    schedule = Schedule(repeat, _thread_counts(threads), timeout)
    progress = ConsoleProgress(verbose)
    manifest = building.open_project(build_type)
    with devices.chosen(manifest, target, on, progress, emulated=emulated) as (plans, connection):
        passed = [_test_target(plan, connection, schedule, progress) for plan in plans]
    if not all(passed):
        raise typer.Exit(1)


def _thread_counts(text: str | None) -> tuple[int, ...]:
    words = [] if text is None else [word.strip() for word in text.split(",")]
    if not all(re.fullmatch("[0-9]{1,4}", w) and 0 < int(w) <= _MOST_THREADS for w in words):
        raise InputError(
            f'--threads cannot be "{text}"', f"list counts from 1 to {_MOST_THREADS}, such as 1,2,4"
        )
    return tuple(dict.fromkeys(map(int, words)))


def _test_target(
    plan: "Plan", connection: "Connection | None", schedule: "Schedule", progress: "Progress"
) -> bool:
    """A target that fails to build does not keep the others from their turn."""
    from orchestrator.cli import building
    from orchestrator.pipeline.testing import find_tests, run_tests, tests_on_board
    from orchestrator.runner.results import Verdict

    try:
        outcome = building.built(plan, progress)
        if connection:
            tests = tests_on_board(outcome, connection, progress)
        else:
            tests = find_tests(outcome, progress)
        output.message(f"Tests run {tests.description}")
        outcomes = run_tests(tests, schedule, progress)
    except WorkError as error:
        output.failure(error)
        output.result(f"{plan.target.name}: FAILED before its tests could finish")
        return False
    verdicts = [series.verdict for series in outcomes]
    counts = [f"{verdicts.count(verdict)} {verdict}" for verdict in Verdict if verdict in verdicts]
    runs = len(schedule.rounds)
    repeated = f", {runs} runs of each" if runs > 1 else ""
    failed = [series for series in outcomes if series.verdict is Verdict.FAILED]
    for series in failed:
        output.result("\n".join(_failure_lines(plan.target.name, series)))
    output.result(f"{plan.target.name}: {', '.join(counts) or 'no test ran'}{repeated}")
    if failed:
        output.result(f"  log: {output.shown(tests.log)}")
    elif Verdict.PASSED not in verdicts:
        output.failure(WorkError("every test was skipped or disabled", "enable at least one"))
    return Verdict.PASSED in verdicts and not failed


def _failure_lines(target: str, series: "Series") -> Iterator[str]:
    reasons = ", ".join(result.reason for _, result in series.failures)
    yield f"{target}: FAILED {series.name} ({reasons})"
    for threads, failed, runs in series.counts() if len(series.runs) > 1 else ():
        label = f"{threads} thread{'s' * (threads != 1)}: " if threads else ""
        yield f"  {label}{failed} of {runs} runs failed"
    for _, result in series.failures:
        yield from (f"  {line}" for line in _result_lines(result))


def _result_lines(result: "Result") -> Iterator[str]:
    lines = result.output.rstrip().splitlines()
    if len(lines) > _SHOWN_LINES:
        half = _SHOWN_LINES // 2
        lines[half:-half] = [f"... {len(lines) - _SHOWN_LINES} more lines are in the log"]
    yield from (f"| {line[:_LINE_WIDTH]}" for line in lines)
    if result.diagnosis:
        yield from str(result.diagnosis).splitlines()
