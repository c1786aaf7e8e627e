"""A board's own headers and libraries, as the rest of a build sees them."""

from dataclasses import dataclass
from pathlib import Path

from orchestrator.contract.version import Version


@dataclass(frozen=True)
class SystemPackage:
    name: str
    version: str
    sha256: str


@dataclass(frozen=True)
class Sysroot:
    folder: Path
    """In the cache, and never changed. /usr is merged, and no link leads out."""
    digest: str
    """Stands for the content."""
    glibc: Version
    description: str
    multiarch: str | None
    """The name of Debian's folders for this architecture, where the root has them."""
    library_folders: tuple[Path, ...]
    """Where the board's loader looks, in its order."""
    packages: tuple[SystemPackage, ...] = ()
    """Empty for a copy of a board's files."""
