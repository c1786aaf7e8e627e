"""Running a built project's tests: its build system's, and the manifest's commands."""

import re
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from orchestrator.audit import wording
from orchestrator.binary.elf.reader import is_elf, read_elf
from orchestrator.build import install, programs, python_programs
from orchestrator.build.on_board import copy_to_board, stage_files
from orchestrator.build.pipeline import Outcome
from orchestrator.build.programs import support_programs_for
from orchestrator.build.stage_copy import packages_folder
from orchestrator.build.testing import commands, pytest_suite, rules
from orchestrator.build.testing.binaries import Binaries
from orchestrator.build.testing.exe_wrapper import ExeWrapper
from orchestrator.build.testing.outputs import Outputs
from orchestrator.build.testing.path_map import PathMap, path_map_of
from orchestrator.build.testing.pytest_suite import PytestSuite
from orchestrator.build.testing.python_tests import PythonTests
from orchestrator.build.testing.results import Result, Series, Verdict
from orchestrator.build.testing.sandbox_files import SandboxFiles
from orchestrator.build.testing.suite import Round, Suite
from orchestrator.config.context import Context
from orchestrator.config.manifest import NO_BUILD_SYSTEM
from orchestrator.host import atomic, credentials, private_files
from orchestrator.host.errors import CrossarmError, InputError, suggest
from orchestrator.host.progress import Progress
from orchestrator.run import redirector
from orchestrator.run.crash.python import loader_error
from orchestrator.run.crash.recorder import Recorder
from orchestrator.run.launcher import launcher_for_build, needs_of
from orchestrator.run.python import PYTHON
from orchestrator.run.remote.folder import STAGE
from orchestrator.run.remote.sandbox import BoardSandbox
from orchestrator.run.sandbox import LocalSandbox, Sandbox
from orchestrator.run.ssh import Connection
from orchestrator.run.vm.boards import VirtualBoards
from orchestrator.run.vm.choice import VmOptions
from orchestrator.toolchain import render

THREAD_VARIABLES = (
    *("CROSSARM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("BLIS_NUM_THREADS", "TVM_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "RAYON_NUM_THREADS"),
    *("TF_NUM_INTRAOP_THREADS", "LLAMA_ARG_THREADS"),
)

_FINISHED_IN_CTEST = re.compile(r" *(\d{1,9})/\d+ Test +#")


@dataclass(frozen=True)
class Schedule:
    repeat: int
    threads: tuple[int, ...]
    """Empty leaves the thread count to the tests."""
    timeout: float

    @property
    def rounds(self) -> list[int | None]:
        return [count for count in self.threads or (None,) for _ in range(self.repeat)]


@dataclass(frozen=True)
class Tests:
    outcome: Outcome
    chosen: Sequence[tuple[Suite, Sequence[str]]]
    sandbox: Sandbox
    wrapper: ExeWrapper
    scratch: Path
    outputs: Outputs
    boards: VirtualBoards
    unmatched: Sequence[str] = ()
    """The patterns that only a test of pytest's may match."""

    @property
    def log(self) -> Path:
        return self.outcome.plan.log("testing")

    @property
    def caveats(self) -> list[str]:
        """Where the tests that have run did not meet the board's conditions, as sentences."""
        found = []
        if self.boards.is_running and (scripts := self.wrapper.scripts):
            names = wording.listed(list(scripts))
            found.append(f"These tests are scripts, which run on this machine: {names}.")
        return [*found, *self.sandbox.caveats, *self.boards.shortage()]


