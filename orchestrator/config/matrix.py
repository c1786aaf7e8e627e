"""The manifest's `matrix` section, as written. `cells.py` expands it."""

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from orchestrator.config import selectors, targets
from orchestrator.config.document import Node, spelled
from orchestrator.config.requirements import Requirement, locate, read_options
from orchestrator.contract.flags import BUILD_TYPES
from orchestrator.contract.model import Allocator
from orchestrator.contract.target import Target
from orchestrator.host.errors import suggest

TARGET, BUILD_TYPE, ALLOCATOR = "target", "build_type", "allocator"
AXIS_KEYS = (TARGET, BUILD_TYPE, ALLOCATOR, "options")
KEYS = (*AXIS_KEYS, "include", "exclude")
MAX_CELLS = 4096
MAX_ENTRIES = 1000

Axes = Mapping[str, tuple[str, ...]]
"""The values of build_type, allocator and each RECIPE.OPTION."""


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
    node: Node | None = None
    """None when the manifest has only `targets`."""

    @property
    def is_only_included(self) -> bool:
        """A plain list of cells, which the default target is not added to."""
        has_axes = self.grid.targets or self.grid.axes
        return bool(self.include) and not has_axes and all(each.targets for each in self.include)

    @property
    def written_targets(self) -> dict[Target, str]:
        return {t: word for each in (self.grid, *self.include) for t, word in each.targets.items()}


def read_matrix(node: Node, listed: Node, requirements: Sequence[Requirement]) -> Matrix:
    """`listed` is the manifest's `targets`, which is the target axis by another name."""
    fields = node.fields(KEYS)
    if TARGET in fields and listed.words():
        raise fields[TARGET].error(
            f"the targets are listed twice: here, and on line {listed.place.line}", "keep one list"
        )
    grid = _grid(fields, requirements)
    grid = replace(grid, targets=grid.targets or _targets(_target_words(listed)))
    include = [_grid(each, requirements) for each in _entries(fields.get("include"))]
    exclude = [
        Exclusion(selectors.read_only(each.get(TARGET)), _axes(each, requirements))
        for each in _entries(fields.get("exclude"))
    ]
    if fields and sum(each.size(len(grid.targets) or 1) for each in (grid, *include)) > MAX_CELLS:
        raise node.error(
            f"the matrix has more than {MAX_CELLS:,} combinations, before any is excluded",
            "shorten an axis, and list the cells that you need of it under 'include'",
        )
    return Matrix(grid, tuple(include), tuple(exclude), node if fields else None)


def _entries(node: Node | None) -> Iterator[dict[str, Node]]:
    if node and len(node.items()) > MAX_ENTRIES:
        raise node.error(
            f"{node.label} has more than {MAX_ENTRIES:,} entries", "merge some: each takes lists"
        )
    for entry in node.items() if node else ():
        if not (fields := entry.fields(AXIS_KEYS)):
            raise entry.error(f"an entry of {entry.label} is empty", "name an axis, or remove it")
        if TARGET in fields:
            _filled(fields[TARGET], fields[TARGET].words())
        yield fields


def _grid(fields: Mapping[str, Node], requirements: Sequence[Requirement]) -> Grid:
    words = _filled(fields[TARGET], _target_words(fields[TARGET])) if TARGET in fields else ()
    return Grid(_targets(words), _axes(fields, requirements))


def _target_words(node: Node) -> list[Node]:
    """The name of a file stays whole, whatever spaces and commas it has."""

    def is_file(item: Node) -> bool:
        return targets.is_path(item.text()) and os.path.lexists(locate(item.place.folder, item))

    return [word for item in node.items() for word in ((item,) if is_file(item) else item.words())]


def _targets(words: Sequence[Node]) -> dict[Target, str]:
    found: dict[Target, str] = {}
    for word in {word.text(): word for word in words}.values():
        found.setdefault(selectors.read_target(word), word.text())
    return found


def _axes(fields: Mapping[str, Node], requirements: Sequence[Requirement]) -> Axes:
    axes = {
        key: [str(word.choice(valid)) for word in _filled(fields[key], fields[key].words())]
        for key, valid in ((BUILD_TYPE, BUILD_TYPES), (ALLOCATOR, tuple(Allocator)))
        if key in fields
    }
    if "options" in fields:
        axes |= _option_axes(fields["options"], requirements)
    return {axis: tuple(dict.fromkeys(values)) for axis, values in axes.items()}


def _option_axes(node: Node, requirements: Sequence[Requirement]) -> dict[str, list[str]]:
    recipes = {each.name: each.recipe for each in requirements}
    axes: dict[str, list[str]] = {}
    for word, options in _filled_mapping(node).items():
        if (name := spelled(word, recipes)) is None:
            near = f"; {suggest(word, recipes)}" if recipes else ""
            raise options.error(
                f'{node.label} names "{word}", which is not listed under requires',
                f"write RECIPE: {{OPTION: [VALUE, VALUE]}} for a recipe that is{near}",
            )
        for option, values in _filled_mapping(options).items():
            if not re.fullmatch(r"[\w-]+", option, re.ASCII):
                raise values.error(f'"{option}" cannot name an option', "use letters, digits and _")
            read = [
                read_options(recipes[name], replace(options, value={option: value})).popitem()
                for value in _filled(values, values.items())
            ]
            if (axis := f"{name}.{read[0][0]}") in axes:
                raise values.error(f"{axis} is given twice", "merge the two, or remove one")
            axes[axis] = [value for _, value in read]
    return axes


def _filled(node: Node, values: Sequence[Node]) -> Sequence[Node]:
    if not values:
        raise node.error(f"{node.label} is empty", "list at least one value, or remove the line")
    return values


def _filled_mapping(node: Node) -> dict[str, Node]:
    _filled(node, list(node.entries().values()))
    return node.entries()
