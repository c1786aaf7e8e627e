"""crossarm audit"""

import json
import sys
from contextlib import ExitStack
from enum import StrEnum
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.audit import allocator_map, sarif
from orchestrator.audit import report as reports
from orchestrator.audit.engine import judge
from orchestrator.audit.subject import open_subject
from orchestrator.audit.wording import listed
from orchestrator.binary.loader.linker import LinkOutput
from orchestrator.build.models import pinned_around
from orchestrator.cli import completion, options, output, virtual_board
from orchestrator.cli.context import make_context
from orchestrator.config.manifest import load_waiver_file
from orchestrator.config.python import choose
from orchestrator.config.targets import find_target
from orchestrator.config.waivers import AuditSettings
from orchestrator.host import machine, tree
from orchestrator.host.errors import InputError
from orchestrator.host.progress import Progress
from orchestrator.models.runtimes import ModelScope, parse_runtime
from orchestrator.python import audit_inputs


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"


class Link(StrEnum):
    SHARED = "shared"
    EXECUTABLE = "executable"


def audit(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...",
            help="Programs, libraries, objects, archives, models, folders, wheels, tarballs, zips "
            "or debs; a virtual environment; or requirements files, pyproject.toml or pylock.toml.",
        ),
    ],
    target: Annotated[
        str,
        typer.Option(
            "--target",
            "-t",
            metavar="T",
            help="BOARD or BOARD/SYSTEM, such as rpi4/debian11, or a target file.",
            autocompletion=completion.targets,
        ),
    ],
    python: Annotated[
        str | None,
        typer.Option(
            metavar="VERSION", help="The board's Python. Default: the one that its system ships."
        ),
    ] = None,
    link: Annotated[
        Link | None,
        typer.Option(
            case_sensitive=False, help="What the objects and archives will be linked into."
        ),
    ] = None,
    sysroot: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A copy of the board's files, for its real libraries."),
    ] = None,
    library_path: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="An audited folder that will be on LD_LIBRARY_PATH."),
    ] = None,
    runtime: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VERSION", help="The runtime that will read the models."),
    ] = None,
    waivers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A list of waivers, or a manifest.")
    ] = None,
    run: Annotated[
        bool,
        typer.Option(
            "--run",
            help="Also load each library, run each program and import each package, under QEMU.",
        ),
    ] = False,
    vm: options.VmByPages = None,
    memory: options.Memory = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    allocators: Annotated[
        bool,
        typer.Option("--allocators", help="Also show who serves malloc, free, new and delete."),
    ] = False,
    report_format: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="How to print the result.")
    ] = Format.TEXT,
) -> None:
    """Tell from the bytes whether binaries, packages and models will load and run on a board.

    Example: crossarm audit build/rpi4-debian12/stage --target rpi4
    """
    accepted = load_waiver_file(waivers) if waivers else AuditSettings()
    strict = strict or accepted.strict
    context = make_context().following_lock_of(Path.cwd())
    board = find_target(target)
    wanted = virtual_board.vm_options(vm, memory)
    if wanted.enabled and not run:
        raise InputError("a virtual board is of use only to --run", "add --run")
    virtual_board.check_vm(wanted, [board])
    given = [parse_runtime(each) for each in runtime or ()]
    models = ModelScope(given, partial(pinned_around, Path.cwd(), board, context=context))
    requirements = audit_inputs.requirements_among(paths)
    for flag, value in (("--link", link), ("--library-path", library_path)):
        if requirements and value:
            raise InputError(f"{flag} does not go with requirements files", "leave it out")
    place = audit_inputs.place_for(paths, board, python, sysroot, context)
    # In a log, two more lines for every audit would only be noise.
    terminal = context.progress if sys.stderr.isatty() else Progress()
    with ExitStack() as stack:
        adviser = None
        if requirements:
            from orchestrator.python import advice, auditing  # noqa: PLC0415 - slow
            from orchestrator.python.application import choices  # noqa: PLC0415

            chosen = place.python or choose(board)
            terms = auditing.Terms(place.sysroot, place.root, accepted.waivers, run)
            locked = choices.locked(context.lock, board, machine.architecture())
            preferred = choices.distributions(locked, choices.PACKAGES)
            adviser = advice.Adviser.resolving(
                requirements, chosen, terms, context, target, preferred
            )
            wheels = adviser.wheels().values()
            opening = auditing.open_installed(wheels, chosen, terms, context, models)
        else:
            opening = open_subject(
                paths,
                board,
                link=LinkOutput(link) if link else None,
                sysroot=place.sysroot,
                library_path=library_path or (),
                will_run=run,
                models=models,
                python=place.python,
            )
        with terminal.step(f"Reading {listed(path.name or str(path) for path in paths)}"):
            subject = stack.enter_context(opening)
        _ = subject.model_fits  # between the bars, as a download for it draws its own
        observed = list(adviser.findings()) if adviser else []
        if run:
            from orchestrator.python import auditing  # noqa: PLC0415 - slow

            observed += auditing.run_findings(
                subject, library_path or (), place.root, context, vm=wanted
            )
        with terminal.step(f"Auditing for {board.name}"):
            report = judge(subject, accepted.waivers, observed, strict=strict)
        report = adviser.advise(report) if adviser else report
        if report_format is Format.SARIF:
            files, root = subject.inventory, tree.repository_of(Path.cwd())

            def find(name: str) -> Path | None:
                if name == str(waivers):
                    return waivers
                return first if adviser else files.file_of(name)

            first = requirements.files[0] if requirements else files.first_file()
            audited = sarif.Audit(report, find, first)
            output.result(
                json.dumps(sarif.document([audited], root, version("crossarm")), indent=2)
            )
        elif report_format is Format.JSON:
            extra: dict[str, object] = {"python": adviser.as_json()} if adviser else {}
            extra |= {"allocators": allocator_map.as_json(subject)} if allocators else {}
            output.result(reports.as_json(report, **extra))
        else:
            tables = [adviser.as_text()] if adviser else []
            tables += [allocator_map.as_text(subject)] if allocators else []
            output.result("\n\n".join((*tables, reports.as_text(report))))
    if report.failed(strict):
        raise typer.Exit(1)
