"""crossarm bundle"""

import json
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.build import build_folder, cell_lock
from orchestrator.build.pipeline import Outcome
from orchestrator.bundle import assembly
from orchestrator.bundle.variants import Variant, variant_of
from orchestrator.cli import building, in_docker, options, output
from orchestrator.cli.context import make_context
from orchestrator.config.context import Context
from orchestrator.docker import runtime_image, tags
from orchestrator.docker.engine import connected
from orchestrator.host import outputs
from orchestrator.host.errors import InputError


def bundle(
    invocation: typer.Context,
    target: options.Targets = None,
    cell: options.Cells = None,
    folder: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Default: the project's dist/."),
    ] = None,
    image: Annotated[
        bool, typer.Option("--image", help="Make a container image for the board, not a tarball.")
    ] = False,
    emulated: options.Emulated = False,
    build_type: options.BuildType = None,
    locked: options.Locked = False,
    offline: options.Offline = False,
    docker: options.Docker = False,
    jobs: options.Jobs = None,
    output_format: options.OutputFormat = options.Format.TEXT,
    force: options.Force = False,
    verbose: options.Verbose = False,
) -> None:
    """Build afresh, and pack each stage with checksums, debug symbols, licences, audit and SBOM.

    The same sources give the same bytes.

    Example: crossarm bundle --target rpi4
    """
    if image and (docker or folder):
        other = "--docker" if docker else "--output"
        raise InputError(f"--image cannot be combined with {other}", "leave one of them out")
    context = make_context(verbose=verbose, offline=offline, jobs=jobs)
    choice = building.choose(context, target, cell, build_type, emulated=emulated, locked=locked)
    folder = folder or choice.manifest.folder / "dist"
    if not image:
        outputs.check_folder(folder, "--output")
    folder = folder.absolute()
    if image or docker:
        in_docker.require_engine()
    context = context.following_lock_of(choice.manifest.folder)
    plans = building.plans(choice, context)
    variants = [variant_of(p, choice.manifest, target or (), emulated=emulated) for p in plans]
    for plan, variant in zip(plans, variants, strict=True):
        if image:
            _check_tag(variant, force=force)
        else:
            assembly.check(plan, variant, folder, force=force)
        build_folder.check(plan.folder, force=force, with_docker=docker)
    if docker:
        folder.mkdir(parents=True, exist_ok=True)
        in_docker.rerun(invocation, plans, context, writes=[folder])
    made = []
    with cell_lock.taken(plans, context):
        for plan, variant in zip(plans, variants, strict=True):
            outcome = building.built(plan, context, show_notes=verbose, afresh=True)
            if image:
                line, facts = _image(outcome, variant, context, force=force)
            else:
                packed = assembly.make(outcome, variant, folder, context, force=force)
                line = f"{output.shown(packed.path)}, SHA-256 {packed.sha256}"
                facts = {"path": str(packed.path), "sha256": packed.sha256}
            made.append({"cell": plan.cell_id, "target": plan.target.name, **facts})
            if output_format is options.Format.TEXT:
                output.result(f"{plan.title}: {line}")
    if output_format is options.Format.JSON:
        output.result(json.dumps({"version": 1, "bundles": made}, indent=2))


def _check_tag(variant: "Variant", *, force: bool) -> None:
    with connected() as engine:
        tags.check(engine, tags.of(variant), variant, force=force)


def _image(
    outcome: "Outcome", variant: "Variant", context: Context, *, force: bool
) -> tuple[str, dict[str, str]]:
    _check_tag(variant, force=force)
    tag = runtime_image.build(outcome, variant, context)
    return f"image {tag}", {"image": tag}
