"""The names that crossarm gives images, which it takes from no image but its own."""

import re

from orchestrator.bundle.variants import Variant
from orchestrator.docker.engine import Engine
from orchestrator.host import outputs
from orchestrator.host.digest import digest
from orchestrator.host.outputs import OutputState

VARIANT_LABEL = "org.crossarm.edition"

_OUR_LABELS = "org.crossarm."
_LONGEST_NAME = 128


def of(variant: Variant) -> str:
    return f"{word(variant.facts['project'].lower())}:{word(variant.name)}"


def label_of(variant: Variant) -> str:
    return digest(variant.name, variant.facts)


def word(text: str) -> str:
    """As an image's name and tag allow."""
    plain = re.sub(r"[^A-Za-z0-9]{2,}|[^A-Za-z0-9._]", "-", text)[:_LONGEST_NAME]
    return plain.strip("-._") or "project"


def check(engine: Engine, tag: str, variant: Variant | None = None, *, force: bool) -> None:
    """A build image has no variant, and neither have the first release's runtime images."""
    if (image := engine.image(tag)) is None:
        return
    labels = (image.get("Config") or {}).get("Labels") or {}
    wanted = variant and label_of(variant)
    if not any(name.startswith(_OUR_LABELS) for name in labels):
        found = OutputState.FOREIGN
    else:
        found = (
            OutputState.OWN
            if labels.get(VARIANT_LABEL, wanted) == wanted
            else OutputState.DIFFERENT
        )
    why = "is for another project, build type, sanitizer or target file"
    outputs.decide(f"the image {tag}", found, force=force, why=why)
