"""crossarm.yaml. A key is one field of `ManifestFile`: its reading, its checks, its place in the
schema and its row in docs/manifest.md follow from that (see declaration.py)."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self

from msgspec import Struct, field, structs

from orchestrator.config import selectors, targets
from orchestrator.config.abi import Abi
from orchestrator.config.application import PythonSettings
from orchestrator.config.bundles import BundleSettings, DebSettings, ServiceKey
from orchestrator.config.catalogue import Prebuilts
from orchestrator.config.declaration import (
    FORMAT,
    CheckedWhenUsed,
    Document,
    Format,
    Section,
    if_null,
    keys_of,
    one_of,
    parsed,
)
from orchestrator.config.image import Images
from orchestrator.config.location import FILE_NAMES, find_manifest
from orchestrator.config.matrix import Matrix, MatrixSection, TargetNames, read_matrix
from orchestrator.config.model_entries import ModelEntry
from orchestrator.config.prebuilts import Prebuilt
from orchestrator.config.requirements import BuildType, Requirement, Requirements
from orchestrator.config.sysroots import Sysroots
from orchestrator.config.toolchains import Toolchains
from orchestrator.config.values import Located, ProjectPath, Text, ToolPath, ValueOrList, match_name
from orchestrator.config.waivers import AuditSettings, Waiver, Waivers
from orchestrator.contract.inputs import RequestedAbi
from orchestrator.contract.target import NATIVE, Target
from orchestrator.host.errors import InputError

BUILD_SYSTEMS = ("cmake", "scons", "meson", "bazel", "autotools", "make", "cargo")
NO_BUILD_SYSTEM = "none"


def _variable_name(name: Text) -> str:
    if not re.fullmatch(r"(--)?\w[^=]*", name.text()):
        raise name.error(f'"{name.text()}" cannot name a variable', "write NAME: VALUE")
    return name.text()


def _target_name(name: Text) -> str:
    if re.search(r"^-|[=\n]", name.text()):
        raise name.error(f'"{name.text()}" cannot name a target', "put it under build.variables")
    return name.text()


class BuildSettings(Section, frozen=True):
    system: Annotated[str | None, one_of((*BUILD_SYSTEMS, NO_BUILD_SYSTEM))] = None
    """`cmake`, `scons`, `meson`, `bazel`, `autotools`, `make` or `cargo`; or `none`, for
    Python or a recipe's `programs` alone. Default: [whichever has its file](building.md)."""
    type: BuildType = "Release"
    """`Release` (default), `Debug`, `RelWithDebInfo` or `MinSizeRel`. `--build-type` overrides
    it."""
    source: CheckedWhenUsed[ToolPath] | None = None
    """The folder with the build file. Default: the manifest's."""
    preset: Text | None = None
    """A configure preset of the project's `CMakePresets.json`, to take
    [cache variables](projects.md#what-the-project-already-says) from."""
    targets: tuple[Annotated[str, parsed(_target_name)], ...] = ()
    """[What to build](projects.md#building-a-part), in the build system's own names. Default: what
    it builds by default."""
    variables: Mapping[
        Annotated[str, parsed(_variable_name)], Annotated[str, if_null("", or_empty=True)]
    ] = {}
    """[The build system's own](building.md#build-systems), with `--NAME` for an option."""
    parallel: bool = True
    """`false` builds your code with one job, for a makefile that counts on its order."""
    conanfile: bool = True
    """`false` leaves the project's [`conanfile.txt` or `conanfile.py`](conanfile.md) unused."""


class Command(Struct, frozen=True):
    words: tuple[str, ...]
    line: Text | None
    """As it was written, with its quotes, unless it was a list."""


def _command(written: ValueOrList[Text]) -> Command:
    whole = written.whole
    if not (words := written.arguments()):
        raise whole.error(f"an entry of {whole.key} is empty", "name a staged program")
    return Command(words, None if whole.instead else whole)


class ManifestFile(Section, frozen=True, kw_only=True):
    """Every key is read at once, so that a mistake shows whatever the command and the cells."""

    name: str
    """The project. Of several staged programs, `run` starts the one of this name."""
    format: Format = FORMAT
    """The manifest's format, 1."""
    version: Text | None = None
    """The project's version, for its `.deb` and its bill of materials. A `.deb` takes
    [git's](deb.md#versions) by default."""
    target_names: Located[TargetNames] | None = field(default=None, name="targets")
    """`BOARD`, `BOARD/SYSTEM` or a [target file](targets.md). Default: `native`. `build` and `test`
    take all; `run` and `render`, the first."""
    requested_abi: Abi = field(default=RequestedAbi(), name="abi")
    """Choices in the [contract](contract.md)."""
    requirements: Requirements = field(default=(), name="requires")
    """Libraries built from [recipes](recipes.md)."""
    prebuilts: Prebuilts = field(default=(), name="prebuilt")
    """[Libraries that somebody else compiled](prebuilt.md): yours, or names from crossarm's
    catalogue."""
    python: Annotated[PythonSettings | None, if_null(PythonSettings())] = None
    """Makes it a [Python application](python.md), with its packages."""
    build: BuildSettings = BuildSettings()
    """How your own code is built."""
    toolchain: Toolchains = None
    """[Another compiler](toolchains.md) than the pinned GCC."""
    sysroot: Sysroots = ()
    """[The board's own libraries](sysroots.md), such as OpenCV."""
    data: CheckedWhenUsed[tuple[ProjectPath, ...]] = ()
    """[Files, folders or globs to stage](#data-and-models), at the same relative path."""
    model_entries: tuple[ModelEntry, ...] = field(default=(), name="models")
    """Models to stage as `data` is, with the files that hold their weights. They are
    [checked against the runtime](models.md), and `test` [runs them](models.md#running-them)."""
    tests: tuple[Annotated[Command, parsed(_command, ValueOrList[Text])], ...] = ()
    """Commands for `crossarm test`, each starting with a staged program, or with `sh` where
    [it needs a shell](running.md#test)."""
    matrix_section: MatrixSection = field(default=MatrixSection(), name="matrix")
    """[Combinations](ci.md) of targets, build types, allocators and options to build and test."""
    image: Images | None = None
    """The [Docker images](docker.md) to build in and to ship in."""
    bundle: BundleSettings = BundleSettings()
    """What a [bundle](bundles.md) holds, and what it leaves to the board."""
    deb: DebSettings = DebSettings()
    """The name, description and commands of the [Debian package](deb.md)."""
    service: ServiceKey = None
    """Makes the Debian package start a program at boot, as a [service](deb.md#a-service). It is
    `true`, a command, or has keys."""
    audit: AuditSettings = AuditSettings()
    """`strict: true` fails a build on warnings too; `waivers` is described under
    [Audit](audit.md)."""


