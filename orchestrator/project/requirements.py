"""The manifest's `requires` section: libraries built from recipes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from orchestrator.contract.flags import BUILD_TYPES
from orchestrator.contract.model import Allocator
from orchestrator.host.errors import suggest
from orchestrator.project import selectors
from orchestrator.project.document import Node, Place, spelled
from orchestrator.project.recipes import Recipe, recipes

KEYS = ("version", "options", "only", "build_type")


@dataclass(frozen=True)
class Requirement:
    recipe: Recipe
    version: str
    options: Mapping[str, str]
    place: Place | None = None
    only: frozenset[str] = frozenset()
    build_type: str = "Release"

    @property
    def name(self) -> str:
        return self.recipe.name


def default_requirement(recipe: Recipe) -> Requirement:
    return Requirement(recipe, recipe.versions[0], {})


def library_recipes() -> dict[str, Recipe]:
    return {name: recipe for name, recipe in recipes().items() if name not in set(Allocator)}


def read_requirements(node: Node) -> tuple[Requirement, ...]:
    """A mapping from recipes to their settings, or a list of names and such mappings."""
    named: list[tuple[str, Node]] = []
    for item in node.items():
        if item.is_mapping:
            named += item.entries().items()
        else:
            named += [(word.text(), replace(word, value=None)) for word in item.words()]
    found: dict[str, list[Requirement]] = {}
    for word, settings in named:
        recipe = _recipe(word, settings)
        if recipe.name in found:
            raise settings.error(
                f'duplicate key "{word}", first given at {found[recipe.name][0].place}',
                "merge the two; settings that differ by target go in a list under one key",
            )
        found[recipe.name] = [_requirement(recipe, each) for each in settings.items() or [settings]]
    return tuple(requirement for variants in found.values() for requirement in variants)


def read_options(recipe: Recipe, node: Node | None) -> dict[str, str]:
    fields = node.fields(recipe.options, noun="option") if node else {}
    return {name: recipe.options[name].read(value) for name, value in sorted(fields.items())}


def read_version(recipe: Recipe, node: Node | None) -> str:
    if node is None:
        return recipe.versions[0]
    return replace(node, value=node.text().removeprefix("v")).choice(recipe.versions)


def _recipe(word: str, node: Node) -> Recipe:
    if name := spelled(word, library_recipes()):
        return recipes()[name]
    if allocator := spelled(word, recipes()):
        raise node.error(f"{word} is an allocator", f"set abi.allocator to {allocator} instead")
    raise node.error(f'unknown recipe "{word}"', suggest(word, library_recipes()))


def _requirement(recipe: Recipe, node: Node) -> Requirement:
    fields = {"version": node} if isinstance(node.value, str) else node.fields(KEYS)
    return Requirement(
        recipe=recipe,
        version=read_version(recipe, fields.get("version")),
        options=read_options(recipe, fields.get("options")),
        place=node.place,
        only=selectors.read_only(fields.get("only")),
        build_type=fields["build_type"].choice(BUILD_TYPES)
        if "build_type" in fields
        else "Release",
    )
