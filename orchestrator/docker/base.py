"""The build image's base, as the manifest and the lock have it."""

from dataclasses import replace

from orchestrator.config import image
from orchestrator.config.context import Context
from orchestrator.config.lock import file as lock_file
from orchestrator.config.lock.entries import Entry, Kind, Lock, image_name
from orchestrator.config.manifest import Manifest
from orchestrator.contract.target import Arch
from orchestrator.docker import engine_bases
from orchestrator.docker.engine import Engine
from orchestrator.docker.engine_bases import Base
from orchestrator.host import machine
from orchestrator.host.errors import WorkError


def resolve(
    engine: Engine | None,
    manifest: Manifest,
    context: Context,
    *,
    locked: bool,
    pull: bool = True,
) -> Base:
    """A digest in its name comes first, then the lock's, then whatever its tag leads to."""
    named, lock = image.base(manifest, context.settings), lock_file.read(manifest.folder)
    pinned = lock.image_digest(named.name) if lock else None
    wanted = replace(named, digest=named.digest or pinned)
    if engine and pull:
        base = engine_bases.obtain(engine, wanted, Arch(machine.architecture()), context)
    else:
        base = engine_bases.peek(engine, wanted)
    if lock and (pinned is None or pinned != base.digest):
        state = f"was {pinned}, and is {base.digest}" if pinned else "is not in it"
        message = (
            f"{lock_file.NAME} does not match the project: the base image {named.name} {state}"
        )
        fix = "run `crossarm lock` and commit the result"
        if not image.is_chosen(manifest, context.settings):
            fix = f"name it as image.base in crossarm.yaml, then {fix}"
        if locked:
            raise WorkError(message, fix)
        context.progress.warning(f"{message}\n  fix: {fix}")
    elif base.digest is None:
        context.progress.warning(
            f"{named.name} is not pinned by digest, as no engine here holds it"
        )
    return base


def lock_entries(manifest: Manifest, old: Lock, update: bool, context: Context) -> list[Entry]:
    """The engine is asked only for a project that uses an image, and nothing is pulled."""
    base = image.base(manifest, context.settings)
    locked = old.image_digest(base.name)
    digest = base.digest or (None if update else locked)
    if digest is None and (image.is_chosen(manifest, context.settings) or old.of(Kind.IMAGE)):
        digest = engine_bases.known_digest(base) or locked
        if digest is None:
            context.progress.warning(
                f"the base image {base.name} is not locked, as no engine here holds it: "
                "pull it and lock again, or add @sha256:DIGEST to its name"
            )
    if digest is None:
        return []
    return [Entry(Kind.IMAGE, *image_name(base.name), digest.removeprefix("sha256:"))]
