"""What each recipe says of itself in its conandata.yml."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from orchestrator.contract.target import Arch
from orchestrator.host.data import data_dir
from orchestrator.project import document
from orchestrator.project.document import Node

ALL = "all"

_KEYS = (
    *("description", "versions", "cpu", "process", "architectures"),
    *("libraries", "headers", "programs", "options"),
)


@dataclass(frozen=True)
class Option:
    type: str
    values: tuple[str, ...]

    def read(self, node: Node) -> str:
        """The value as Conan spells it. Lists are sorted, so that order cannot cost a build."""
        if self.type == "boolean":
            return str(node.boolean())
        if self.type == "choice":
            return node.choice(self.values)
        chosen = {word.choice((*self.values, ALL)) for word in node.words()}
        if not chosen:
            raise node.error(f"{node.label} is empty", "list at least one, or remove the line")
        return ALL if ALL in chosen or chosen == set(self.values) else ",".join(sorted(chosen))


@dataclass(frozen=True)
class DebianSource:
    pool_path: str
    sha256: str
    sha1: str | None = None
    """How Debian's snapshot archive names the file."""


@dataclass(frozen=True)
class Recipe:
    name: str
    folder: Path
    description: str
    versions: tuple[str, ...]
    """The default comes first."""
    dispatches: bool
    architectures: tuple[Arch, ...]
    libraries: tuple[str, ...]
    header_folders: tuple[str, ...]
    programs: tuple[str, ...]
    options: Mapping[str, Option]
    sources: Mapping[str, DebianSource]


@cache
def recipes() -> dict[str, Recipe]:
    files = sorted(data_dir("recipes").glob("*/conandata.yml"))
    return {file.parent.name: _recipe(file) for file in files}


def _recipe(file: Path) -> Recipe:
    root = document.load(file).fields(("crossarm", "sources"), required=("crossarm",))
    fields = root["crossarm"].fields(_KEYS, required=("description", "versions", "cpu"))

    def texts(key: str) -> tuple[str, ...]:
        return fields[key].texts() if key in fields else ()

    options = fields["options"].entries() if "options" in fields else {}
    sources = root["sources"].entries() if "sources" in root else {}
    return Recipe(
        name=file.parent.name,
        folder=file.parent,
        description=fields["description"].text(),
        versions=texts("versions"),
        dispatches=fields["cpu"].choice(("baseline", "exact")) == "baseline",
        architectures=tuple(map(Arch, texts("architectures"))) or tuple(Arch),
        libraries=texts("libraries"),
        header_folders=texts("headers"),
        programs=texts("programs"),
        options={name: _option(node) for name, node in options.items()},
        sources={version: _source(node) for version, node in sources.items()},
    )


def _option(node: Node) -> Option:
    fields = node.fields(("type", "default", "values"), required=("type", "default"))
    values = fields["values"].texts() if "values" in fields else ()
    return Option(fields["type"].choice(("boolean", "choice", "list")), values)


def _source(node: Node) -> DebianSource:
    keys = ("debian", "sha256", "sha1")
    fields = node.fields(keys, required=keys)
    return DebianSource(*(fields[key].text() for key in keys))
