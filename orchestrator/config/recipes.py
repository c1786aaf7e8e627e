"""What each recipe says of itself in its conandata.yml: those we ship, and a project's own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import yaml

from orchestrator.config import yaml_reader
from orchestrator.config.archives import Archive, read_archive
from orchestrator.config.document import Node, Place
from orchestrator.config.pairs import Need, read_needs
from orchestrator.contract.target import Arch
from orchestrator.host.data import data_dir
from orchestrator.host.errors import nearest

ALL = "all"
PROJECT_FOLDER = "recipes"
NAME = re.compile(r"[a-z0-9_][a-z0-9_+.-]{1,100}")
"""What Conan takes as a package's name or version."""

KEYS = (
    *("description", "versions", "cpu", "process", "architectures", "kind", "memory"),
    *("libraries", "headers", "programs", "ships", "features", "requires", "options"),
)
_TOP_KEYS = ("crossarm", "sources", "parts", "patches")
# The rest are Conan's, and only describe the patch.
_PATCH_KEYS = ("patch_file", "patch_description", "patch_type", "patch_source")
_KINDS = ("library", "shared-library", "tool")
_CLASS_VERSION = re.compile(r"""(?m)^\s+version\s*=\s*["']([^"']+)["']""")


@dataclass(frozen=True)
class Option:
    type: str
    values: tuple[str, ...]
    default: str = ""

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
class Recipe:
    name: str
    folder: Path
    description: str
    versions: tuple[str, ...]
    """The default comes first."""
    dispatches: bool = False
    architectures: tuple[Arch, ...] = tuple(Arch)
    kind: str = "library"
    gibibytes_per_job: float = 1
    libraries: tuple[str, ...] = ()
    header_folders: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    """What it needs on the build machine."""
    ships: tuple[str, ...] = ()
    """Its own programs, which a project may stage."""
    features: tuple[str, ...] = ()
    """The CPU features that it has kernels for, so that a toolchain must know them."""
    needs: tuple[Need, ...] = ()
    options: Mapping[str, Option] = field(default_factory=dict)
    sources: Mapping[str, Archive] = field(default_factory=dict)
    parts: tuple[Archive, ...] = ()
    is_plain: bool = False
    """An ordinary Conan recipe, which tells crossarm nothing."""

    @property
    def is_tool(self) -> bool:
        return self.kind == "tool"


def recipes() -> dict[str, Recipe]:
    return {name: _shipped(name) for name in _shipped_folders()}


@cache
def _shipped_folders() -> dict[str, Path]:
    files = sorted(data_dir("recipes").glob("*/conandata.yml"))
    return {file.parent.name: file.parent for file in files}


@cache
def _shipped(name: str) -> Recipe:
    return _recipe(_shipped_folders()[name])


@dataclass(frozen=True)
class RecipeBook:
    """A project's own recipes come before ours. They are read only when asked for."""

    project: Path | None = None

    def names(self) -> list[str]:
        return sorted({*_shipped_folders(), *self.own_folders()})

    def __getitem__(self, name: str) -> Recipe:
        if (folder := self.own_folders().get(name)) is None:
            return _shipped(name)
        recipe = _recipe(folder)
        if not recipe.is_plain:
            _check_as_conan_reads(folder / "conandata.yml")
        return recipe

    def own_folders(self) -> dict[str, Path]:
        files = (self.project / PROJECT_FOLDER).glob("*/conanfile.py") if self.project else ()
        return {file.parent.name: file.parent for file in files}


def _recipe(folder: Path) -> Recipe:
    if not NAME.fullmatch(folder.name):
        raise Place(str(folder / "conanfile.py"), 1).error(
            f'Conan cannot name a package "{folder.name}"',
            "rename the folder, with two or more lower-case letters, digits, '.', '-' or '_'",
        )
    file = folder / "conandata.yml"
    root = yaml_reader.load(file).entries() if file.exists() else {}
    _check_top_level(folder, root)
    return _described(folder, root) if "crossarm" in root else _plain(folder, root)


def _check_top_level(folder: Path, root: Mapping[str, Node]) -> None:
    """A recipe may keep data of its own there, so only a near miss that it never names is wrong."""
    ours = _TOP_KEYS if "crossarm" in root else ("crossarm",)
    for key, node in root.items():
        near = None if key in ours else nearest(key, ours, cutoff=0.8)
        if near and not re.search(f"[\"']{re.escape(key)}[\"']", _conanfile(folder)):
            raise node.error(f'unknown key "{key}"', f'did you mean "{near}"?')


