"""crossarm.yaml, read into a frozen record."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.config import abi, selectors, sysroots, targets, toolchains, yaml_reader
from orchestrator.config.document import Node, spelled
from orchestrator.config.image import Images, read_images
from orchestrator.config.location import FILE_NAMES, find_manifest
from orchestrator.config.matrix import Matrix, read_matrix
from orchestrator.config.prebuilts import Prebuilt, read_prebuilts
from orchestrator.config.requirements import Requirement, locate, read_requirements
from orchestrator.config.waivers import AuditSettings, Waiver, read_audit, read_waivers
from orchestrator.contract.flags import BUILD_TYPES
from orchestrator.contract.inputs import RequestedAbi
from orchestrator.contract.target import NATIVE, Target
from orchestrator.host.errors import InputError

FORMAT = 1
KEYS = (
    *("format", "name", "targets", "abi", "requires", "prebuilt"),
    *("toolchain", "sysroot", "build", "data", "models", "tests", "audit", "matrix", "image"),
)
BUILD_KEYS = ("system", "type", "source", "variables")
BUILD_SYSTEMS = ("cmake", "scons", "meson", "bazel", "autotools", "make")


@dataclass(frozen=True)
class BuildSettings:
    system: str | None = None
    type: str = "Release"
    source: Node | None = None
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Manifest:
    folder: Path
    name: str
    targets: tuple[Target, ...]
    requested_abi: RequestedAbi = field(default_factory=RequestedAbi)
    requirements: tuple[Requirement, ...] = ()
    prebuilts: tuple[Prebuilt, ...] = ()
    build: BuildSettings = field(default_factory=BuildSettings)
    data: tuple[Node, ...] = ()
    models: tuple[Node, ...] = ()
    toolchain: toolchains.Choices = ()
    sysroot: tuple[sysroots.Entry, ...] = ()
    tests: tuple[tuple[str, ...], ...] = ()
    test_entries: tuple[Node, ...] = ()
    """The same as they were written, with their quotes."""
    strict_audit: bool = False
    waivers: tuple[Waiver, ...] = ()
    image: Images | None = None
    matrix: Matrix = field(default_factory=Matrix)
    variant: str = ""
    """In a cell's copy of the manifest, the values that the matrix changed."""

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

    def path(self, node: Node) -> Path:
        return locate(self.folder, node)


def load_manifest(start: Path) -> Manifest:
    if (path := find_manifest(start)) is None:
        raise InputError(
            f"there is no {FILE_NAMES[0]} in {start} or above it",
            "start a project with `crossarm init DIR`, or name one with -C DIR",
        )
    return read_manifest(yaml_reader.load(path, os.environ), path.parent)


def read_manifest(root: Node, folder: Path) -> Manifest:
    """Every section is read here, so that a mistake shows whatever the command and the cells."""
    root.check_format(FORMAT)
    fields = root.fields(KEYS, required=("name",))

    def section(key: str) -> Node:
        return fields.get(key, Node(None, root.place, key))

    audit = read_audit(section("audit"))
    data, models = (selectors.read_plain(section(key)).items() for key in ("data", "models"))
    requirements = read_requirements(section("requires"), folder)
    matrix = read_matrix(section("matrix"), section("targets"), requirements)
    listed = matrix.written_targets if matrix.is_only_included else matrix.grid.targets
    return Manifest(
        folder=folder,
        name=fields["name"].text(),
        targets=tuple(listed) or (targets.find_target(NATIVE),),
        requested_abi=abi.read_abi(section("abi")),
        requirements=requirements,
        prebuilts=read_prebuilts(section("prebuilt")),
        build=_build(section("build")),
        data=(*data, *models),
        models=models,
        toolchain=toolchains.read_choices(section("toolchain")),
        sysroot=sysroots.read_entries(section("sysroot")),
        tests=tuple(map(_command, section("tests").items())),
        test_entries=section("tests").items(),
        strict_audit=audit.strict,
        waivers=audit.waivers,
        image=read_images(fields["image"]) if "image" in fields else None,
        matrix=matrix,
    )


def load_waiver_file(path: Path) -> AuditSettings:
    """A bare list of waivers, the value of `audit`, or a manifest. A manifest's other sections
    are not entered, as they may name files and variables that only a build has."""
    node = yaml_reader.load(path)
    if not node.is_mapping:
        return AuditSettings(read_waivers(node))
    if not any(spelled(key, ("name", "audit")) for key in node.entries()):
        return read_audit(node)
    node.check_format(FORMAT)
    audit = node.fields(KEYS).get("audit")
    return read_audit(audit) if audit else AuditSettings()


def _build(node: Node) -> BuildSettings:
    fields = node.fields(BUILD_KEYS)
    variables = fields["variables"].entries() if "variables" in fields else {}
    for name, value in variables.items():
        if not re.fullmatch(r"(--)?\w[^=]*", name):
            raise value.error(f'"{name}" cannot name a variable', "write NAME: VALUE")
    return BuildSettings(
        system=fields["system"].choice(BUILD_SYSTEMS) if "system" in fields else None,
        type=fields["type"].choice(BUILD_TYPES) if "type" in fields else "Release",
        source=selectors.read_plain(fields["source"]) if "source" in fields else None,
        variables={name: value.text() if value.value else "" for name, value in variables.items()},
    )


def _command(node: Node) -> tuple[str, ...]:
    if not (words := node.arguments()):
        raise node.error(f"an entry of {node.label} is empty", "name a staged program")
    return words
