"""Two files that would have one name in the stage."""

import filecmp
from pathlib import Path

from orchestrator.host.errors import WorkError


def is_same(one: Path, other: Path) -> bool:
    if one == other or (one.is_dir() and other.is_dir()):
        return True
    filecmp.clear_cache()
    return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)


def clash(place: Path, one: Path, other: Path) -> WorkError:
    return WorkError(
        f"{one} and {other} would both be staged as {place}",
        "rename one, or ship only one: through the install rules, or data in crossarm.yaml",
    )
