"""What a builder is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator.build.plan import Plan
from orchestrator.build.steps.private_copy import PrivateCopy
from orchestrator.build.unchanged import Evidence
from orchestrator.host import process
from orchestrator.toolchain.wrappers import Setup

PREFIX = Path("/crossarm/stage")
"""CMake's, unless the project chooses one. No machine has it."""


@dataclass(frozen=True)
class Built:
    installed: Mapping[Path, Path]
    """What the project installs: each file and empty folder, by its place under the prefix."""
    binaries: tuple[Path, ...]
    """Every program and shared library that the build made."""
    library_folders: tuple[Path, ...] = ()
    """Where the project told the linker to look, beyond what its binaries remember."""
    evidence: Evidence | None = None
    """None unless every input of the build system is known."""
    from_install: frozenset[Path] = frozenset()
    """Those of the binaries that the install step wrote, by copying or by linking again."""


@dataclass(frozen=True)
class Workspace:
    plan: Plan
    setup: Setup
    system: str
    original: Path
    """The user's folder with the build file."""
    env: Mapping[str, str]
    copy: PrivateCopy | None = None
    prefix: Path = PREFIX
    inputs: str = ""
    """A digest of the rendered files and the settings that the build tree was configured with."""

    @property
    def source(self) -> Path:
        return self.copy.place_of(self.original) if self.copy else self.original

    @property
    def toolchain(self) -> Path:
        return self.plan.toolchain_folder

    @property
    def folder(self) -> Path:
        return self.plan.folder / self.system

    @property
    def unfinished_mark(self) -> Path:
        return self.plan.folder / f"{self.system}-unfinished"

    @property
    def commands(self) -> Path:
        """The build system's own record of its compiler calls."""
        has_own = self.system in ("cmake", "meson")
        return self.folder / ("compile_commands.json" if has_own else "crossarm_commands.json")

    def command(self, argv: process.Argv) -> list[str | Path]:
        return [*self.setup.build_prefix(self.toolchain), *argv]
