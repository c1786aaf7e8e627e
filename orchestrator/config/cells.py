"""The cells of a manifest's matrix: which there are, their ids, and choosing some."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from msgspec import structs

from orchestrator.config import selectors
from orchestrator.config.manifest import Manifest
from orchestrator.config.matrix import ALLOCATOR, BUILD_TYPE, TARGET, Axes, Exclusion, Grid
from orchestrator.config.targets import seen_from
from orchestrator.config.values import match_name
from orchestrator.contract.model import Allocator
from orchestrator.contract.target import Arch, Target
from orchestrator.host import credentials
from orchestrator.host.digest import digest
from orchestrator.host.errors import InputError, nearest, suggest

_LONGEST_VALUE = 24
_LONGEST_OPTIONS = 64
_LIST_THEM = "`crossarm build --list` shows the cells"


@dataclass(frozen=True)
class Cell:
    manifest: Manifest
    """The project's, with this cell's values in place."""
    target: Target
    values: Mapping[str, str]
    """Its build_type, its allocator, and each RECIPE.OPTION that the matrix names."""

    @property
    def id(self) -> str:
        return self.manifest.cell_id(self.target)

    @property
    def title(self) -> str:
        return self.manifest.cell_title(self.target)

    def described(self) -> dict[str, object]:
        """For JSON."""
        options = {axis: value for axis, value in self.values.items() if "." in axis}
        own = {axis: self.values[axis] for axis in (BUILD_TYPE, ALLOCATOR)}
        return {"id": self.id, TARGET: self.target.name, **own, "options": options}


def cells_of(
    manifest: Manifest, targets: Sequence[Target] = (), build_type: str | None = None
) -> list[Cell]:
    """All of them, or those of some targets. A target or a build type that the matrix lacks is
    combined with its other axes."""
    matrix = manifest.matrix
    grids = [matrix.grid, *matrix.include]
    if build_type and any(BUILD_TYPE in each.axes for each in grids):
        grids = list(_narrowed(grids, build_type, manifest.build.type))
    elif build_type:
        manifest = manifest.with_build_type(build_type)
    cells = _expanded(manifest, grids, targets)
    _check_none_lacks(manifest, targets, cells)
    order = {target: number for number, target in enumerate(targets)}
    return sorted(cells, key=lambda cell: order.get(cell.target, 0))


def cells_on(manifest: Manifest, host: Arch) -> list[Cell]:
    """All that a build machine of this architecture has, which may be none: `exclude` and `only`
    treat `native` by the machine's architecture."""
    return _expanded(manifest, [manifest.matrix.grid, *manifest.matrix.include], (), host)


def matching(cells: Sequence[Cell], patterns: Sequence[str]) -> list[Cell]:
    """Those that any pattern matches: a glob over ids, or AXIS=VALUE[,AXIS=VALUE]."""
    axes = {TARGET, *(axis for cell in cells for axis in cell.values)}
    chosen: set[str] = set()
    for pattern in patterns:
        wanted = _conditions(pattern, axes)
        ids = {c.id for c in cells if all(_has(c, axis, glob) for axis, glob in wanted.items())}
        if not ids:
            near = None in wanted and nearest(pattern, (cell.id for cell in cells))
            guess = f'did you mean "{near}"? ' if near else ""
            raise InputError(f'no cell matches "{pattern}"', guess + _LIST_THEM)
        chosen |= ids
    return [cell for cell in cells if cell.id in chosen or not patterns]


def _expanded(
    manifest: Manifest, grids: Sequence[Grid], asked: Sequence[Target], host: Arch | None = None
) -> list[Cell]:
    matrix = manifest.matrix
    known = {*manifest.targets, *(target for each in matrix.include for target in each.targets)}
    named = {axis for each in grids for axis in each.axes}
    named.update(*(each.axes for each in matrix.exclude))
    found: dict[str, Cell] = {}
    for number, grid in enumerate(grids):
        for target in _targets_of(grid, manifest, asked, known, is_main=number == 0):
            there = seen_from(host, target) if host else target
            for cell in _combinations(manifest, there, grid.axes, named):
                if number or not any(_excludes(each, cell) for each in matrix.exclude):
                    _add(cell, found)
    return list(found.values())


def _narrowed(grids: Sequence[Grid], build_type: str, usual: str) -> Iterator[Grid]:
    for number, grid in enumerate(grids):
        if number == 0 or build_type in grid.axes.get(BUILD_TYPE, (usual,)):
            yield replace(grid, axes={**grid.axes, BUILD_TYPE: (build_type,)})


def _targets_of(
    grid: Grid, manifest: Manifest, asked: Sequence[Target], known: set[Target], *, is_main: bool
) -> Iterable[Target]:
    if is_main and manifest.matrix.is_only_included:
        return [target for target in asked if target not in known]
    own = dict.fromkeys(manifest.targets if is_main else grid.targets or manifest.targets)
    is_open = is_main or not grid.targets
    return [t for t in asked if t in own or (is_open and t not in known)] if asked else own