@contextmanager
def prepared(
    outcome: Outcome,
    patterns: Sequence[str],
    connection: Connection | None,
    vm: VmOptions,
    context: Context,
) -> Iterator[Tests]:
    """The chosen tests, with their files laid out on this machine or on a board."""
    workspace, plan = outcome.workspace, outcome.plan
    with ExitStack() as stack:
        # Not in the project, which a program could then reach by a relative path.
        made = tempfile.TemporaryDirectory(dir=context.cache.folder(), prefix=".install-")
        scratch = Path(stack.enter_context(made)).resolve()
        boards = stack.enter_context(closing(VirtualBoards(vm, context)))
        outputs = stack.enter_context(closing(Outputs(workspace)))
        python = PythonTests(outcome, scratch, context) if outcome.application else None
        own = commands.find(outcome, python)
        pytests = pytest_suite.find(plan.manifest, python) if python else []
        suites: list[Suite] = [workspace.system.find_tests(workspace, scratch, context), own]
        outputs.expect()
        has_tests = bool(pytests) or any(suite.names for suite in suites)
        if plan.manifest.models:
            from orchestrator.build.testing.model_suite import ModelSuite  # noqa: PLC0415 - slow

            suites.append(models := ModelSuite(outcome, connection, boards, stack, context))
            has_tests = has_tests or models.runs_any
        if not has_tests:
            raise InputError(
                f"{plan.manifest.name} has no tests for {plan.title}",
                f"{workspace.system.how_to_add_tests}, "
                "or list commands under tests in crossarm.yaml",
            )
        chosen, unmatched = _chosen(suites, pytests, patterns)
        folders = path_map_of(outcome, scratch / "sources")
        binaries = Binaries(outcome, folders, context)
        starts = [start for suite, _ in chosen for start in suite.starts]
        started = {Path(at.argv[0]) for at in starts if at.argv}
        programs = list(filter(binaries.is_for_board, started))
        for_board = {*programs, *(filter(python.is_script, started) if python else ())}
        direct = [at for at in starts if at.argv and Path(at.argv[0]) in for_board]
        redirector = _redirector(context) if direct != starts else None
        stage = {
            place: None if path.is_dir() and not path.is_symlink() else path
            for place, path in stage_files(outcome).items()
        }
        stage |= python.beside_stage() if python else {}
        if connection:
            board = _on_board(connection, outcome, python, context)
            sandbox: Sandbox = stack.enter_context(closing(board))
        else:
            local = python_programs.local_python(outcome, context) if python else None
            recorders = [local.recorder] if local else []
            if workspace.system.name != NO_BUILD_SYSTEM or not local:
                usual = _recorder(outcome, programs, context, has_scripts=bool(redirector))
                recorders.insert(0, usual)
            if local:
                stage[STAGE / PYTHON] = stand_in = scratch / PYTHON.name
                atomic.write(stand_in, local.stand_in, executable=True)
            hidden = _hidden(outcome, folders, recorders)
            sandbox = LocalSandbox(scratch / "world", recorders[0], hidden, boards, local)
        sandbox_files = SandboxFiles(folders, binaries, sandbox, stage, python)
        stack.callback(sandbox_files.keep_written, outputs.output)
        names = {name for _, names in chosen for name in names}
        ahead = ((at.argv, at.cwd, at.variables) for at in direct if at.name in names)
        sandbox_files.expect(ahead, context.progress)
        run_script = workspace.toolchain / render.RUN_SCRIPT
        wrapper = ExeWrapper(scratch, sandbox_files, plan.target, run_script, redirector)
        yield Tests(outcome, chosen, sandbox, wrapper, scratch, outputs, boards, unmatched)
        remedy = "to give one to a test, name it by itself"
        private_files.report(sandbox_files.left_out, "the tests' folders", context.progress, remedy)


def _on_board(
    connection: Connection, outcome: Outcome, python: PythonTests | None, context: Context
) -> BoardSandbox:
    if python is None:
        return BoardSandbox(copy_to_board(connection, outcome, context))
    remote = copy_to_board(connection, outcome, context, python.for_board())
    python.board_folder = remote.folder
    return BoardSandbox(remote, STAGE / packages_folder(outcome))


def _recorder(
    outcome: Outcome, programs: Sequence[Path], context: Context, *, has_scripts: bool
) -> Recorder:
    """Nothing is known yet of the programs that a script will start."""
    needs = needs_of(map(read_elf, {*programs, *filter(is_elf, stage_files(outcome).values())}))
    needs = replace(needs, starts_programs=needs.starts_programs or has_scripts)
    launcher = launcher_for_build(outcome.setup, context, needs=needs)
    return Recorder(outcome.plan.target, launcher, support_programs_for(outcome, context))


def _hidden(outcome: Outcome, folders: PathMap, recorders: Sequence[Recorder]) -> dict[Path, bool]:
    needed = [outcome.setup.toolchain.sysroot]
    for launcher in (recorder.launcher for recorder in recorders):
        needed += launcher.library_folders
        if emulator := launcher.emulator:
            needed += [emulator.root, emulator.program.parent]
    return folders.hidden(needed)


