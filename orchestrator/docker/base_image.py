"""Base images, by digest: as the manifest and the lock have them, from the engine or a registry."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.config import image
from orchestrator.config import lock as lock_file
from orchestrator.config.context import Context
from orchestrator.config.image import Reference
from orchestrator.config.lock import Entry, Kind, Lock, image_name
from orchestrator.config.manifest import Manifest
from orchestrator.contract.target import Arch
from orchestrator.docker.engine import PLATFORMS, Engine, asking, connected
from orchestrator.host import credentials, machine
from orchestrator.host.errors import InputError, WorkError

_NO_REGISTRY = "localhost/"  # Podman's prefix for images that were made on this machine


@dataclass(frozen=True)
class Base:
    name: str
    digest: str | None
    """The registry's; for an image that is in none, its id. None when no engine could tell."""
    is_published: bool = True

    @property
    def source(self) -> str:
        """What follows FROM."""
        if self.digest is None:
            return self.name
        return f"{self.name.rpartition(':')[0]}@{self.digest}" if self.is_published else self.digest


def resolve(
    engine: Engine | None,
    manifest: Manifest,
    context: Context,
    *,
    locked: bool,
    pull: bool = True,
) -> Base:
    """The build image's. A digest in its name comes first, then the lock's, then its tag's."""
    named, lock = image.base(manifest.image, context.settings), lock_file.read(manifest.folder)
    pinned = lock.image_digest(named.name) if lock else None
    wanted = replace(named, digest=named.digest or pinned)
    if engine and pull:
        base = obtain(engine, wanted, Arch(machine.architecture()), context)
    else:
        base = _without_pulling(engine, wanted)
    if lock and (pinned is None or pinned != base.digest):
        state = f"was {pinned}, and is {base.digest}" if pinned else "is not in it"
        message = (
            f"{lock_file.NAME} does not match the project: the base image {named.name} {state}"
        )
        fix = "run `crossarm lock` and commit the result"
        if not image.is_chosen(manifest.image, context.settings):
            fix = f"name it as image.base in crossarm.yaml, then {fix}"
        if locked:
            raise WorkError(message, fix)
        context.progress.warning(f"{message}\n  fix: {fix}")
    elif base.digest is None:
        message = f"{named.name} is not pinned by digest, as no engine here holds it"
        context.progress.warning(message)
    return base


def lock_entries(manifest: Manifest, old: Lock, update: bool, context: Context) -> list[Entry]:
    """The engine is asked only for a project that uses an image, and nothing is pulled."""
    base = image.base(manifest.image, context.settings)
    locked = old.image_digest(base.name)
    digest = base.digest or (None if update else locked)
    if digest is None and (image.is_chosen(manifest.image, context.settings) or old.of(Kind.IMAGE)):
        digest = _known_digest(base) or locked
        if digest is None:
            context.progress.warning(
                f"the base image {base.name} is not locked, as no engine here holds it: "
                "pull it and lock again, or add @sha256:DIGEST to its name"
            )
    if digest is None:
        return []
    return [Entry(Kind.IMAGE, *image_name(base.name), digest.removeprefix("sha256:"))]


def _known_digest(reference: Reference) -> str | None:
    """Nothing is pulled, and no engine is needed."""
    if reference.digest is None:
        with suppress(WorkError), connected() as engine:
            return local[0].digest if (local := _local(engine, reference)) else None
    return reference.digest


def _without_pulling(engine: Engine | None, reference: Reference) -> Base:
    """As far as it is known without a pull."""
    local = _local(engine, reference) if engine else None
    return local[0] if local else Base(reference.name, reference.digest)


def obtain(engine: Engine, reference: Reference, arch: Arch, context: Context) -> Base:
    if (local := _local(engine, reference)) is None:
        _pull(engine, reference, arch, context)
        if (local := _local(engine, reference)) is None:
            raise WorkError(f"the engine did not keep {reference.name}", "see the engine's own log")
    base, facts = local
    if (found := facts.get("Architecture")) != PLATFORMS[arch].split("/")[1]:
        raise InputError(
            f"the base image {reference.name} is for {found}, and {PLATFORMS[arch]} is needed",
            "name a base for that platform",
        )
    return base


def _local(engine: Engine, reference: Reference) -> tuple[Base, Mapping[str, Any]] | None:
    repository, digest = reference.repository, reference.digest
    if digest:
        if facts := engine.image(f"{repository}@{digest}"):
            return Base(reference.name, digest), facts
        facts = engine.image(digest)
        return (Base(reference.name, digest, is_published=False), facts) if facts else None
    if (facts := engine.image(reference.name)) is None:
        return None
    for each in facts.get("RepoDigests") or ():
        if _short(each.partition("@")[0]) == _short(repository):
            return Base(reference.name, each.partition("@")[2]), facts
    return Base(reference.name, facts["Id"], is_published=False), facts


def _short(repository: str) -> str:
    return repository.removeprefix("docker.io/").removeprefix("library/")


def _pull(engine: Engine, reference: Reference, arch: Arch, context: Context) -> None:
    wanted = reference.name + (f"@{reference.digest}" if reference.digest else "")
    repin = "; to take another than the locked one, run `crossarm lock --update image`"
    repin *= bool(reference.digest)
    if reference.repository.startswith(_NO_REGISTRY):
        raise WorkError(f"the engine has no image {wanted}", f"build or load it first{repin}")
    if context.settings.is_offline:
        raise WorkError(
            f"the engine has no image {wanted}, and crossarm is offline",
            "run this once with the network on",
        )
    hint = f"check the name, the network and `docker login`, or name another base{repin}"
    layers: dict[str, int] = {}
    with (
        context.progress.step(f"Pulling {reference.name}", "bytes") as step,
        asking(f"pull {wanted}", hint),
    ):
        version = reference.digest or reference.tag
        for message in engine.api.pull(
            reference.repository, version, platform=PLATFORMS[arch], stream=True, decode=True
        ):
            if failure := message.get("error"):
                said = " ".join(map(credentials.without_secrets, failure.split()))
                raise WorkError(f"the engine cannot pull {wanted}: {said}", hint)
            if message.get("status") == "Downloading":
                layers[message.get("id", "")] = message.get("progressDetail", {}).get("current", 0)
                step.advance(sum(layers.values()), None)
