"""crossarm run"""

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
    build_type: options.BuildType = None,
    verbose: options.Verbose = False,
) -> None:
    """Build if needed, then run a staged program: natively, or under QEMU with the board's CPU.

    Exits as the program did. Example: crossarm run --target rpi4 -- input.bin
    """
    from orchestrator.cli import session
    from orchestrator.cli.progress import ConsoleProgress
    from orchestrator.host import process
    from orchestrator.pipeline.run import find_program, stage_launcher

    name, arguments = _split(words or [])
    progress = ConsoleProgress(verbose)
    manifest = session.open_project(build_type)
    plan = session.plans_for(manifest, [target or manifest.targets[0].name], progress)[0]
    outcome = session.built(plan, progress)
    program, launcher = find_program(outcome, name), stage_launcher(outcome, progress)
    output.message(f"Running {program.name} {launcher.description}")
    status = process.attach([*launcher.prefix, program, *arguments], env=launcher.environment())
    raise typer.Exit(status if status >= 0 else 128 - status)


def _split(words: list[str]) -> tuple[str | None, list[str]]:
    """The parser drops the --, so the command line says how many words follow it."""
    following = len(sys.argv) - sys.argv.index("--") - 1 if "--" in sys.argv else 0
    before, arguments = words[: len(words) - following], words[len(words) - following :]
    if len(before) > 1:
        raise InputError(f'unexpected "{before[1]}"', "put the program's arguments after --")
    return (before[0] if before else None), arguments
