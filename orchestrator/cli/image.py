"""crossarm image"""

import json
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.build import build_folder
from orchestrator.cli import building, options, output
from orchestrator.cli.context import make_context
from orchestrator.cli.options import Format
from orchestrator.config.image import parse
from orchestrator.docker import base, build_image, context_folder, image_python, tags
from orchestrator.docker.build_image import Contents
from orchestrator.docker.engine import connected
from orchestrator.host import outputs
from orchestrator.host.errors import InputError, WorkError
from orchestrator.lock import fetch


def image(
    target: options.Targets = None,
    cell: options.Cells = None,
    tag: Annotated[
        str | None, typer.Option("--tag", metavar="NAME", help="One more name for the image.")
    ] = None,
    with_dependencies: Annotated[
        bool, typer.Option("--with-dependencies", help="Add the project's built dependencies.")
    ] = False,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="DIR", help="Only write the Dockerfile and its files to DIR."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show the Dockerfile; pull and build nothing.")
    ] = False,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Build every layer again.")] = False,
    locked: options.Locked = False,
    offline: options.Offline = False,
    output_format: options.OutputFormat = Format.TEXT,
    force: options.Force = False,
    verbose: options.Verbose = False,
) -> None:
    """Build a Docker image that holds this crossarm and the project's toolchains.

    Example: crossarm image --with-dependencies --tag detector-build:1
    """
    if (name := parse(tag, "--tag") if tag is not None else None) and name.digest:
        raise InputError("--tag cannot hold a digest", "write NAME or NAME:TAG")
    if name and folder:
        raise InputError("--output builds no image for --tag to name", "leave out one of the two")
    if folder:
        outputs.check_folder(folder, "--output")
        context_folder.check(folder, force=force)
    context = make_context(verbose=verbose, offline=offline)
    choice = building.choose(context, target, cell, locked=locked)
    with ExitStack() as stack:
        engine = None
        with suppress(*[WorkError] if dry_run or folder else []):
            engine = stack.enter_context(connected())
        if engine and name and not dry_run:
            tags.check(engine, name.name, force=force)
        context = context.following_lock_of(choice.manifest.folder)
        plans = building.plans(choice, context)
        found = base.resolve(engine, choice.manifest, context, locked=locked, pull=not dry_run)
        contents = build_image.contents_for(found, plans, context)
        if dry_run:
            shown = build_image.dockerfile(contents, context, with_dependencies=with_dependencies)
            _report(contents, output_format, shown.rstrip(), dockerfile=shown)
            return
        for plan in plans if with_dependencies else ():
            build_folder.check(plan.folder, force=force)  # their log goes there
        for plan in plans:
            fetch.for_plan(plan, context)
        if with_dependencies:
            contents = build_image.with_dependencies(contents, plans, context)
        if folder:
            python = image_python.interpreter_of(engine, found)
            with build_image.build_context(contents, python, context) as files:
                context_folder.write(files, folder, context.progress, force=force)
            where = output.shown(folder.absolute())
            said = f"wrote the Dockerfile and its files, for Python {python.version}, to {where}"
            _report(contents, output_format, said, folder=str(folder.absolute()))
        elif engine:
            build_image.build(engine, contents, context, use_cache=not no_cache)
            if name:
                engine.name(contents.tag, name)
            names = [name.name, contents.tag] if name else [contents.tag]
            _report(contents, output_format, names[0], tags=names)


def _report(contents: "Contents", output_format: Format, text: str, **facts: object) -> None:
    whole = {
        "version": 1,
        "base": {"name": contents.base.name, "digest": contents.base.digest},
        "tools": {pin.name: pin.version for pin in contents.pins},
        "packages": contents.packages,
    }
    output.result(json.dumps(whole | facts, indent=2) if output_format is Format.JSON else text)
