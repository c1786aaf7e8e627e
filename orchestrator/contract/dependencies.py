"""Built dependencies and the sysroot, as the rest of a build sees them."""

from dataclasses import dataclass
from pathlib import Path

from orchestrator.contract.version import Version

PREBUILT_USER = "prebuilt"
"""Sets a prebuilt's Conan reference apart from a recipe's of the same name."""


def names_prebuilt(reference: str) -> bool:
    return f"@{PREBUILT_USER}:" in reference


@dataclass(frozen=True)
class Package:
    name: str
    reference: str
    """The recipe's name and version, and Conan's package id."""
    folder: Path
    libraries: tuple[str, ...]
    """As -l names them, in link order."""
    system_libraries: tuple[str, ...]
    defines: tuple[str, ...]
    link_flags: tuple[str, ...]

    @property
    def is_prebuilt(self) -> bool:
        return names_prebuilt(self.reference)

    @property
    def include_folder(self) -> Path:
        return self.folder / "include"

    @property
    def library_folder(self) -> Path:
        return self.folder / "lib"


@dataclass(frozen=True)
class Dependencies:
    packages: tuple[Package, ...] = ()
    config_folder: Path | None = None
    """Holds the files that find_package and pkg-config read."""
    tool_folders: tuple[Path, ...] = ()
    """Hold programs for the build machine, such as protoc."""
    programs: tuple[Path, ...] = ()
    """Packages' programs that the project ships."""
    revisions: tuple[str, ...] = ()
    """Conan's whole reference of every package, tools too: NAME/VERSION#REVISION:ID#REVISION."""

    @property
    def library_folders(self) -> list[Path]:
        return [package.library_folder for package in self.packages]


@dataclass(frozen=True)
class SystemPackage:
    name: str
    version: str
    sha256: str


@dataclass(frozen=True)
class Sysroot:
    """A board's own headers and libraries."""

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
