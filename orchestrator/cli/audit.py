"""`crossarm audit`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import output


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
            help="Programs, libraries, objects, archives, folders, wheels, tarballs, zips or debs.",
        ),
    ],
    target: Annotated[
        str, typer.Option("--target", "-t", metavar="T", help="BOARD or BOARD/SYSTEM.")
    ],
    link: Annotated[
        Link | None, typer.Option(help="What the objects and archives will be linked into.")
    ] = None,
    sysroot: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A copy of the board's files, for its real libraries."),
    ] = None,
    library_path: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="An audited folder that will be on LD_LIBRARY_PATH."),
    ] = None,
    waivers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A list of waivers, or a manifest.")
    ] = None,
    run: Annotated[
        bool, typer.Option("--run", help="Also load each library and run each program, under QEMU.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    allocators: Annotated[
        bool,
        typer.Option("--allocators", help="Also show who serves malloc, free, new and delete."),
    ] = False,
    report_format: Annotated[Format, typer.Option("--format")] = Format.TEXT,
) -> None:
    """Tell from the bytes whether binaries will load and run on a board."""
    from importlib.metadata import version

    from orchestrator.audit import allocator_map
    from orchestrator.audit import report as reports
    from orchestrator.audit.engine import judge
    from orchestrator.audit.subject import open_subject
    from orchestrator.binary.linker import LinkOutput
    from orchestrator.project.targets import find_target
    from orchestrator.project.waivers import WaiverFile, load_waiver_file

    accepted = load_waiver_file(waivers) if waivers else WaiverFile()
    with open_subject(
        paths,
        find_target(target),
        link=LinkOutput(link) if link else None,
        sysroot=sysroot,
        library_path=library_path or (),
        will_run=run,
    ) as subject:
        observed = []
        if run:
            from orchestrator.cli.progress import ConsoleProgress
            from orchestrator.pipeline.trial import trial_findings

            observed = trial_findings(subject, library_path or (), ConsoleProgress())
        report = judge(subject, accepted.waivers, observed)
        if report_format is Format.SARIF:
            output.result(reports.as_sarif(report, version("crossarm")))
        elif report_format is Format.JSON:
            extra = {"allocators": allocator_map.as_json(subject)} if allocators else {}
            output.result(reports.as_json(report, **extra))
        else:
            tables = [allocator_map.as_text(subject)] if allocators else []
            output.result("\n\n".join((*tables, reports.as_text(report))))
    if report.failed(strict or accepted.strict):
        raise typer.Exit(1)
