"""The base of the build image, by digest."""

from orchestrator.config import image
from orchestrator.config.lock.entries import Entry, Kind, Lock, image_name
from orchestrator.config.manifest import Manifest
from orchestrator.host.progress import Progress


def entries(manifest: Manifest, old: Lock, progress: Progress, *, update: bool) -> list[Entry]:
    """The engine is asked only for a project that uses an image, and nothing is pulled."""
    base = image.base(manifest)
    locked = old.image_digest(base.name)
    digest = base.digest or (None if update else locked)
    if digest is None and (image.is_chosen(manifest) or old.of(Kind.IMAGE)):
        from orchestrator.docker import engine_bases

        if (digest := engine_bases.known_digest(base) or locked) is None:
            progress.warning(
                f"the base image {base.name} is not locked, as no engine here holds it: "
                "pull it and lock again, or add @sha256:DIGEST to its name"
            )
    if digest is None:
        return []
    return [Entry(Kind.IMAGE, *image_name(base.name), digest.removeprefix("sha256:"))]
