"""crossarm infer"""

import json
import math
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.build.inference import job
from orchestrator.build.inference.subjects import Terms
from orchestrator.cli import building, options, output, tables, virtual_board
from orchestrator.cli.context import make_context
from orchestrator.config.context import Context
from orchestrator.config.location import find_manifest
from orchestrator.config.targets import find_target
from orchestrator.host.errors import CrossarmError, InputError
from orchestrator.infer import report
from orchestrator.infer.agreement import Tolerance
from orchestrator.infer.check import USUAL_SECONDS
from orchestrator.infer.network import Given
from orchestrator.infer.result import Result, failure
from orchestrator.run.ssh import Address


def infer(
    model: Annotated[
        Path | None,
        typer.Argument(
            metavar="[MODEL]", help="An ONNX, TFLite or GGUF file. Default: the manifest's models."
        ),
    ] = None,
    target: options.Targets = None,
    cell: options.Cells = None,
    on: options.On = None,
    vm: options.Vm = False,
    memory: options.Memory = None,
    runtime: Annotated[
        str | None,
        typer.Option(
            metavar="NAME[=VERSION]",
            help="The makers' release, or a wheel's path. Default: the project's, or the newest.",
        ),
    ] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option(
            "--input",
            metavar="[NAME=]FILE",
            help="A .npy, an .npz, a picture, or a prompt. Default: seeded values.",
        ),
    ] = None,
    shape: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=SIZE", help="A dynamic dimension, or as in images=1x3x640x640."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="For the seeded inputs.")] = 0,
    rtol: Annotated[
        float | None, typer.Option(metavar="X", help="The error allowed, relative to each value.")
    ] = None,
    atol: Annotated[
        float | None, typer.Option(metavar="X", help="The absolute error allowed besides.")
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(metavar="S", help=f"Seconds for each run. Default: {USUAL_SECONDS:g}."),
    ] = None,
    build_type: options.BuildType = None,
    locked: options.Locked = False,
    offline: options.Offline = False,
    jobs: options.Jobs = None,
    output_format: options.OutputFormat = options.Format.TEXT,
    verbose: options.Verbose = False,
) -> None:
    """Run a model with each board's CPU, and compare its answers with this machine's.

    A project's own build of the runtime is used, or else its makers'. A target that fails does not
    stop the others.

    Example: crossarm infer detector.onnx --target rpi4 --target rpi5
    """
    context = make_context(verbose=verbose, offline=offline, jobs=jobs, locked=locked)
    titles = target or []
    try:
        terms = Terms(
            Given(inputs or (), shape or (), seed),
            Tolerance(_checked(rtol, "--rtol"), _checked(atol, "--atol")),
            None if timeout is None else options.checked_timeout(timeout),
        )
        context = context.following_lock_of(Path.cwd())
        project = _project(context, target, cell, build_type, locked=locked)
        targets = [find_target(each) for each in target or ()]
        titles = [e.title for e in project.cells] if project else [e.name for e in targets]
        address = None if on is None else Address.parse(on)
        wanted = virtual_board.vm_options(vm or memory is not None, memory, on=on)
        virtual_board.check_vm(
            wanted, [each.target for each in project.cells] if project else targets
        )
        request = job.Request(model, targets, project, runtime, terms, address, wanted)
        rows = job.run(request, context)
    except CrossarmError as error:
        if output_format is options.Format.JSON:
            _print_json([Result(e, str(model or ""), remarks=(failure(error),)) for e in titles])
        raise
    _show([each.result for each in rows], output_format, names_models=model is None)
    if not all(each.result.passed for each in rows):
        raise typer.Exit(2 if any(each.is_bad_input for each in rows) else 1)


def _project(
    context: Context,
    targets: Sequence[str] | None,
    cells: Sequence[str] | None,
    build_type: str | None,
    *,
    locked: bool,
) -> job.Project | None:
    if find_manifest(Path.cwd()) is None and not (cells or build_type or locked):
        return None
    choice = building.choose(context, targets, cells, build_type, locked=locked)
    return job.Project(
        choice.manifest, choice.cells, lambda plans: building.check_lock(choice, plans, context)
    )


def _checked(tolerance: float | None, option: str) -> float | None:
    if tolerance is not None and not (math.isfinite(tolerance) and tolerance >= 0):
        raise InputError(f"{option} cannot be {tolerance:g}", "give 0 or more, such as 1e-3")
    return tolerance


def _print_json(results: Sequence[Result]) -> None:
    output.result(json.dumps(report.as_json(results), indent=2))


def _show(results: Sequence[Result], output_format: options.Format, *, names_models: bool) -> None:
    if output_format is options.Format.JSON:
        _print_json(results)
    for number, (model, group) in enumerate(groupby(results, lambda each: each.model)):
        own = list(group)
        if output_format is options.Format.TEXT:
            heading = [*[""] * bool(number), model] * names_models
            lines = (*heading, *tables.table(report.rows(own)), *report.terms(own))
            output.result("\n".join(lines))
        for paragraph in (each for result in own for each in report.explanations(result)):
            output.message(paragraph)
