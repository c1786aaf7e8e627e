"""The manifest's `requires` section: libraries built from recipes."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.config import selectors
from orchestrator.config.archives import Origin, read_origin
from orchestrator.config.document import Node, Place, spelled
from orchestrator.config.pairs import same_release
from orchestrator.config.recipes import NAME, PROJECT_FOLDER, Recipe, RecipeBook, recipes
from orchestrator.contract.flags import BUILD_TYPES
from orchestrator.contract.model import Allocator
from orchestrator.host.errors import suggest

KEYS = ("version", "options", "only", "build_type", "source", "patches", "programs")


@dataclass(frozen=True)
class Requirement:
    recipe: Recipe
    version: str
    options: Mapping[str, str]
    place: Place | None = None
    only: frozenset[str] = frozenset()
    build_type: str = "Release"
    origin: Origin | None = None
    patches: tuple[Path, ...] = ()
    programs: tuple[str, ...] = ()
    """Those of the recipe's programs that are staged."""

    @property
    def name(self) -> str:
        return self.recipe.name

    def is_on(self, option: str) -> bool:
        return self.options.get(option, self.recipe.options[option].default) == str(True)


def default_requirement(recipe: Recipe) -> Requirement:
    return Requirement(recipe, recipe.versions[0], {})


def library_recipes() -> dict[str, Recipe]:
    return {name: recipe for name, recipe in recipes().items() if name not in set(Allocator)}


def locate(folder: Path, node: Node) -> Path:
    """A path from a manifest in `folder`, which may have been written on Windows."""
    text = os.path.expanduser(node.text())  # noqa: PTH111 - leaves an unknown ~name alone
    as_written = folder / text
    return as_written if os.path.lexists(as_written) else folder / text.replace("\\", "/")


def named_settings(node: Node) -> Iterator[tuple[str, Node]]:
    """From a mapping of names to their settings, or a list of bare names and such mappings."""
    for item in node.items():
        if item.is_mapping:
            yield from item.entries().items()
        else:
            for word in item.words():
                yield word.text(), replace(word, value=None, label=f"{word.label}.{word.text()}")


def read_requirements(node: Node, folder: Path) -> tuple[Requirement, ...]:
    found: dict[str, list[Requirement]] = {}
    for word, settings in named_settings(node):
        recipe = _recipe(word, settings, RecipeBook(folder))
        if recipe.name in found:
            raise settings.error(
                f'duplicate key "{word}", first given at {found[recipe.name][0].place}',
                "merge the two; settings that differ by target go in a list under one key",
            )
        variants = settings.items() or [settings]
        found[recipe.name] = [_requirement(recipe, each, folder) for each in variants]
    _read_needed([variants[0].recipe for variants in found.values()], RecipeBook(folder))
    return tuple(requirement for variants in found.values() for requirement in variants)


def read_options(recipe: Recipe, node: Node | None) -> dict[str, str]:
    if node and recipe.is_plain:  # only Conan knows its options
        spellings = {"true": "True", "false": "False"}
        entries = sorted(node.entries().items())
        return {name: spellings.get(value.text(), value.text()) for name, value in entries}
    fields = node.fields(recipe.options, noun="option") if node else {}
    return {name: recipe.options[name].read(value) for name, value in sorted(fields.items())}


def read_version(recipe: Recipe, node: Node | None) -> str:
    if node is None:
        return recipe.versions[0]
    if version := spelled(_without_v(node), recipe.versions):
        return version
    other = "its 'source' too" if recipe.sources else "a change to the recipe"
    raise node.error(
        f'{node.label} cannot be "{node.text()}"',
        f"{suggest(_without_v(node), recipe.versions)}; another release needs {other}",
    )


def _read_needed(listed: list[Recipe], book: RecipeBook) -> None:
    """So that a mistake in a project's recipe shows whichever cells would use it."""
    if not (own := book.own_folders()):
        return
    seen = {recipe.name for recipe in listed}
    for recipe in listed:
        for need in (each for each in recipe.needs if each.name in book.names()):
            needed = book[need.name]
            if recipe.name in own:
                read_options(needed, need.options)
            if need.name not in seen:
                seen.add(need.name)
                listed.append(needed)


def _without_v(node: Node) -> str:
    return re.sub(r"^v(?=\d)", "", node.text())


def _recipe(word: str, node: Node, book: RecipeBook) -> Recipe:
    libraries = [name for name in book.names() if name not in set(Allocator)]
    if name := spelled(word, libraries):
        return book[name]
    if allocator := spelled(word, recipes()):
        raise node.error(f"{word} is an allocator", f"set abi.allocator to {allocator} instead")
    raise node.error(
        f'unknown recipe "{word}"',
        f"{suggest(word, libraries)}; your own would be {PROJECT_FOLDER}/{word}/conanfile.py",
    )


def _requirement(recipe: Recipe, node: Node, folder: Path) -> Requirement:
    fields = {"version": node} if isinstance(node.value, str) else node.fields(KEYS)
    for key in ("source", "patches"):
        if key in fields and not recipe.sources:
            raise fields[key].error(
                f"the recipe {recipe.name} declares no source for crossarm to change",
                f"copy it to {PROJECT_FOLDER}/{recipe.name} if it is not there, and edit it",
            )
    source, build_type = fields.get("source"), fields.get("build_type")
    patches = fields["patches"].items() if "patches" in fields else ()
    programs = fields["programs"].words() if "programs" in fields else ()
    return Requirement(
        recipe=recipe,
        version=_version(recipe, node, fields),
        options=read_options(recipe, fields.get("options")),
        place=node.place,
        only=selectors.read_only(fields.get("only")),
        build_type=build_type.choice(BUILD_TYPES) if build_type else "Release",
        origin=read_origin(source, lambda path: locate(folder, path)) if source else None,
        patches=tuple(_patch(each, folder) for each in patches),
        programs=tuple(w.text() if recipe.is_plain else w.choice(recipe.ships) for w in programs),
    )


def _version(recipe: Recipe, node: Node, fields: Mapping[str, Node]) -> str:
    if "source" not in fields and recipe.versions:
        return read_version(recipe, fields.get("version"))
    if "version" not in fields:
        raise node.error(
            f"{node.label} does not say which release of {recipe.name} it is",
            "add its 'version', by which patches, version pairs and models are chosen and checked",
        )
    version = _without_v(fields["version"]).lower()
    if not NAME.fullmatch(version) and not version.isdigit():
        raise fields["version"].error(
            f'{fields["version"].label} cannot be "{version}"', "write a version, such as 1.22.0"
        )
    # The recipe's patches and tested pairs go by its own spelling.
    return next((each for each in recipe.versions if same_release(each, version)), version)


def _patch(node: Node, folder: Path) -> Path:
    if not (path := locate(folder, node)).is_file():
        raise node.error(
            f"{node.label}: there is no file {node.text()}",
            "give a path from the manifest's folder",
        )
    return path