def _redirector(context: Context) -> Path | None:
    """Scripts that name the emulator themselves do without it."""
    try:
        return redirector.compiled(install.build_machine(context).toolchain, context)
    except CrossarmError as error:
        context.progress.warning(
            f'scripts must put "$CROSSARM_RUN" before the programs that they test: {error.message}'
        )
        return None


def _chosen(
    suites: Sequence[Suite], pytests: Sequence[PytestSuite], patterns: Sequence[str]
) -> tuple[list[tuple[Suite, list[str]]], list[str]]:
    """With the patterns that have matched nothing so far."""
    names = {name for suite in (*suites, *pytests) for name in suite.names}
    chosen, unmatched = set() if patterns else set(names), []
    for pattern in patterns:
        matches = {pattern} & names or {name for name in names if fnmatchcase(name, pattern)}
        if not (matches or pytests):
            raise _no_match(pattern, names)
        unmatched += [pattern] * (not matches)
        chosen |= matches
    for suite in (suite for suite in pytests if suite.name not in patterns):
        suite.patterns = [pattern for pattern in patterns if pattern not in names]
        chosen |= {suite.name} if suite.patterns else set()
    wanted = ((s, [name for name in s.names if name in chosen]) for s in (*suites, *pytests))
    return [(suite, names) for suite, names in wanted if names], unmatched


def _no_match(pattern: str, names: Collection[str]) -> InputError:
    return InputError(f'no test matches "{pattern}"', suggest(pattern, names))


def run_tests(tests: Tests, schedule: Schedule, progress: Progress) -> list[Series]:
    runs: dict[tuple[str, int], list[tuple[int | None, Result]]] = {}
    rounds, done = schedule.rounds, 0
    total = len(rounds) * sum(len(names) for _, names in tests.chosen)
    tests.log.parent.mkdir(parents=True, exist_ok=True)
    with (
        progress.step(f"Testing for {tests.outcome.plan.title}") as step,
        tests.log.open("w", encoding="utf-8", errors="replace", buffering=1) as log,
    ):

        def on_line(line: str) -> None:
            log.write((line := credentials.masked(line)) + "\n")
            step.output(line)
            if finished := _FINISHED_IN_CTEST.match(line):  # its results come only at its end
                step.advance(min(done + int(finished[1]), total), total)

        for number, threads in enumerate(rounds, 1):
            on_line(
                f"== run {number} of {len(rounds)}" + (f", {threads} threads" if threads else "")
            )
            this = Round(
                tests.outcome.workspace,
                tests.wrapper,
                tests.scratch,
                threads,
                thread_variables(threads),
                schedule.timeout,
                on_line,
            )
            seen: Counter[str] = Counter()  # two tests may share a name
            for result in _results(tests, this):
                seen[result.name] += 1
                runs.setdefault((result.name, seen[result.name]), []).append((threads, result))
                if result.diagnosis:
                    log.write(credentials.masked(f"{result.diagnosis}\n"))
                step.advance(min(done := done + 1, total), total)
    return [Series(name, tuple(results)) for (name, _), results in runs.items()]


def _results(tests: Tests, this: Round) -> Iterator[Result]:
    outcome, has_failed = tests.outcome, False
    for suite, names in tests.chosen:
        for result in suite.run(names, this):
            has_failed |= result.verdict is Verdict.FAILED
            name, raised = result.name, result.raised
            diagnosis = (
                result.diagnosis
                or loader_error(name, raised, outcome.plan.target.board)
                or python_programs.left_out(name, raised, outcome, is_test=True)
            )
            if isinstance(tests.sandbox, LocalSandbox):
                diagnosis = programs.excused(diagnosis, outcome)
            yield replace(result, output=credentials.masked(result.output), diagnosis=diagnosis)
        if isinstance(suite, rules.Rules):
            tests.outputs.set_aside()  # or the next round would find its tests up to date
    pytests = [suite for suite, _ in tests.chosen if isinstance(suite, PytestSuite)]
    for pattern in () if has_failed else tests.unmatched:  # a file that failed may hold its test
        if not any(pattern in suite.matched for suite in pytests):
            raise _no_match(pattern, {name for suite in pytests for name in suite.known})


def thread_variables(threads: int | None) -> dict[str, str]:
    return dict.fromkeys(THREAD_VARIABLES, str(threads)) if threads else {}
