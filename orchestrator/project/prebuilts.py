"""The manifest's `prebuilt` section: libraries that somebody else compiled."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, cast

from orchestrator.contract.inputs import OnMismatch
from orchestrator.project import requirements, selectors
from orchestrator.project.document import Node, Place
from orchestrator.project.recipes import Recipe
from orchestrator.project.selectors import PerTarget

Kind = Literal["path", "url", "wheel", "debian"]

_KINDS = ("path", "url", "wheel", "debian")
SOURCE_KEYS = (*_KINDS, "sha256")
HEADER_KEYS = (*SOURCE_KEYS, "recipe", "version", "folders")
KEYS = (
    *SOURCE_KEYS,
    *("libraries", "flavour", "headers", "whole_archive", "on_mismatch", "rebuild", "only"),
)
REBUILD_KEYS = ("recipe", "version", "options")


@dataclass(frozen=True)
class Source:
    kind: Kind
    location: PerTarget
    sha256: PerTarget | None


@dataclass(frozen=True)
class Headers:
    """With neither a source nor a recipe, they are beside the libraries."""

    source: Source | None = None
    recipe: Recipe | None = None
    version: str | None = None
    folders: tuple[Node, ...] = ()


@dataclass(frozen=True)
class Prebuilt:
    name: str
    place: Place
    source: Source
    libraries: tuple[Node, ...]
    flavour: PerTarget | None
    headers: Headers
    whole_archive: bool | None
    on_mismatch: OnMismatch
    rebuild: Mapping[str, Node]
    """Read once the recipe is known, which may take a look at the libraries."""
    only: frozenset[str]

    @property
    def package_name(self) -> str:
        return self.name.lower()


def read_prebuilts(node: Node) -> tuple[Prebuilt, ...]:
    found: dict[str, Prebuilt] = {}
    for name, settings in node.entries().items():
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.+-]{1,63}", name):
            raise settings.error(
                f'"{name}" cannot name a package',
                "use 2 to 64 letters, digits and _.+- as find_package will be given this name",
            )
        if first := found.get(name.lower()):
            raise settings.error(
                f'duplicate key "{name}", first given at {first.place}', "remove one"
            )
        found[name.lower()] = _prebuilt(name, settings)
    return tuple(found.values())


def rebuild_requirement(prebuilt: Prebuilt, recipe: Recipe) -> requirements.Requirement:
    return requirements.Requirement(
        recipe=recipe,
        version=requirements.read_version(recipe, prebuilt.rebuild.get("version")),
        options=requirements.read_options(recipe, prebuilt.rebuild.get("options")),
        place=prebuilt.place,
    )


def named_recipe(prebuilt: Prebuilt) -> Recipe | None:
    """The recipe that the manifest says, or the prebuilt's own name suggests, can rebuild it."""
    choices = requirements.library_recipes()
    if node := prebuilt.rebuild.get("recipe"):
        return choices[node.choice(choices)]
    return choices.get(prebuilt.package_name)


def _prebuilt(name: str, node: Node) -> Prebuilt:
    fields = {"path": node} if isinstance(node.value, str) else node.fields(KEYS)
    if (source := _source(node, fields)) is None:
        raise node.error(
            f"{node.label} does not say where it is", f"add one of: {', '.join(_KINDS)}"
        )
    on_mismatch = fields["on_mismatch"].choice(OnMismatch) if "on_mismatch" in fields else "refuse"
    prebuilt = Prebuilt(
        name=name,
        place=node.place,
        source=source,
        libraries=fields["libraries"].items() if "libraries" in fields else (),
        flavour=selectors.read_per_target(fields["flavour"]) if "flavour" in fields else None,
        headers=_headers(fields["headers"]) if "headers" in fields else Headers(),
        whole_archive=fields["whole_archive"].switch() if "whole_archive" in fields else None,
        on_mismatch=OnMismatch(on_mismatch),
        rebuild=fields["rebuild"].fields(REBUILD_KEYS) if "rebuild" in fields else {},
        only=selectors.read_only(fields.get("only")),
    )
    if recipe := named_recipe(prebuilt):
        rebuild_requirement(prebuilt, recipe)  # so that a wrong option is reported at once
    return prebuilt


def _headers(node: Node) -> Headers:
    fields = {"path": node} if isinstance(node.value, str) else node.fields(HEADER_KEYS)
    source = _source(node, fields)
    folders = fields["folders"].items() if "folders" in fields else ()
    if "recipe" not in fields:
        version = fields["version"].text().removeprefix("v") if "version" in fields else None
        return Headers(source, None, version, folders)
    if source:
        raise node.error(f"{node.label} has both recipe and {source.kind}", "keep one of them")
    choices = {name: each for name, each in requirements.library_recipes().items() if each.sources}
    recipe = choices[fields["recipe"].choice(choices)]
    return Headers(None, recipe, requirements.read_version(recipe, fields.get("version")), folders)


def _source(node: Node, fields: Mapping[str, Node]) -> Source | None:
    kinds = [kind for kind in _KINDS if kind in fields]
    if len(kinds) > 1:
        raise node.error(f"{node.label} has both {kinds[0]} and {kinds[1]}", "keep one of them")
    if not kinds:
        return None
    sha256 = selectors.read_per_target(fields["sha256"]) if "sha256" in fields else None
    if sha256 is None and kinds[0] != "path":
        raise node.error(f"{node.label} has no sha256", "add the file's, as sha256sum prints it")
    for _, value in sha256.values if sha256 else ():
        if not re.fullmatch("[0-9a-fA-F]{64}", value.text()):
            raise value.error(f"{value.label} is not a SHA-256", "write 64 hexadecimal digits")
    return Source(cast(Kind, kinds[0]), selectors.read_per_target(fields[kinds[0]]), sha256)
