"""The manifest's `requires` section: libraries built from recipes."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from orchestrator.config.archives import Origin, OriginEntry
from orchestrator.config.declaration import Section, Words, at_least_one, by_name, one_of, parsed
from orchestrator.config.recipes import (
    NAME,
    PROJECT_FOLDER,
    Options,
    Recipe,
    RecipeIndex,
    recipes,
    same_release,
)
from orchestrator.config.selectors import Only
from orchestrator.config.values import Place, ProjectPath, Text, match_keys, match_name
from orchestrator.contract.flags import BUILD_TYPES
from orchestrator.contract.model import Allocator
from orchestrator.host.errors import suggest

ACL, ONNXRUNTIME = "acl", "onnxruntime"
BuildType = Annotated[str, one_of(BUILD_TYPES)]


class RequirementEntry(Section, frozen=True):
    SHORT = "version"

    version: Text | None = None
    """Default: the recipe's own."""
    options: Options | None = None
    """The recipe's [options](recipes.md)."""
    tailor: bool = False
    """For `acl` and `onnxruntime`: build [only what the `models` need](tailoring.md)."""
    only: Only = frozenset()
    """The architectures (`aarch64`, `x86_64`), boards or targets that it is for. Default: all."""
    build_type: BuildType = "Release"
    """The library's own. Default: `Release`, whatever yours is, so that a debug build does not
    rebuild it."""
    programs: Words[Text] = ()
    """The recipe's own programs to stage in `bin/`, such as `onnxruntime_perf_test`."""
    source: OriginEntry | None = None
    """[Another release, a commit or a checkout](own-recipes.md), in place of the recipe's."""
    patches: tuple[ProjectPath, ...] = ()
    """Patch files with [your changes](own-recipes.md) to the source."""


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
    tailor: bool = False

    @property
    def name(self) -> str:
        return self.recipe.name

    @property
    def has_acl_provider(self) -> bool:
        return self.name == ONNXRUNTIME and ACL in self.recipe.options and self.is_on(ACL)

    def is_on(self, option: str) -> bool:
        return self.options.get(option, self.recipe.options[option].default) == str(True)


def default_requirement(recipe: Recipe) -> Requirement:
    return Requirement(recipe, recipe.versions[0], {})


def library_recipes() -> dict[str, Recipe]:
    return {name: recipe for name, recipe in recipes().items() if name not in set(Allocator)}


def read_options(recipe: Recipe, options: Options | None) -> dict[str, str]:
    if options is None:
        return {}
    if recipe.is_plain:  # only Conan knows its options
        spellings = {"true": "True", "false": "False"}
        texts = {name: options.value[name].whole.text() for name in sorted(options.value)}
        return {name: spellings.get(text, text) for name, text in texts.items()}
    keys = sorted(match_options(options, recipe.options).items())
    return {name: recipe.options[name].read(options.value[key]) for name, key in keys}


def match_options(options: Options, valid: Iterable[str]) -> dict[str, str]:
    """Each option as it was written, by its valid name."""
    places = {key: value.whole.place for key, value in options.value.items()}
    return match_keys(places, valid, options.place, noun="option")


def read_version(recipe: Recipe, written: Text | None) -> str:
    if written is None:
        return recipe.versions[0]
    if version := match_name(_without_v(written), recipe.versions):
        return version
    other = "its 'source' too" if recipe.sources else "a change to the recipe"
    raise written.invalid(
        f"{suggest(_without_v(written), recipe.versions)}; another release needs {other}"
    )


def _requirements(
    listed: Iterable[tuple[tuple[Text, Recipe], Iterable[RequirementEntry]]], folder: Path
) -> tuple[Requirement, ...]:
    found: dict[str, list[Requirement]] = {}
    for (word, recipe), variants in listed:
        if recipe.name in found:
            raise word.error(
                f'duplicate key "{word.text()}", first given at {found[recipe.name][0].place}',
                "merge the two; settings that differ by target go in a list under one key",
            )
        found[recipe.name] = [_requirement(recipe, each) for each in variants]
    _read_needed([variants[0].recipe for variants in found.values()], RecipeIndex(folder))
    return tuple(requirement for variants in found.values() for requirement in variants)


