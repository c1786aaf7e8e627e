"""crossarm bundle"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli import options, output
from orchestrator.host import outputs
from orchestrator.host.errors import InputError

if TYPE_CHECKING:
    from orchestrator.build.pipeline import Outcome
    from orchestrator.bundle.variants import Variant
    from orchestrator.host.progress import Progress


def bundle(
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
    import json

    from orchestrator.build import build_folder, cell_lock
    from orchestrator.bundle import assembly
    from orchestrator.bundle.variants import variant_of
    from orchestrator.cli import building, in_docker
    from orchestrator.cli.progress import ConsoleProgress

    if image and (docker or folder):
        other = "--docker" if docker else "--output"
        raise InputError(f"--image cannot be combined with {other}", "leave one of them out")
    progress = ConsoleProgress(verbose)
    choice = building.choose(
        target, cell, build_type, emulated=emulated, locked=locked, offline=offline, jobs=jobs
    )
    folder = folder or choice.manifest.folder / "dist"
    if not image:
        outputs.check_folder(folder, "--output")
    folder = folder.absolute()
    if image or docker:
        in_docker.require_engine()
    plans = building.plans(choice, progress)
    variants = [variant_of(p, choice.manifest, target or (), emulated=emulated) for p in plans]
    for plan, variant in zip(plans, variants, strict=True):
        if image:
            _check_tag(variant, force=force)
        else:
            assembly.check(plan, variant, folder, force=force)
        build_folder.check(plan.folder, force=force, with_docker=docker)
    if docker:
        folder.mkdir(parents=True, exist_ok=True)
        in_docker.rerun(plans, progress, writes=[folder])
    made = []
    with cell_lock.taken(plans, progress):
        for plan, variant in zip(plans, variants, strict=True):
            outcome = building.built(plan, progress, show_notes=verbose, afresh=True)
            if image:
                line, facts = _image(outcome, variant, progress, force=force)
            else:
                packed = assembly.make(outcome, variant, folder, progress, force=force)
                line = f"{output.shown(packed.path)}, SHA-256 {packed.sha256}"
                facts = {"path": str(packed.path), "sha256": packed.sha256}
            made.append({"cell": plan.cell_id, "target": plan.target.name, **facts})
            if output_format is options.Format.TEXT:
                output.result(f"{plan.title}: {line}")
    if output_format is options.Format.JSON:
        output.result(json.dumps({"version": 1, "bundles": made}, indent=2))


def _check_tag(variant: "Variant", *, force: bool) -> None:
    from orchestrator.docker import tags
    from orchestrator.docker.engine import connected

    with connected() as engine:
        tags.check(engine, tags.of(variant), variant, force=force)


def _image(
    outcome: "Outcome", variant: "Variant", progress: "Progress", *, force: bool
) -> tuple[str, dict[str, str]]:
    from orchestrator.docker import runtime_image

    _check_tag(variant, force=force)
    tag = runtime_image.build(outcome, variant, progress)
    return f"image {tag}", {"image": tag}
