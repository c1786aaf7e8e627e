"""The manifest's `matrix` section, as written. `cells.py` expands it."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from orchestrator.config import json_schema, selectors, targets
from orchestrator.config.declaration import (
    Section,
    Words,
    as_words,
    error_as_value,
    not_empty,
    parsed,
    with_schema,
)
from orchestrator.config.recipes import OptionValue
from orchestrator.config.requirements import BuildType, Requirement, read_options
from orchestrator.config.selectors import TargetName
from orchestrator.config.values import Located, Place, Text, locate, match_name
from orchestrator.contract.model import Allocator
from orchestrator.contract.target import Target
from orchestrator.host.errors import InputError, suggest

TARGET, BUILD_TYPE, ALLOCATOR = "target", "build_type", "allocator"
MAX_CELLS = 4096
MAX_ENTRIES = 1000

Axes = Mapping[str, tuple[str, ...]]
"""The values of build_type, allocator and each RECIPE.OPTION."""


def _is_a_file(name: Text) -> bool:
    """Its name stays whole, whatever spaces and commas it has."""
    return targets.is_path(name.text()) and os.path.lexists(locate(name.place.folder, name.text()))


_Offered = with_schema(lambda: json_schema.suggesting(targets.shipped_board_names()), "target")
TargetNames = Annotated[tuple[Annotated[TargetName, _Offered], ...], as_words(_is_a_file)]
_OptionValues = Located[Annotated[tuple[OptionValue, ...], not_empty]]
_RecipeOptions = Located[
    Annotated[
        Mapping[str, _OptionValues] | InputError,
        parsed(dict, Mapping[str, _OptionValues]),
        not_empty,
        error_as_value,
    ]
]
"""The usual mistake is to leave out the recipe's name, and that is the one to report."""


class AxesEntry(Section, frozen=True):
    target: Annotated[TargetNames, not_empty] = ()
    """Default: the manifest's."""
    build_type: Annotated[Words[BuildType], not_empty] = ()
    """Default: `build.type`."""
    allocator: Annotated[Words[Allocator], not_empty] = ()
    """Default: `abi.allocator`."""
    options: Annotated[Mapping[str, _RecipeOptions], not_empty] = {}
    """The values of each recipe's options."""


class MatrixSection(AxesEntry, frozen=True):
    include: tuple[AxesEntry, ...] = ()
    """Further cells."""
    exclude: tuple[AxesEntry, ...] = ()
    """Combinations of the axes to leave out."""

    def check(self) -> None:
        for key, entries in (("include", self.include), ("exclude", self.exclude)):
            if len(entries) > MAX_ENTRIES:
                place = self.place_of(key)
                raise place.error(
                    f"{place.key} has more than {MAX_ENTRIES:,} entries",
                    "merge some: each takes lists",
                )
            for entry in entries:
                if not entry.given:
                    raise entry.error(
                        f"an entry of {entry.place.key} is empty", "name an axis, or remove it"
                    )


@dataclass(frozen=True)
class Grid:
    """Every combination of these values."""

    targets: Mapping[Target, str] = field(default_factory=dict)
    """Each as it was written. None at all stands for the manifest's."""
    axes: Axes = field(default_factory=dict)

    def size(self, usual_targets: int) -> int:
        return (len(self.targets) or usual_targets) * math.prod(map(len, self.axes.values()))


@dataclass(frozen=True)
class Exclusion:
    only: frozenset[str]
    axes: Axes


@dataclass(frozen=True)
class Matrix:
    grid: Grid = field(default_factory=Grid)
    include: tuple[Grid, ...] = ()
    exclude: tuple[Exclusion, ...] = ()
    place: Place | None = None
    """None when the manifest has only `targets`."""

    @property
    def is_only_included(self) -> bool:
        """A plain list of cells, which the default target is not added to."""
        has_axes = self.grid.targets or self.grid.axes
        return bool(self.include) and not has_axes and all(each.targets for each in self.include)

    @property
    def written_targets(self) -> dict[Target, str]:
        return {t: word for each in (self.grid, *self.include) for t, word in each.targets.items()}


def read_matrix(
    section: MatrixSection,
    listed: Located[TargetNames] | None,
    requirements: Sequence[Requirement],
) -> Matrix:
    """`listed` is the manifest's `targets`, which is the target axis by another name."""
    if section.target and listed and listed.value:
        raise section.place_of(TARGET).error(
            f"the targets are listed twice: here, and on line {listed.place.line}", "keep one list"
        )
    names = section.target or (listed.value if listed else ())
    grid = Grid(_targets(names), _axes(section, requirements))
    include = [Grid(_targets(each.target), _axes(each, requirements)) for each in section.include]
    exclude = [
        Exclusion(
            selectors.read_only(word for name in each.target for word in name.words()),
            _axes(each, requirements),
        )
        for each in section.exclude
    ]
    if not section.given:
        return Matrix(grid)
    if sum(each.size(len(grid.targets) or 1) for each in (grid, *include)) > MAX_CELLS:
        raise section.error(
            f"the matrix has more than {MAX_CELLS:,} combinations, before any is excluded",
            "shorten an axis, and list the cells that you need of it under 'include'",
        )
    return Matrix(grid, tuple(include), tuple(exclude), section.place)


def _targets(names: Sequence[Text]) -> dict[Target, str]:
    found: dict[Target, str] = {}
    for name in {name.text(): name for name in names}.values():
        found.setdefault(selectors.read_target(name), name.text())
    return found


def _axes(entry: AxesEntry, requirements: Sequence[Requirement]) -> Axes:
    axes = {BUILD_TYPE: list(entry.build_type), ALLOCATOR: list(map(str, entry.allocator))}
    axes |= _option_axes(entry, requirements)
    return {axis: tuple(dict.fromkeys(values)) for axis, values in axes.items() if values}


def _option_axes(entry: AxesEntry, requirements: Sequence[Requirement]) -> dict[str, list[str]]:
    recipes = {each.name: each.recipe for each in requirements}
    axes: dict[str, list[str]] = {}
    for word, options in entry.options.items():
        if (name := match_name(word, recipes)) is None:
            near = f"; {suggest(word, recipes)}" if recipes else ""
            raise options.place.error(
                f'{entry.place_of("options").key} names "{word}", '
                "which is not listed under requires",
                f"write RECIPE: {{OPTION: [VALUE, VALUE]}} for a recipe that is{near}",
            )
        if isinstance(options.value, InputError):
            raise options.value
        for option, values in options.value.items():
            if not re.fullmatch(r"[\w-]+", option, re.ASCII):
                raise values.place.error(
                    f'"{option}" cannot name an option', "use letters, digits and _"
                )
            read = [
                read_options(recipes[name], Located({option: value}, options.place)).popitem()
                for value in values.value
            ]
            if (axis := f"{name}.{read[0][0]}") in axes:
                raise values.place.error(f"{axis} is given twice", "merge the two, or remove one")
            axes[axis] = [value for _, value in read]
    return axes
