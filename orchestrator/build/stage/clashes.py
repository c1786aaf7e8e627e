"""Two files that would have one name in the stage."""

import filecmp
from pathlib import Path

from orchestrator.binary.elf.reader import is_elf, read_elf
from orchestrator.binary.elf.stamps import build_id
from orchestrator.host.errors import WorkError


def is_same(one: Path, other: Path) -> bool:
    if one == other or (one.is_dir() and other.is_dir()):
        return True
    filecmp.clear_cache()
    return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)


def is_another_library(library: Path, other: Path) -> bool:
    """An installed copy, or a prebuilt's, may have had its search path changed."""
    return not is_elf(other) or build_id(read_elf(library)) != build_id(read_elf(other))


def clash(place: Path, one: Path, other: Path) -> WorkError:
    return WorkError(
        f"{one} and {other} would both be staged as {place}",
        "rename one, or ship only one: through the install rules, or data in crossarm.yaml",
    )