class Manifest(ManifestFile, frozen=True, kw_only=True):
    """The keys, and what follows from them and from where the file is."""

    folder: Path
    # These two are no keys, but msgspec wants names that no key has.
    targets: tuple[Target, ...] = field(default=(), name="found_targets")
    matrix: Matrix = field(default=Matrix(), name="found_matrix")
    variant: str = ""
    """In a cell's copy of the manifest, the values that the matrix changed."""
    written_paths: tuple[ProjectPath, ...] = ()
    variables: frozenset[str] = frozenset()
    """The environment variables that it names with `${NAME}`, whether they are set or not."""

    @property
    def models(self) -> tuple[ProjectPath, ...]:
        return tuple(each.path for each in self.model_entries)

    @property
    def tests_models(self) -> bool:
        return not all(each.skip for each in self.model_entries)

    @property
    def waivers(self) -> tuple[Waiver, ...]:
        return self.audit.waivers

    @property
    def strict_audit(self) -> bool:
        return self.audit.strict

    def named_paths(self) -> list[Path]:
        """Every file, folder and pattern that it names, for any target, whether it exists or not.
        With a target file come those that it extends, also for the project's own boards."""
        named = (file for each in self.written_paths for file in each.files())
        return list(dict.fromkeys((*named, *targets.project_files(self.folder))))

    def with_build_type(self, build_type: str) -> Self:
        return structs.replace(self, build=structs.replace(self.build, type=build_type))

    def cell_id(self, target: Target) -> str:
        return "-".join(filter(None, (target.folder_name, self.variant)))

    def cell_title(self, target: Target) -> str:
        """For messages: the target's name, where that says it all."""
        return self.cell_id(target) if self.variant else target.name

    def requirements_for(self, target: Target) -> list[Requirement]:
        """Of a recipe's variants, the first that applies."""
        chosen: dict[str, Requirement] = {}
        for requirement in self.requirements:
            if selectors.applies(requirement.only, target):
                chosen.setdefault(requirement.name, requirement)
        return list(chosen.values())

    def prebuilts_for(self, target: Target) -> list[Prebuilt]:
        return [each for each in self.prebuilts if selectors.applies(each.only, target)]


def load_manifest(start: Path) -> Manifest:
    if (path := find_manifest(start)) is None:
        raise InputError(
            f"there is no {FILE_NAMES[0]} in {start} or above it",
            "start a project with `crossarm init DIR`, or name one with -C DIR",
        )
    return _manifest(Document.load(path, os.environ), path.parent)


def parse_manifest(
    raw: bytes, folder: Path, variables: Mapping[str, str] | None = None
) -> Manifest:
    """As if it were the manifest in that folder."""
    return _manifest(Document.parse(raw, folder / FILE_NAMES[0], variables), folder)


def _manifest(document: Document, folder: Path) -> Manifest:
    file = document.read(ManifestFile)
    matrix = read_matrix(file.matrix_section, file.target_names, file.requirements)
    listed = matrix.written_targets if matrix.is_only_included else matrix.grid.targets
    return file.extended(
        Manifest,
        folder=folder,
        targets=tuple(listed) or (targets.find_target(NATIVE),),
        matrix=matrix,
        written_paths=tuple(document.paths),
        variables=document.variables,
    )


class _AuditOfManifest(Section, frozen=True):
    """The other keys may name files and variables that only a build has."""

    UNREAD = tuple(key for key in keys_of(ManifestFile) if key not in ("format", "audit"))

    format: Format = FORMAT
    audit: AuditSettings = AuditSettings()


def load_waiver_file(path: Path) -> AuditSettings:
    """A bare list of waivers, the value of `audit`, or a manifest."""
    document = Document.load(path)
    if not document.is_mapping:
        return AuditSettings(document.read(Waivers))
    if any(match_name(key, ("name", "audit")) for key in document.places()):
        return document.read(_AuditOfManifest).audit
    return document.read(AuditSettings)
