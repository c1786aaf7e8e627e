"""What a build system is, what it is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.build.plan import Plan
from orchestrator.build.steps.private_copy import PrivateCopy
from orchestrator.build.unchanged import Inputs
from orchestrator.config.context import Context
from orchestrator.host import process
from orchestrator.toolchain.wrappers import Setup

if TYPE_CHECKING:  # tests run in a workspace
    from orchestrator.build.testing.suite import Suite

PREFIX = Path("/crossarm/stage")
"""CMake's, unless the project chooses one. No machine has it."""


@dataclass(frozen=True)
class Library:
    """One that the build system brought by itself, such as a crate."""

    ecosystem: str
    """As a package URL names it."""
    name: str
    version: str
    licence: str
    folder: Path
    licence_texts: tuple[str, ...] = ()
    """In `folder`. By default, those that are found at its top."""
    sha256: str = ""
    is_only_for_building: bool = False


@dataclass(frozen=True)
class Built:
    installed: Mapping[Path, Path]
    """What the project installs: each file and empty folder, by its place under the prefix."""
    binaries: tuple[Path, ...]
    """Every program and shared library that the build made."""
    library_folders: tuple[Path, ...] = ()
    """Where the project told the linker to look, beyond what its binaries remember."""
    inputs: Inputs | None = None
    """None unless every input of the build system is known."""
    from_install: frozenset[Path] = frozenset()
    """Those of the binaries that the install step wrote, by copying or by linking again."""
    asked_for: tuple[Path, ...] = ()
    """Those that `build.targets` names. They are staged whether or not they are installed."""
    libraries: tuple[Library, ...] = ()


@dataclass(frozen=True)
class Workspace:
    plan: Plan
    setup: Setup
    system: "BuildSystem"
    original: Path
    """The user's folder with the build file."""
    env: Mapping[str, str]
    variables: Mapping[str, str]
    """The manifest's `build.variables`, over those of its preset."""
    copy: PrivateCopy | None = None
    prefix: Path = PREFIX
    configuration: str = ""
    """A digest of the rendered files and the settings that the build tree was configured with."""

    @property
    def source(self) -> Path:
        return self.copy.place_of(self.original) if self.copy else self.original

    @property
    def targets(self) -> tuple[str, ...]:
        """What to build, if not what the project does by default."""
        return self.plan.manifest.build.targets

    @property
    def toolchain(self) -> Path:
        return self.plan.toolchain_folder

    @property
    def folder(self) -> Path:
        return self.plan.folder / self.system.name

    @property
    def unfinished_mark(self) -> Path:
        return self.plan.folder / f"{self.system.name}-unfinished"

    @property
    def commands(self) -> Path:
        """The build system's own record of its compiler calls."""
        return self.folder / self.system.commands_file

    def command(self, argv: process.Argv) -> list[str | Path]:
        return [*self.setup.build_prefix(self.toolchain), *argv]


@dataclass(frozen=True)
class BuildSystem:
    """All that sets one apart from the others."""

    name: str
    build_files: tuple[str, ...]
    """Any of these marks a project as its own. The usual one comes first."""
    build: Callable[[Workspace, Context], Built]
    """Configures, compiles and installs, with the steps in build/steps/."""
    find_tests: Callable[[Workspace, Path, Context], "Suite"]
    """After a build, given a scratch folder."""
    how_to_add_tests: str
    test_files: str
    """A pattern for the paths of the files that can declare a test."""
    test_declaration: str
    """A pattern for what declares one there, by which a workflow is written without a build."""
    variable_noun: str = ""
    """What it calls an entry of build.variables, if it takes no --options there."""
    commands_file: str = "crossarm_commands.json"
    """Its record of compiler calls in the build tree, if it leaves one."""
    pinned_tool: str = ""
    """A pin that only its projects lock."""
    builds_in_source: bool = False
    """Its build tree is a copy of the sources. Otherwise they are copied only if need be."""
    has_presets: bool = False
    links_by_path: bool = False
    """It names each package's own files to the linker, where others leave the search to -l."""
    builds_on_copy: bool = False
    """It always works from a private copy, which lies apart from its build tree."""
    not_sources: Callable[[Path], Sequence[Path]] = lambda _source: ()
    """The folders that the user's own runs of it left there, which that copy does without."""
    uses_ninja: bool = False
    uses_make: bool = False
    """make goes on PATH, and cannot be trusted to resume after an interruption."""
    takes_prefix: bool = False
    """It installs under the workspace's prefix, and may do so while it compiles."""
    why_no_workers: str = ""
    state_folder: Callable[[Workspace], Path] | None = None
    """What it keeps outside its build tree."""
    fetch: Callable[[Plan, Path, Context], None] | None = None
    """Downloads what the project in that folder needs to build offline."""
