"""crossarm bundle"""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.bundle import packing
from orchestrator.bundle.contents import BundleFile, TarballPacker
from orchestrator.bundle.deb import versions
from orchestrator.bundle.deb.packer import DebPacker
from orchestrator.bundle.variants import variant_of
from orchestrator.cli import building, in_docker, options, output
from orchestrator.cli.context import make_context
from orchestrator.docker.runtime_image import ImagePacker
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
    deb: Annotated[
        bool, typer.Option("--deb", help="Make a Debian package for the board, not a tarball.")
    ] = False,
    deb_version: Annotated[
        str | None,
        typer.Option("--deb-version", metavar="VERSION", help="Default: the manifest's, or git's."),
    ] = None,
    runtime_only: Annotated[
        bool,
        typer.Option("--runtime-only", help="Leave out headers, static libraries and build files."),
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
    others = {"--docker": docker, "--output": folder, "--deb": deb, "--runtime-only": runtime_only}
    if image and (other := next(filter(others.get, others), None)):
        raise InputError(f"--image cannot be combined with {other}", "leave one of them out")
    if deb_version is not None and not deb:
        raise InputError("--deb-version is for a Debian package", "add --deb, or leave it out")
    context = make_context(verbose=verbose, offline=offline, jobs=jobs, locked=locked)
    choice = building.choose(context, target, cell, build_type, emulated=emulated, locked=locked)
    folder = folder or choice.manifest.folder / "dist"
    if not image:
        outputs.check_folder(folder, "--output")
    folder = folder.absolute()
    if image or docker:
        in_docker.require_engine()
    context = context.following_lock_of(choice.manifest.folder)
    plans = building.plans(choice, context)
    manifest = choice.manifest
    is_usually_trimmed = (
        deb if manifest.bundle.runtime_only is None else manifest.bundle.runtime_only
    )
    is_trimmed = runtime_only or is_usually_trimmed
    changes = {"emulated": emulated, "trimmed": is_trimmed != is_usually_trimmed}
    cells = [(plan, variant_of(plan, manifest, target or (), **changes)) for plan in plans]
    packer: packing.Packer[BundleFile | str] = TarballPacker(folder, force, is_trimmed)
    if deb:
        version = versions.chosen(deb_version, manifest, context.settings, context.progress)
        invocation.params["deb_version"] = version  # for --docker, as a build image has no git
        packer = DebPacker(folder, force, version, is_trimmed)
    elif image:
        packer = ImagePacker(force)
        if is_trimmed:
            context.progress.note("bundle.runtime_only is not used: an image holds the whole stage")
    packing.check(cells, packer, force=force, with_docker=docker)
    if docker:
        folder.mkdir(parents=True, exist_ok=True)
        in_docker.rerun(invocation, plans, context, writes=[folder])
    build = partial(building.built, context=context, show_notes=verbose, afresh=True)
    made = []
    for plan, packed in packing.build_and_pack(cells, build, packer, context):
        line, facts = _described(packed)
        made.append({"cell": plan.cell_id, "target": plan.target.name, **facts})
        if output_format is options.Format.TEXT:
            output.result(f"{plan.title}: {line}")
    if output_format is options.Format.JSON:
        output.result(json.dumps({"version": 1, "bundles": made}, indent=2))


def _described(packed: BundleFile | str) -> tuple[str, dict[str, object]]:
    """A file or an image's tag, as text and for JSON."""
    if isinstance(packed, str):
        return f"image {packed}", {"image": packed}
    board = {
        "system": packed.board.system,
        "depends": packed.board.depends,
        "install": packed.board.install_line,
        "unpackaged": [each.name for each in packed.board.unpackaged],
    }
    line = f"{output.shown(packed.path)}, SHA-256 {packed.sha256}"
    return line, {"path": str(packed.path), "sha256": packed.sha256, **packed.facts, "board": board}