def _combinations(
    manifest: Manifest, target: Target, axes: Axes, named: set[str]
) -> Iterator[Cell]:
    """An option of a recipe that this target does not use makes no further cells."""
    used = {each.name: each for each in manifest.requirements_for(target)}
    usual = {
        BUILD_TYPE: manifest.build.type,
        ALLOCATOR: str(manifest.requested_abi.allocator or Allocator.SYSTEM),
    }
    for axis in sorted(named - usual.keys()):
        name, _, option = axis.rpartition(".")
        if requirement := used.get(name):
            declared = requirement.recipe.options.get(option)
            usual[axis] = requirement.options.get(option, declared.default if declared else "")
    axes = {axis: axes[axis] for axis in usual if axis in axes}
    for combination in itertools.product(*axes.values()):
        own = dict(zip(axes, combination, strict=True))
        differing = {axis: value for axis, value in own.items() if value != usual[axis]}
        requested_abi = manifest.requested_abi
        if ALLOCATOR in own:  # even the usual one, as `auto` would give way to a prebuilt's
            requested_abi = replace(requested_abi, allocator=Allocator(own[ALLOCATOR]))
        yield Cell(
            structs.replace(_applied(manifest, differing), requested_abi=requested_abi),
            target,
            usual | own,
        )


def _applied(manifest: Manifest, values: Mapping[str, str]) -> Manifest:
    options: dict[str, dict[str, str]] = {}
    for axis, value in values.items():
        name, _, option = axis.rpartition(".")
        options.setdefault(name, {})[option] = value
    return structs.replace(
        manifest.with_build_type(values.get(BUILD_TYPE, manifest.build.type)),
        variant=_variant(values),
        requirements=tuple(
            replace(each, options=dict(sorted({**each.options, **options[each.name]}.items())))
            if each.name in options
            else each
            for each in manifest.requirements
        ),
    )


def _variant(differing: Mapping[str, str]) -> str:
    """Only what differs from the manifest is named, so no change to the matrix renames a cell."""
    words = [differing[axis].lower() for axis in (BUILD_TYPE, ALLOCATOR) if axis in differing]
    options = {axis: value for axis, value in sorted(differing.items()) if "." in axis}
    named = "-".join(f"{as_word(axis)}-{as_word(value)}" for axis, value in options.items())
    if len(named) > _LONGEST_OPTIONS:
        named = f"options-{digest(options)[:12]}"
    return "-".join(filter(None, (*words, named)))


def as_word(text: str) -> str:
    """Fit for a folder, an artifact and an image's tag. What that loses, a digest makes up for."""
    if text in (str(True), str(False)):
        return text.lower()
    text = credentials.with_names(text)
    if re.fullmatch(r"[a-z0-9]+([._][a-z0-9]+)*", text):
        return text
    plain = "_".join(re.findall("[a-z0-9]+", text.lower()))[:_LONGEST_VALUE].rstrip("_")
    return f"{plain}_{digest(text)[:6]}".lstrip("_")


def _excludes(exclusion: Exclusion, cell: Cell) -> bool:
    has_values = all(cell.values.get(axis) in values for axis, values in exclusion.axes.items())
    return has_values and selectors.applies(exclusion.only, cell.target)


def _add(cell: Cell, found: dict[str, Cell]) -> None:
    first = found.setdefault(cell.id, cell)
    if (first.target, first.values) != (cell.target, cell.values):
        raise InputError(
            f"two different cells would both be built in build/{cell.id}",
            "give the files of their targets different names",
        )


def _check_none_lacks(manifest: Manifest, asked: Sequence[Target], cells: Sequence[Cell]) -> None:
    present = {cell.target for cell in cells}
    lacking = [target.name for target in asked if target not in present]
    if (place := manifest.matrix.place) and (lacking or not cells):
        which = f" for {', '.join(lacking)}" if lacking else ""
        raise place.error(
            f"the matrix leaves no cell{which}", "exclude less, or add one under 'include'"
        )


def _conditions(pattern: str, axes: set[str]) -> dict[str | None, str]:
    """None stands for the id."""
    if "=" not in pattern:
        return {None: pattern}
    conditions: dict[str | None, str] = {}
    for part in re.split(r",\s*(?=[\w.+-]+=)", pattern):
        word, _, glob = part.partition("=")
        if (axis := match_name(word, axes)) is None:
            raise InputError(f'unknown axis "{word}" in "{pattern}"', suggest(word, axes))
        conditions[axis] = glob
    return conditions


def _has(cell: Cell, axis: str | None, glob: str) -> bool:
    if axis is None:
        texts: Iterable[str] = (cell.id, cell.title)
    elif axis == TARGET:
        texts = (cell.target.name, cell.target.board.name, cell.target.arch)
    else:
        texts = (cell.values[axis],) if axis in cell.values else ()
    return any(fnmatchcase(text.casefold(), glob.strip().casefold()) for text in texts)
