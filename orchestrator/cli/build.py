"""crossarm build"""

import json
from collections.abc import Sequence
from typing import Annotated

import typer

from orchestrator.build import build_folder, inputs, matrix
from orchestrator.build.matrix import CellResult
from orchestrator.build.plan import Plan
from orchestrator.build.unchanged import LastBuild, Printed
from orchestrator.cli import building, options, output
from orchestrator.cli.cells import Reports, Run
from orchestrator.cli.context import make_context
from orchestrator.cli.tables import table
from orchestrator.config.cells import Cell
from orchestrator.config.recipes import Recipe
from orchestrator.host.errors import InputError
from orchestrator.host.text import aligned


def build(
    invocation: typer.Context,
    target: options.Targets = None,
    cell: options.Cells = None,
    list_cells: Annotated[
        bool, typer.Option("--list", help="Show the cells of the matrix; plan nothing.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the contract and the plan; compile nothing.")
    ] = False,
    emulated: options.Emulated = False,
    update_sysroot: Annotated[
        bool, typer.Option("--update-sysroot", help="Take the sysroot's newest packages.")
    ] = False,
    verify: Annotated[
        bool,
        typer.Option("--verify-reproducible", help="Build twice more, with no cache, and compare."),
    ] = False,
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
    """Build the project on its dependencies, stage it and audit the stage.

    A cell that fails does not stop the others.

    Example: crossarm build --target rpi4
    """
    if verify and (dry_run or list_cells):
        raise InputError("--verify-reproducible has to build", "leave out --dry-run and --list")
    as_json = output_format is options.Format.JSON
    context = make_context(verbose=verbose, offline=offline, jobs=jobs, locked=locked)
    choice = building.choose(
        context,
        target,
        cell,
        build_type,
        emulated=emulated,
        update_sysroot=update_sysroot,
        locked=locked,
    )
    if list_cells:
        output.result(_listed_as_json(choice.cells) if as_json else _listed(choice.cells))
        return
    run = Run(choice, Reports(junit, json_file, sarif, as_json), context, force, verbose)
    run.plan(in_docker=invocation if docker and not dry_run else None, builds=not dry_run)
    last: LastBuild | None = invocation.obj
    current = None
    if dry_run:
        for _, plan in matrix.unfailed(run.results):
            run.result(_described(plan))
    else:
        plans = [plan for _, plan in matrix.unfailed(run.results)]
        before = (
            inputs.before_building(plans, target or (), last.started, context) if last else None
        )
        with build_folder.turn(plans, context):
            run.build(parallel, show_notes=verbose)
            if verify:
                _verify(run)
            if before and not any(each.error for each in run.results):
                outcomes = [each.outcome for each in run.results if each.outcome]
                current = inputs.after_building(before, outcomes, context)
    if run.needs_table:
        run.show_table([_summary(each) for each in run.results])
    elif not dry_run:
        for each in run.results:
            if not each.error:
                run.result(f"{each.cell.title}: {_summary(each)}")
    run.finish()
    if last and current:
        last.keep(Printed(run.printed, output.warnings), current)


def _verify(run: Run) -> None:
    from orchestrator.bundle import reproducible  # noqa: PLC0415 - slow to load, and seldom used

    for result, plan in matrix.unfailed(run.results):
        with result.trying(matrix.Phase.VERIFY):
            run.result(reproducible.verify(plan, run.context))
        run.show_failure(result)


def _summary(result: CellResult) -> str:
    if (outcome := result.outcome) is None:
        return "planned"
    count = len(outcome.report.findings) + len(outcome.report.waived)
    remarks = f" with {count} remark{'s' * (count > 1)} (see --verbose)" if count else ""
    return f"audit passed{remarks}, staged in {output.shown(outcome.folder)}"


def _listed(cells: Sequence[Cell]) -> str:
    axes = list(dict.fromkeys(axis for cell in cells for axis in cell.values))
    rows = [(c.id, c.target.name, *(c.values.get(axis) or "-" for axis in axes)) for c in cells]
    return "\n".join(table([("cell", "target", *axes), *rows]))


def _listed_as_json(cells: Sequence[Cell]) -> str:
    return json.dumps({"version": 1, "cells": [cell.described() for cell in cells]}, indent=2)


def _built_for(recipe: Recipe) -> str:
    if recipe.is_tool:
        return "build machine"
    return "baseline CPU" if recipe.dispatches else "exact CPU"


def _described(plan: Plan) -> str:
    steps = [
        (
            f"{each.name} {each.version}",
            f"from source, for the {_built_for(each.recipe)}",
            " ".join(f"{name}={value}" for name, value in each.options.items()),
        )
        for each in plan.requirements
    ]
    steps += [
        (
            f"{each.name} {each.version}",
            f"from source, for the {'build machine' if each.is_tool else 'exact CPU'}",
            " ".join([f"({plan.conanfile.title})", *map("=".join, each.options.items())]),
        )
        for each in {(n.pattern, n.role): n for n in reversed(plan.conanfile.packages)}.values()
    ]
    steps += [
        (each.name, "prebuilt", " ".join(library.shown for library in each.loaded))
        for each in plan.prebuilts
    ]
    if (python := plan.python) and plan.manifest.python:
        asked = " ".join(each.text() for each in plan.manifest.python.requires)
        steps.append((f"Python {python.series}", "packages, as its pip chooses", asked))
    steps.append((plan.manifest.name, plan.manifest.build.type, f"to {output.shown(plan.stage)}"))
    return "\n".join(
        [
            f"{plan.title}: contract",
            *aligned(plan.contract.explained(), indent="  "),
            f"{plan.title}: plan",
            *aligned(steps, indent="  "),
        ]
    )
