"""crossarm image"""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import building, options, output
from orchestrator.cli.context import make_context
from orchestrator.cli.options import Format
from orchestrator.config.image import parse
from orchestrator.docker import build_context, build_image
from orchestrator.docker.build_image import BuildImage
from orchestrator.host import outputs
from orchestrator.host.errors import InputError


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
        build_context.check_folder(folder, force=force)
    context = make_context(verbose=verbose, offline=offline)
    choice = building.choose(context, target, cell, locked=locked)
    asked = build_image.Options(
        name, folder, with_dependencies, dry_run, use_cache=not no_cache, locked=locked, force=force
    )
    result = build_image.make(choice.manifest, partial(building.plans, choice), asked, context)
    made = result.image
    if dry_run:
        _report(made, output_format, result.dockerfile.rstrip(), dockerfile=result.dockerfile)
    elif folder and (python := result.python):
        where = output.shown(folder.absolute())
        said = f"wrote the Dockerfile and its files, for Python {python.version}, to {where}"
        _report(made, output_format, said, folder=str(folder.absolute()))
    else:
        names = [name.name, made.tag] if name else [made.tag]
        _report(made, output_format, names[0], tags=names)


def _report(made: BuildImage, output_format: Format, text: str, **facts: object) -> None:
    whole = {
        "version": 1,
        "base": {"name": made.base.name, "digest": made.base.digest},
        "tools": {pin.name: pin.version for pin in made.pins},
        "packages": made.packages,
    }
    output.result(json.dumps(whole | facts, indent=2) if output_format is Format.JSON else text)
