"""crossarm test"""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from orchestrator.build import build_folder, matrix
from orchestrator.build.matrix import CellResult, Phase
from orchestrator.build.testing.results import Result, Series, Verdict
from orchestrator.build.testing.runner import Schedule, prepared, run_tests
from orchestrator.cli import building, devices, options, output, virtual_board
from orchestrator.cli.cells import Reports, Run
from orchestrator.cli.context import make_context
from orchestrator.host.errors import InputError, WorkError
from orchestrator.run.ssh import Connection
from orchestrator.run.vm.choice import VmOptions

_SHOWN_FAILURES = 8
_SHOWN_LINES = 40
_LINE_WIDTH = 400
_WHAT_A_VM_LACKS = (
    "The virtual board is slower than user-mode QEMU, and has no network, only BusyBox's commands "
    "and a plainer file system. If a test needs more, add --network or --no-vm."
)


def test(
    invocation: typer.Context,
    target: options.Targets = None,
    cell: options.Cells = None,
    on: options.On = None,
    vm: options.VmByPages = None,
    memory: options.Memory = None,
    network: options.Network = False,
    patterns: Annotated[
        list[str] | None,
        typer.Option(
            "--filter",
            metavar="NAME",
            help="Only these tests. A name, or a pattern such as 'io-*'.",
        ),
    ] = None,
    repeat: options.Repeat = 1,
    threads: options.Threads = None,
    timeout: Annotated[
        float, typer.Option(metavar="S", help="Seconds for each test that sets no limit itself.")
    ] = 600,
    emulated: options.Emulated = False,
    build_type: options.BuildType = None,
    locked: options.Locked = False,
    offline: options.Offline = False,
    docker: options.Docker = False,
    jobs: options.Jobs = None,
    parallel: options.Parallel = None,
    junit: options.JUnit = None,
    json_file: options.Json = None,
    sarif: options.Sarif = None,
    output_format: options.OutputFormat = options.Format.TEXT,
    force: options.Force = False,
    verbose: options.Verbose = False,
) -> None:
    """Build, then run the project's tests on the stage: natively, under QEMU, or on a board.

    Each of its models is run too, as by `infer`. A cell that fails does not stop the others.

    Example: crossarm test --target rpi4 --repeat 20 --threads 1,2,4
    """
    schedule = Schedule(repeat, options.thread_counts(threads), options.checked_timeout(timeout))
    if docker and on is not None:
        raise InputError("a container with no network cannot reach a board", "leave out --docker")
    wanted = virtual_board.vm_options(vm, memory, network=network, on=on)
    context = make_context(verbose=verbose, offline=offline, jobs=jobs, locked=locked)
    reports = Reports(junit, json_file, sarif, output_format is options.Format.JSON)
    asked = building.choose(context, target, cell, build_type, emulated=emulated, locked=locked)
    with devices.on_device(asked, on, context) as (choice, connection):
        virtual_board.check_vm(wanted, [each.target for each in choice.cells])
        run = Run(choice, reports, context, force, verbose)
        run.plan(in_docker=invocation if docker else None, tests=True)
        with build_folder.turn((plan for _, plan in matrix.unfailed(run.results)), context):
            run.build(parallel)
            for result in run.results:  # one at a time, as tests may want every core, or a port
                _test_cell(run, result, connection, wanted, patterns or (), schedule)
    if run.needs_table:
        run.show_table([_counts(each.tests, schedule) for each in run.results])
    run.finish()


def _test_cell(
    run: Run,
    result: CellResult,
    connection: Connection | None,
    vm: VmOptions,
    patterns: Sequence[str],
    schedule: Schedule,
) -> None:
    title, outcome, is_unasked = result.cell.title, result.outcome, False
    if outcome and not result.error:
        with (
            result.trying(Phase.TEST),
            prepared(outcome, patterns, connection, vm, run.context) as tests,
        ):
            output.message(f"Tests run {tests.sandbox.description}")
            result.caveats = tests.sandbox.caveats
            result.tests = run_tests(tests, schedule, run.context.progress)
            result.caveats = tests.caveats
            is_unasked = tests.boards.is_unasked
        run.show_failure(result)
    if result.error:
        if result.phase is not Phase.PLAN and isinstance(result.error, WorkError):
            run.result(f"{title}: FAILED before its tests could finish")
        return
    failed = [series for series in result.tests if series.verdict is Verdict.FAILED]
    for number, series in enumerate(failed):
        headline, *details = _failure_lines(title, series)
        run.result("\n".join((headline, *details)) if number < _SHOWN_FAILURES else headline)
    if len(failed) > _SHOWN_FAILURES:
        run.result(f"  The output of the first {_SHOWN_FAILURES} is shown; the log has all.")
    skipped = (series.runs[0][1] for series in result.tests if series.verdict is Verdict.SKIPPED)
    for each in [each for each in skipped if each.reason][:_SHOWN_FAILURES]:
        run.context.progress.warning(f"{each.name} counts as skipped: {each.reason}")
    run.result(f"{title}: {_counts(result.tests, schedule)}")
    for caveat in result.caveats:
        run.result(f"  {caveat}")
    if failed:
        if is_unasked:
            run.result(f"  {_WHAT_A_VM_LACKS}")
        run.result(f"  log: {output.shown(tests.log)}")
        result.error = WorkError(_counts(result.tests, schedule), f"see {tests.log}")
    elif all(series.verdict is Verdict.SKIPPED for series in result.tests):
        result.error = WorkError("every test was skipped or disabled", "enable at least one")
        run.show_failure(result)


def _counts(tests: Sequence[Series], schedule: Schedule) -> str:
    verdicts = [series.verdict for series in tests]
    counts = [f"{verdicts.count(verdict)} {verdict}" for verdict in Verdict if verdict in verdicts]
    runs = len(schedule.rounds)
    return (", ".join(counts) or "no test ran") + (f", {runs} runs of each" if runs > 1 else "")


def _failure_lines(target: str, series: Series) -> Iterator[str]:
    reasons = ", ".join(result.reason for _, result in series.failures)
    yield f"{target}: FAILED {series.name} ({reasons})"
    for threads, failed, runs in series.counts() if len(series.runs) > 1 else ():
        label = f"{threads} thread{'s' * (threads != 1)}: " if threads else ""
        yield f"  {label}{failed} of {runs} runs failed"
    for _, result in series.failures:
        yield from (f"  {line}" for line in _result_lines(result))


def _result_lines(result: Result) -> Iterator[str]:
    lines = result.output.rstrip().splitlines()
    if len(lines) > _SHOWN_LINES:
        half = _SHOWN_LINES // 2
        lines[half:-half] = [f"... {len(lines) - _SHOWN_LINES} more lines are in the log"]
    yield from (f"| {line[:_LINE_WIDTH]}" for line in lines)
    if result.diagnosis:
        yield from str(result.diagnosis).splitlines()