def _read_needed(listed: list[Recipe], index: RecipeIndex) -> None:
    """So that a mistake in a project's recipe shows whichever cells would use it."""
    if not (own := index.own_folders()):
        return
    seen = {recipe.name for recipe in listed}
    for recipe in listed:
        for need in (each for each in recipe.needs if each.name in index.names()):
            needed = index[need.name]
            if recipe.name in own:
                read_options(needed, need.options)
            if need.name not in seen:
                seen.add(need.name)
                listed.append(needed)


def _without_v(version: Text) -> str:
    return re.sub(r"^v(?=\d)", "", version.text())


def _named_recipe(written: Text, folder: Path) -> tuple[Text, Recipe]:
    word, index = written.text(), RecipeIndex(folder)
    libraries = [name for name in index.names() if name not in set(Allocator)]
    if name := match_name(word, libraries):
        return written, index[name]
    if allocator := match_name(word, recipes()):
        raise written.error(f"{word} is an allocator", f"set abi.allocator to {allocator} instead")
    raise written.error(
        f'unknown recipe "{word}"',
        f"{suggest(word, libraries)}; your own would be {PROJECT_FOLDER}/{word}/conanfile.py",
    )


def _requirement(recipe: Recipe, entry: RequirementEntry) -> Requirement:
    for key in ("source", "patches"):
        if entry.has(key) and not recipe.sources:
            raise entry.place_of(key).error(
                f"the recipe {recipe.name} declares no source for crossarm to change",
                f"copy it to {PROJECT_FOLDER}/{recipe.name} if it is not there, and edit it",
            )
    can_be_cut = {"data_types", "operators"} <= recipe.options.keys()
    if entry.tailor and not (can_be_cut and recipe.name in (ACL, ONNXRUNTIME)):
        raise entry.place_of("tailor").error(
            f"crossarm can tailor only its recipes for {ACL} and {ONNXRUNTIME} to a model",
            f"remove 'tailor' from {recipe.name}",
        )
    return Requirement(
        recipe=recipe,
        version=_version(recipe, entry),
        options=read_options(recipe, entry.options),
        place=entry.place,
        only=entry.only,
        build_type=entry.build_type,
        origin=entry.source.origin() if entry.source else None,
        patches=tuple(map(_patch, entry.patches)),
        programs=tuple(
            word.text() if recipe.is_plain else word.choice(recipe.ships) for word in entry.programs
        ),
        tailor=entry.tailor,
    )


def _version(recipe: Recipe, entry: RequirementEntry) -> str:
    if entry.source is None and recipe.versions:
        return read_version(recipe, entry.version)
    if entry.version is None:
        raise entry.error(
            f"{entry.place.key} does not say which release of {recipe.name} it is",
            "add its 'version', by which patches, version pairs and models are chosen and checked",
        )
    version = _without_v(entry.version).lower()
    if not NAME.fullmatch(version) and not version.isdigit():
        raise entry.version.error(
            f'{entry.version.key} cannot be "{version}"', "write a version, such as 1.22.0"
        )
    # The recipe's patches and tested pairs go by its own spelling.
    return next((each for each in recipe.versions if same_release(each, version)), version)


def _patch(written: ProjectPath) -> Path:
    if not written.path.is_file():
        raise written.error(
            f"{written.key}: there is no file {written.text()}",
            "give a path from the manifest's folder",
        )
    return written.path


_ByRecipe = by_name(
    Annotated[tuple[Text, Recipe], parsed(_named_recipe, with_folder=True)],
    Annotated[tuple[RequirementEntry, ...], at_least_one],
)
Requirements = Annotated[
    tuple[Requirement, ...], parsed(_requirements, Annotated[object, _ByRecipe], with_folder=True)
]
