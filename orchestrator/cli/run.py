"""crossarm run"""

import os
import signal
import stat
from contextlib import ExitStack, closing
from functools import partial
from typing import Annotated

import typer

from orchestrator.build import build_folder, programs, python_programs
from orchestrator.build.on_board import copy_to_board
from orchestrator.build.programs import find_program, stage_recorder
from orchestrator.build.stage.debug_files import debugger_options
from orchestrator.cli import building, devices, options, output, virtual_board
from orchestrator.cli.context import make_context
from orchestrator.host.errors import InputError
from orchestrator.run.debugger import run_for_debugger
from orchestrator.run.execution import run_attached
from orchestrator.run.vm.boards import VirtualBoards


def run(
    invocation: typer.Context,
    words: options.Program = None,
    target: options.OneTarget = None,
    cell: options.OneCell = None,
    on: options.On = None,
    vm: options.Vm = False,
    memory: options.Memory = None,
    network: options.Network = False,
    gdb: Annotated[
        bool,
        typer.Option("--gdb", help="Wait for a debugger, and print the command that attaches."),
    ] = False,
    emulated: options.Emulated = False,
    build_type: options.BuildType = None,
    locked: options.Locked = False,
    offline: options.Offline = False,
    jobs: options.Jobs = None,
    force: options.Force = False,
    verbose: options.Verbose = False,
) -> None:
    """Build if needed, then run a staged program: natively, under QEMU, or on a board.

    Exits as the program did, and explains a crash.

    Example: crossarm run --target rpi4 -- input.bin
    """
    name, arguments = options.split_words(invocation, words or [])
    if gdb and on is not None:
        raise InputError(
            "--gdb works only on this machine", "leave out --on, or use gdbserver there"
        )
    wanted = virtual_board.vm_options(
        vm or memory is not None or network, memory, network=network, on=on
    )
    if gdb and wanted.enabled:
        raise InputError("--gdb does not work on a virtual board", "debug without --vm")
    context = make_context(verbose=verbose, offline=offline, jobs=jobs, locked=locked)
    copy_errors = output.pass_on if _may_read_errors() else None
    asked = building.choose(context, target, cell, build_type, emulated=emulated, locked=locked)
    with devices.on_device(asked, on, context) as (choice, connection), ExitStack() as stack:
        context = context.following_lock_of(choice.manifest.folder)
        plan = building.one_plan(choice, context)
        virtual_board.check_vm(wanted, [plan.target])
        build_folder.check(plan.folder, force=force)
        with build_folder.turn([plan], context):
            outcome = building.built(plan, context)
            stack.enter_context(build_folder.running(plan))
        program = find_program(outcome, name)
        if connection:
            given = python_programs.words_for(outcome, program, arguments, context.progress)
            site = copy_to_board(connection, outcome, context, brought=given.brought)
            output.message(f"Running {program.name} {site.description}")
            ending = site.run_attached(program, (*given.pythons, *given.rest), copy_errors)
        else:
            boards = stack.enter_context(closing(VirtualBoards(wanted, context)))
            usual = partial(stage_recorder, outcome, context)
            call = stack.enter_context(
                programs.calling(outcome, program, arguments, usual, context, boards=boards)
            )
            output.message(f"Running {program.name} {call.recorder.launcher.description}")
            what = call.recorder, call.program, call.arguments
            if gdb:
                paths = debugger_options(outcome.workspace)
                ending = run_for_debugger(*what, _announce_debugger, paths, call.cwd)
            else:
                ending = run_attached(*what, copy_errors, name=program.name, cwd=call.cwd)
            for each in boards.shortage():
                output.message(each)
            if boards.has_strays():
                context.progress.warning(
                    f"processes that {program.name} left running end with the virtual board"
                )
    found = ending.diagnosis if connection else programs.excused(ending.diagnosis, outcome)
    found = found or python_programs.left_out(program.name, ending.raised, outcome)
    # As in a shell, Ctrl-C and a reader that has had enough need no comment.
    if found and -ending.status not in (signal.SIGINT, signal.SIGPIPE):
        output.message(f"error: {found}")
    raise typer.Exit(ending.shell_status)


def _announce_debugger(command: str) -> None:
    output.message(f"Waiting for a debugger. In another terminal, run:\n  {command}")


def _may_read_errors() -> bool:
    """Only where the program cannot tell: its errors go to a pipe, and one of their own."""
    errors = os.fstat(2)
    return stat.S_ISFIFO(errors.st_mode) and not os.path.samestat(errors, os.fstat(1))
