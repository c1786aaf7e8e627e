"""The build image's base, as the manifest and the lock have it."""

from dataclasses import replace

from orchestrator.config import image
from orchestrator.config.lock import file as lock_file
from orchestrator.config.manifest import Manifest
from orchestrator.contract.target import Arch
from orchestrator.docker import engine_bases
from orchestrator.docker.engine import Engine
from orchestrator.docker.engine_bases import Base
from orchestrator.host import machine
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress


def resolve(
    engine: Engine | None,
    manifest: Manifest,
    progress: Progress,
    *,
    locked: bool,
    pull: bool = True,
) -> Base:
    """A digest in its name comes first, then the lock's, then whatever its tag leads to."""
    named, lock = image.base(manifest), lock_file.read(manifest.folder)
    pinned = lock.image_digest(named.name) if lock else None
    wanted = replace(named, digest=named.digest or pinned)
    if engine and pull:
        base = engine_bases.obtain(engine, wanted, Arch(machine.architecture()), progress)
    else:
        base = engine_bases.peek(engine, wanted)
    if lock and (pinned is None or pinned != base.digest):
        state = f"was {pinned}, and is {base.digest}" if pinned else "is not in it"
        message = (
            f"{lock_file.NAME} does not match the project: the base image {named.name} {state}"
        )
        fix = "run `crossarm lock` and commit the result"
        if not image.is_chosen(manifest):
            fix = f"name it as image.base in crossarm.yaml, then {fix}"
        if locked:
            raise WorkError(message, fix)
        progress.warning(f"{message}\n  fix: {fix}")
    elif base.digest is None:
        progress.warning(f"{named.name} is not pinned by digest, as no engine here holds it")
    return base
