"""Finding a staged program, starting it, and telling whose fault its failure is."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from orchestrator.binary.elf.reader import is_elf, read_elf
from orchestrator.binary.elf.records import Kind
from orchestrator.binary.loader.board_libraries import BoardLibraries
from orchestrator.build import python_programs, stage_copy
from orchestrator.build.pipeline import Outcome
from orchestrator.config.context import Context
from orchestrator.config.values import match_name
from orchestrator.host.errors import InputError, suggest
from orchestrator.run.crash import symptoms
from orchestrator.run.crash.recorder import Recorder
from orchestrator.run.crash.symptoms import Diagnosis
from orchestrator.run.launcher import launcher_for_build, needs_of
from orchestrator.run.python import PYTHON, beside_python
from orchestrator.run.support_programs import (
    SupportPrograms,
    can_record_crashes,
    compile_support_programs,
)
from orchestrator.run.vm.boards import VirtualBoards
from orchestrator.run.vm.choice import VmOptions
from orchestrator.toolchain import render


@dataclass(frozen=True)
class Call:
    """One run of a staged program on this machine."""

    recorder: Recorder
    program: Path
    """For a Python script, the interpreter."""
    arguments: tuple[str, ...]
    cwd: Path | None = None


def staged_programs(stage: Path) -> dict[str, Path]:
    """By name for those in bin/, else by their path in the stage."""
    return {
        str(path.relative_to(stage)).removeprefix("bin/"): path
        for path in sorted(stage.rglob("*"))
        if is_elf(path) and read_elf(path).kind is Kind.EXECUTABLE
    }


def programs_of(outcome: Outcome) -> dict[str, Path]:
    """With Python and its scripts."""
    scripts = {place.name: outcome.folder / place for place in python_programs.scripts(outcome)}
    return staged_programs(outcome.folder) | scripts


def find_program(outcome: Outcome, name: str | None) -> Path:
    """The named program; or `python.main`, the only program, or the one named after the project."""
    hint, application = "a program's own arguments go after --", outcome.application
    if application and (name or application.main):
        return named_program(outcome, name or outcome.plan.manifest.name, hint)
    programs = staged_programs(outcome.folder)
    if application:
        of_packages = {outcome.folder / place for place in application.files}
        programs = {name: path for name, path in programs.items() if path not in of_packages}
        if script := match_name(outcome.plan.manifest.name, programs_of(outcome)):
            return named_program(outcome, script, hint)
        if not programs:
            raise InputError(
                "crossarm.yaml does not say which script starts the application",
                "name it as python.main, or here, as in `crossarm run python -- app.py`",
            )
    if not programs:
        raise InputError(f"{outcome.folder} holds no program", "build or install an executable")
    if name is None and len(programs) == 1:
        return next(iter(programs.values()))
    if name is None and not match_name(outcome.plan.manifest.name, programs):
        raise InputError("the stage holds several programs", f"name one of: {', '.join(programs)}")
    return named_program(outcome, name or outcome.plan.manifest.name, hint)


def named_program(outcome: Outcome, name: str, hint: str) -> Path:
    programs = programs_of(outcome)
    wanted = name.removeprefix("./").removeprefix("bin/")
    pythons = python_programs.names_of_python(outcome.plan.python)
    if outcome.application and wanted in pythons:
        return outcome.folder / PYTHON
    if found := (wanted if wanted in programs else match_name(wanted, programs)):
        return programs[found]
    if not outcome.application and (wanted in (*pythons, "pytest") or wanted.endswith(".py")):
        raise InputError(
            f'"{name}" needs Python, and crossarm.yaml has no key python',
            "add one with the packages to stage, as in `python: {requires: [numpy]}`",
        )
    if wanted.endswith(".py"):
        hint = f"start a script with Python, as in `python -- {name}`"
    if "/" in name and is_elf(Path(name)):
        runner = outcome.workspace.toolchain / render.RUN_SCRIPT
        hint = f"start any other program with {runner}"
    nearest = suggest(wanted, programs) if programs else "build or install an executable"
    raise InputError(f'the stage has no program "{name}"', f"{nearest}; {hint}")


def support_programs_for(outcome: Outcome, context: Context) -> SupportPrograms | None:
    if not can_record_crashes(outcome.plan.target):
        return None
    return compile_support_programs(outcome.setup.toolchain, context)


def stage_recorder(outcome: Outcome, context: Context) -> Recorder:
    support = support_programs_for(outcome, context)
    files = map(read_elf, filter(is_elf, outcome.folder.rglob("*")))
    needs = needs_of(elf for elf in files if elf.arch is outcome.plan.target.arch)
    launcher = launcher_for_build(outcome.setup, context, needs=needs)
    return Recorder(outcome.plan.target, launcher, support)


@contextmanager
def calling(
    outcome: Outcome,
    program: Path,
    arguments: Sequence[str],
    usual: Callable[[], Recorder],
    context: Context,
    *,
    is_timed: bool = False,
    boards: VirtualBoards | None = None,
) -> Iterator[Call]:
    """`usual` gives the recorder for a program that is not Python's. What `is_timed` is not
    emulated: for a board of this machine's architecture, the stage starts this machine's Python."""
    boards = boards or VirtualBoards(VmOptions(), context)
    if outcome.application is None:
        yield Call(boards.recorder(usual(), [outcome.folder]), program, tuple(arguments))
        return
    python = python_programs.local_python(outcome, context)
    words = python_programs.words_for(outcome, program, arguments, context.progress)
    place = PurePosixPath(program.relative_to(outcome.folder))
    stand_in = None if is_timed and python.recorder.launcher.emulator else python.stand_in
    with stage_copy.made(outcome, stand_in, words.brought, context) as copy:
        given, cwd = words.rest, None
        if place in python.scripts:
            given, cwd = (*words.pythons, *map(copy.argument, words.rest)), copy.folder
        if place in python.scripts and stand_in:
            start = python.start(copy.folder, place)
            call = Call(start.recorder, python.program, (*start.arguments, *given), cwd)
        else:
            call = Call(beside_python(usual(), copy.folder), copy.folder / place, given, cwd)
        steady = outcome.folder, copy.folder.parent
        yield replace(call, recorder=boards.recorder(call.recorder, steady))


def excused(found: Diagnosis | None, outcome: Outcome) -> Diagnosis | None:
    """For a run on this machine. The audit lets a stage use libraries that the board has."""
    target = outcome.plan.target
    if not found or outcome.setup.toolchain.board_root or target.is_native:
        return found
    missing = symptoms.NOT_FOUND.search("\n".join(found.evidence))
    if not (missing and BoardLibraries(target).find(missing[1])):
        return found
    return replace(
        found,
        evidence=(f"{target.name} has {missing[1]}, but what stands in for it here does not",),
        rules=(),
        fix="run on the board's own libraries: list that one's package in crossarm.yaml, as in "
        f"`sysroot: {{packages: [zlib1g], only: {target.board.name}}}` for libz.so.1",
    )