def _conanfile(folder: Path) -> str:
    return (folder / "conanfile.py").read_text(encoding="utf-8", errors="replace")


def _plain(folder: Path, root: Mapping[str, Node]) -> Recipe:
    listed = root["sources"].entries() if "sources" in root else ()
    versions = tuple(_CLASS_VERSION.findall(_conanfile(folder))[:1] or listed)
    return Recipe(
        folder.name, folder, "The project's own", versions, programs=("make",), is_plain=True
    )


def _described(folder: Path, root: Mapping[str, Node]) -> Recipe:
    fields = root["crossarm"].fields(KEYS, required=("description", "versions", "cpu"))

    def texts(key: str) -> tuple[str, ...]:
        return fields[key].texts() if key in fields else ()

    def entries(within: Mapping[str, Node], key: str) -> dict[str, Node]:
        return within[key].entries() if key in within else {}

    options = {name: _option(node) for name, node in entries(fields, "options").items()}
    needs = read_needs(fields["requires"]) if "requires" in fields else ()
    for need in needs:
        if need.when and (need.when not in options or options[need.when].type != "boolean"):
            raise fields["requires"].error(
                f'{need.name} is required when "{need.when}", which is no boolean option',
                "name one, or remove 'when'",
            )
    if not texts("versions"):
        raise fields["versions"].error("it lists no version", 'write versions: ["1.0"]')
    for version in texts("versions"):
        if "sources" in root and version not in entries(root, "sources"):
            raise root["sources"].error(
                f"sources has no version {version}", "add it, or remove it from versions"
            )
    for patches in entries(root, "patches").values():
        for patch in patches.items():
            for value in patch.fields(_PATCH_KEYS, required=("patch_file",)).values():
                value.text()
    listed = fields["architectures"].words() if "architectures" in fields else ()
    return Recipe(
        name=folder.name,
        folder=folder,
        description=fields["description"].text(),
        versions=texts("versions"),
        dispatches=fields["cpu"].choice(("baseline", "exact")) == "baseline",
        architectures=tuple(Arch(word.choice(Arch)) for word in listed) or tuple(Arch),
        kind=fields["kind"].choice(_KINDS) if "kind" in fields else "library",
        gibibytes_per_job=_gibibytes(fields["memory"]) if "memory" in fields else 1,
        libraries=texts("libraries"),
        header_folders=texts("headers"),
        programs=texts("programs"),
        ships=texts("ships"),
        features=texts("features"),
        needs=needs,
        options=options,
        sources={version: read_archive(node) for version, node in entries(root, "sources").items()},
        parts=tuple(map(read_archive, entries(root, "parts").values())),
    )


def _check_as_conan_reads(file: Path) -> None:
    """Conan reads the file too, and forgives none of the short forms that a manifest may use."""
    root = yaml_reader.load(file).entries()
    try:
        data = yaml.safe_load(file.read_bytes().decode("utf-8-sig"))
    except (ValueError, yaml.YAMLError):
        raise Place(root["crossarm"].place.file, 1).error(
            "Conan cannot read this file", "save it as UTF-8, with plain spaces and no tabs"
        ) from None
    about, nodes = data["crossarm"], root["crossarm"].entries()
    for key, node in nodes.items():
        if key not in KEYS:
            raise node.error(f'Conan does not know the key "{key}"', "write it in lower case")
    for key in ("versions", "requires", "architectures", "options"):
        if key in nodes and not isinstance(about[key], list | dict):
            raise nodes[key].error(
                f"{nodes[key].label} is empty or a single value",
                "put a list in brackets, or remove the line",
            )
    keyed = [(root[key], data[key]) for key in ("sources", "patches") if key in root]
    for node, versions in [(nodes["versions"], about["versions"]), *keyed]:
        if versions is None:
            raise node.error(f"{node.label} is empty", "fill it, or remove the line")
        if not isinstance(versions, list | dict) or not all(isinstance(v, str) for v in versions):
            raise node.error(
                f"Conan does not read the versions in {node.label} as text",
                'put each in quotes, such as "2.0"',
            )


def _option(node: Node) -> Option:
    fields = node.fields(("type", "default", "values"), required=("type", "default"))
    values = fields["values"].texts() if "values" in fields else ()
    option = Option(fields["type"].choice(("boolean", "choice", "list")), values)
    return Option(option.type, values, option.read(fields["default"]))


def _gibibytes(node: Node) -> float:
    if not re.fullmatch(r"\d{1,4}(\.\d+)?", node.text()) or not float(node.text()):
        raise node.error(f'{node.label} cannot be "{node.text()}"', "write GiB, such as 2.2")
    return float(node.text())
