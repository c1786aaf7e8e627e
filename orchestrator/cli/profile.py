"""crossarm profile"""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import measuring, options, profiling
from orchestrator.cli.context import make_context
from orchestrator.host.errors import InputError


def profile(
    invocation: typer.Context,
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PROGRAM] [-- ARGS]",
            help="A staged program; or the path of a program or a stage, which is used as it is.",
        ),
    ] = None,
    target: measuring.Targets = None,
    cell: measuring.Cells = None,
    html: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The page. Default: profile.html beside the stage."),
    ] = None,
    svg: Annotated[Path | None, typer.Option(metavar="FILE", help="The picture alone.")] = None,
    save_to: measuring.Output = None,
    baseline: measuring.Baseline = None,
    threshold: measuring.Threshold = None,
    function: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only functions with TEXT in their names.")
    ] = None,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="Rows of the table.")] = 15,
    on: Annotated[
        str | None, typer.Option(metavar="ssh://HOST", help="Measure the roofs on this board.")
    ] = None,
    measure: Annotated[
        bool, typer.Option("--measure", help="Measure the roofs on this machine.")
    ] = False,
    roofs_only: Annotated[
        bool, typer.Option("--roofs-only", help="Print the roofs for a target file, and stop.")
    ] = False,
    debug_dir: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", exists=True, file_okay=False, help="Holds split debug files."),
    ] = None,
    sysroot: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            exists=True,
            file_okay=False,
            help="The board's files, for a program that is given by its path.",
        ),
    ] = None,
    form: options.OutputFormat = options.Format.TEXT,
    build_type: options.BuildType = None,
    locked: options.Locked = False,
    offline: options.Offline = False,
    jobs: options.Jobs = None,
    force: options.Force = False,
    verbose: options.Verbose = False,
) -> None:
    """Count what each function executes under QEMU, and draw a roofline.

    Example: crossarm profile --target rpi5 -- input.bin
    """
    # A program that is already built is run with the lock's tools too.
    context = make_context(verbose=verbose, offline=offline, jobs=jobs).following_lock_of(
        Path.cwd()
    )
    name, arguments = options.split_words(invocation, words or [])
    source = profiling.Source(
        name, target or [], cell or [], build_type, sysroot, locked, on, measure
    )
    if roofs_only:
        if any((html, svg, save_to, baseline, threshold)):
            raise InputError(
                "--roofs-only runs no program, so it draws, saves and compares nothing",
                "leave out those options; `> FILE` keeps the roofs",
            )
        profiling.show_roofs(source, form, context)
        return
    report = profiling.Report(form, top, html, svg, save_to, baseline, threshold, force)
    profiling.run(source, arguments, function or None, debug_dir or [], report, context)
