"""The names that crossarm gives images, which it takes from no image but its own."""

import re

from orchestrator.bundle.variants import Edition
from orchestrator.docker.engine import Engine
from orchestrator.host import outputs
from orchestrator.host.digest import digest
from orchestrator.host.outputs import Found

EDITION_LABEL = "org.crossarm.edition"

_OUR_LABELS = "org.crossarm."
_LONGEST_NAME = 128


def of(edition: Edition) -> str:
    return f"{word(edition.facts['project'].lower())}:{word(edition.name)}"


def label_of(edition: Edition) -> str:
    return digest(edition.name, edition.facts)


def word(text: str) -> str:
    """As an image's name and tag allow."""
    plain = re.sub(r"[^A-Za-z0-9]{2,}|[^A-Za-z0-9._]", "-", text)[:_LONGEST_NAME]
    return plain.strip("-._") or "project"


def check(engine: Engine, tag: str, edition: Edition | None = None, *, force: bool) -> None:
    """A build image has no edition, and neither have the first release's runtime images."""
    if (image := engine.image(tag)) is None:
        return
    labels = (image.get("Config") or {}).get("Labels") or {}
    wanted = edition and label_of(edition)
    if not any(name.startswith(_OUR_LABELS) for name in labels):
        found = Found.FOREIGN
    else:
        found = Found.OWN if labels.get(EDITION_LABEL, wanted) == wanted else Found.DIFFERENT
    why = "is for another project, build type, sanitizer or target file"
    outputs.decide(f"the image {tag}", found, force=force, why=why)
