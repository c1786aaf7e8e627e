"""crossarm run"""

import os
import signal
import stat
import sys
from typing import Annotated

import typer

from orchestrator.cli import options, output
from orchestrator.host.errors import InputError


def run(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PROGRAM] [-- ARGS]", help="A staged program, and its arguments."),
    ] = None,
    target: options.OneTarget = None,
    gdb: Annotated[
        bool,
        typer.Option("--gdb", help="Wait for a debugger, and print the command that attaches."),
    ] = False,
    build_type: options.BuildType = None,
    verbose: options.Verbose = False,
) -> None:
    """Build if needed, then run a staged program: natively, or under QEMU with the board's CPU.

    Exits as the program did, and explains a crash. Example: crossarm run --target rpi4 -- input.bin
    """
    from orchestrator.cli import building
    from orchestrator.cli.progress import ConsoleProgress
    from orchestrator.pipeline.run import find_program, stage_recorder
    from orchestrator.runner.debugger import run_for_debugger
    from orchestrator.runner.execution import run_attached

    name, arguments = _split(words or [])
    progress = ConsoleProgress(verbose)
    manifest = building.open_project(build_type)
    plan = building.plans_for(manifest, [target or manifest.targets[0].name], progress)[0]
    outcome = building.built(plan, progress)
    program, recorder = find_program(outcome, name), stage_recorder(outcome, progress)
    output.message(f"Running {program.name} {recorder.launcher.description}")
    if gdb:
        ending = run_for_debugger(recorder, program, arguments, _announce_debugger)
    else:
        ending = run_attached(recorder, program, arguments, _copy if _may_read_errors() else None)
    # As in a shell, Ctrl-C and a reader that has had enough need no comment.
    if ending.diagnosis and -ending.status not in (signal.SIGINT, signal.SIGPIPE):
        output.message(f"error: {ending.diagnosis}")
    raise typer.Exit(ending.shell_status)


def _announce_debugger(command: str) -> None:
    output.message(f"Waiting for a debugger. In another terminal, run:\n  {command}")


def _may_read_errors() -> bool:
    """Only where the program cannot tell: its errors go to a pipe, and one of their own."""
    errors = os.fstat(2)
    return stat.S_ISFIFO(errors.st_mode) and not os.path.samestat(errors, os.fstat(1))


def _copy(chunk: bytes) -> None:
    sys.stderr.buffer.write(chunk)
    sys.stderr.flush()


def _split(words: list[str]) -> tuple[str | None, list[str]]:
    """The parser drops the --, so the command line says how many words follow it."""
    following = len(sys.argv) - sys.argv.index("--") - 1 if "--" in sys.argv else 0
    before, arguments = words[: len(words) - following], words[len(words) - following :]
    if len(before) > 1:
        raise InputError(f'unexpected "{before[1]}"', "put the program's arguments after --")
    return (before[0] if before else None), arguments
