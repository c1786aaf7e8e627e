"""Timing staged programs on real hardware: this machine, or a board."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from orchestrator.build import python_programs
from orchestrator.build.on_board import copy_to_board
from orchestrator.build.pipeline import Outcome
from orchestrator.build.programs import calling, find_program
from orchestrator.build.testing.commands import with_threads
from orchestrator.build.testing.runner import thread_variables
from orchestrator.config.context import Context
from orchestrator.contract.flags import links_programs_statically
from orchestrator.host import process
from orchestrator.host.data import data_dir
from orchestrator.host.digest import digest
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress
from orchestrator.measure.bench.timing import Sample, Series, Timing, read_sample
from orchestrator.run.crash.explain import explain_end
from orchestrator.run.crash.recorder import Recorder
from orchestrator.run.execution import RunResult
from orchestrator.run.launcher import Cpu, Needs, launcher_for_build
from orchestrator.run.probe import readings
from orchestrator.run.probe.device import identify
from orchestrator.run.python import NO_BYTECODE, START_HOOK
from orchestrator.run.remote.folder import HANDLER
from orchestrator.run.ssh import Connection
from orchestrator.run.support_programs import compile_program

_SHOWN_LINES = 10
_Start = Callable[[int | None, float], RunResult]


@dataclass(frozen=True)
class Schedule:
    warmup: int
    repeat: int
    threads: tuple[int | None, ...]
    timeout: float


@dataclass(frozen=True)
class _Benchmark:
    outcome: Outcome
    program: Path
    start: _Start
    """Runs the program under the stopwatch, with a count of threads and a timeout."""


def measure(
    outcomes: Sequence[Outcome],
    program_name: str | None,
    arguments: Sequence[str],
    schedule: Schedule,
    connection: Connection | None,
    context: Context,
) -> list[Timing]:
    with ExitStack() as stack:
        benchmarks = [
            _prepare(each, program_name, arguments, connection, stack, context) for each in outcomes
        ]
        return _timings(benchmarks, arguments, schedule, connection, context)


def _timings(
    benchmarks: Sequence[_Benchmark],
    arguments: Sequence[str],
    schedule: Schedule,
    connection: Connection | None,
    context: Context,
) -> list[Timing]:
    """Builds and thread counts take turns, so that a board that warms up slows all alike."""
    turns = [(each, threads) for each in benchmarks for threads in schedule.threads]
    samples: list[list[Sample]] = [[] for _ in turns]
    order = [*enumerate(turns)] * (schedule.warmup + schedule.repeat)
    machine = _machine(connection, benchmarks[0].outcome)
    with context.progress.step(f"Timing {benchmarks[0].program.name} on {machine}") as step:
        for done, (place, (each, threads)) in enumerate(order, 1):
            samples[place].append(_sample(each, threads, schedule.timeout))
            step.advance(done, len(order))
    kept = iter(tuple(each[schedule.warmup :]) for each in samples)
    return [
        Timing(
            each.outcome.plan.title,
            each.program.name,
            tuple(arguments),
            machine,
            tuple(Series(threads, next(kept)) for threads in schedule.threads),
        )
        for each in benchmarks
    ]


def _prepare(
    outcome: Outcome,
    name: str | None,
    arguments: Sequence[str],
    connection: Connection | None,
    stack: ExitStack,
    context: Context,
) -> _Benchmark:
    program, stopwatch = find_program(outcome, name), _stopwatch(outcome, context.progress)
    if connection:
        start = _on_board(connection, outcome, stopwatch, program, arguments, context)
    else:
        start = _on_this_machine(outcome, stopwatch, program, arguments, stack, context)
    return _Benchmark(outcome, program, start)


def _sample(benchmark: _Benchmark, threads: int | None, timeout: float) -> Sample:
    name = benchmark.program.name
    ending = benchmark.start(threads, timeout)
    if ending.timed_out:
        raise WorkError(f"{name} still ran after {timeout:g} s", "raise --timeout")
    sample, output = read_sample(ending.output)
    last_lines = "".join(f"\n  | {line}" for line in output.splitlines()[-_SHOWN_LINES:])
    if sample is None:
        raise WorkError(
            f"crossarm's stopwatch failed ({ending.reason}), so nothing is known of {name}"
            + last_lines,
            "see whether `crossarm run` works there; if it does, run `crossarm cache verify`",
        )
    if sample.start_error:
        raise WorkError(f"cannot start {name}: {sample.start_error}", "try it with `crossarm run`")
    if sample.status == 0:
        return sample
    number = -sample.status if sample.status < 0 else None
    told = explain_end(name, number, output, None, benchmark.outcome.plan.target.board)
    summary = told.summary if told else f"{name} exited with status {sample.status}"
    raise WorkError(
        f"{summary}{f' at {threads} threads' if threads and threads > 1 else ''}, "
        f"so it was not timed{last_lines}",
        "`crossarm run` shows its whole output, and explains a crash",
    )


def _on_this_machine(
    outcome: Outcome,
    stopwatch: Path,
    program: Path,
    arguments: Sequence[str],
    stack: ExitStack,
    context: Context,
) -> _Start:
    def usual() -> Recorder:
        launcher = launcher_for_build(outcome.setup, context, needs=Needs(Cpu.REAL))
        return Recorder(outcome.plan.target, launcher, None)

    call = stack.enter_context(calling(outcome, program, arguments, usual, context, is_timed=True))
    launcher = call.recorder.launcher

    def start(threads: int | None, timeout: float) -> RunResult:
        words = with_threads(call.arguments, threads)
        argv: process.Argv = [stopwatch, *launcher.loader_prefix, call.program, *words]
        env = {
            **(launcher.inherited or os.environ),
            **thread_variables(threads),
            **launcher.variables,
        }
        done = process.bounded(argv, env=env, timeout=timeout, cwd=call.cwd)
        return RunResult(done.status, done.stdout, None, done.timed_out)

    return start


def _on_board(
    connection: Connection,
    outcome: Outcome,
    stopwatch: Path,
    program: Path,
    arguments: Sequence[str],
    context: Context,
) -> _Start:
    given = python_programs.words_for(outcome, program, arguments, context.progress)
    extra = {PurePosixPath(stopwatch.name): stopwatch}
    site = copy_to_board(connection, outcome, context, extra, given.brought)
    recorders = HANDLER, START_HOOK  # they would be timed with the program
    site = replace(site, files={at: file for at, file in site.files.items() if at not in recorders})
    variables = NO_BYTECODE if outcome.application else {}

    def start(threads: int | None, timeout: float) -> RunResult:
        try:
            words = [
                str(site.place_of(program)),
                *given.pythons,
                *with_threads(given.rest, threads),
            ]
            return site.run_captured(
                stopwatch, words, timeout, variables | thread_variables(threads)
            )
        finally:
            site.clear()

    return start


def _machine(connection: Connection | None, outcome: Outcome) -> str:
    found = readings.from_board(connection) if connection else readings.from_this_machine()
    board = identify(found, outcome.plan.target.arch).target.board
    return f"{board.description} ({board.cores} core{'s' * (board.cores != 1)})"


def _stopwatch(outcome: Outcome, progress: Progress) -> Path:
    toolchain, source = outcome.setup.toolchain, data_dir("templates") / "measure" / "stopwatch.c"
    flags = ["-static"] if links_programs_statically(outcome.plan.contract.abi) else []
    name = digest(source.read_text(), flags, toolchain.prefix, toolchain.sysroot)

    def fill(folder: Path) -> None:
        with progress.step(f"Compiling the stopwatch for {toolchain.arch}"):
            compile_program(toolchain, source, folder / source.stem, *flags)

    folder = outcome.setup.cache.folder("aids", f"stopwatch-{toolchain.arch}-{name}")
    return outcome.setup.cache.filled(folder, "the stopwatch", progress, fill) / source.stem
