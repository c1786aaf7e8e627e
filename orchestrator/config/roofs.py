"""A board's roofs: what its file states, and what follows from its clock and its core."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Annotated

from orchestrator.config.declaration import Format, Section, load, parsed, with_schema
from orchestrator.config.values import Text
from orchestrator.contract.target import Board, Figure, Roofs
from orchestrator.host.data import data_dir

COMPUTE = ("fp64", "fp32", "fp16", "bf16", "int8", "int16", "int32", "scalar")
L1, DRAM, CLOCK = "l1", "dram", "clock"
NAMES = (*COMPUTE, L1, DRAM)

_FASTEST_CLOCK = 20
_LEAST, _MOST = 1e-3, 1e7


def _core_count(text: Text) -> int:
    if text.integer() == 0:
        raise text.error("cores cannot be 0", "write 1 or more, or remove the line")
    return text.integer()


CoreCount = Annotated[
    int, parsed(_core_count), with_schema(lambda: {"type": "integer", "minimum": 1})
]


class FigureEntry(Section, frozen=True):
    SHORT = "value"

    value: Annotated[str, with_schema(lambda: {"type": "number", "exclusiveMinimum": 0})]
    """The figure."""
    source: str = "target file"
    """Where it is from."""
    confirmed: bool = True
    """`false` for an estimate."""


class RoofsSection(Section, frozen=True):
    cores: CoreCount | None = None
    """How many cores the roofs are for."""
    clock: FigureEntry | None = None
    """In GHz."""
    fp64: FigureEntry | None = None
    """In billions of operations a second."""
    fp32: FigureEntry | None = None
    """In billions of operations a second."""
    fp16: FigureEntry | None = None
    """In billions of operations a second."""
    bf16: FigureEntry | None = None
    """In billions of operations a second."""
    int8: FigureEntry | None = None
    """In billions of operations a second."""
    int16: FigureEntry | None = None
    """In billions of operations a second."""
    int32: FigureEntry | None = None
    """In billions of operations a second."""
    scalar: FigureEntry | None = None
    """In billions of operations a second."""
    l1: FigureEntry | None = None
    """In GB/s."""
    dram: FigureEntry | None = None
    """In GB/s."""


class _Rates(Section, frozen=True):
    """What one core does in a cycle at best. Only the `confirmed` follow from `source`."""

    fp64: int | None = None
    fp32: int | None = None
    fp16: int | None = None
    bf16: int | None = None
    int8: int | None = None
    int16: int | None = None
    int32: int | None = None
    scalar: int | None = None
    l1: int | None = None
    confirmed: tuple[str, ...] = ()
    source: str = ""


class Widths(Section, frozen=True):
    """In bytes, as an emulated CPU has them."""

    vector: int = 16
    """Of SVE."""
    zeroed: int = 64
    """By `dc zva`."""


class _PipelinesFile(Section, frozen=True):
    format: Format
    cores: Mapping[str, _Rates]
    qemu: Mapping[str, Widths]


def read_roofs(section: RoofsSection, inherited: Roofs) -> Roofs:
    if section.cores:
        inherited = Roofs(section.cores, for_other_cores(inherited).figures)
    own = (_figure(name, getattr(section, name)) for name, _ in section.given if name != "cores")
    figures = {figure.name: figure for figure in (*inherited.figures, *own)}
    return Roofs(inherited.cores, tuple(figures.values()))


def for_other_cores(stated: Roofs) -> Roofs:
    """What still holds when a file changes the number of cores."""
    return Roofs(None, tuple(each for each in stated.figures if each.name in (CLOCK, DRAM)))


def roofs_of(board: Board) -> Roofs:
    """With all its cores busy. Those that nothing tells are left out."""
    cores, clock = board.roofs.cores or board.cores, board.roofs.get(CLOCK)
    core = _pipelines().cores.get(board.core or "")
    derived = _derived(core, cores, clock) if core and cores and clock else {}
    found = (board.roofs.get(name) or derived.get(name) for name in NAMES)
    return Roofs(cores, tuple(filter(None, found)))


def widths_of(qemu_cpu: str) -> Widths:
    return _pipelines().qemu.get(qemu_cpu, Widths())


def _derived(core: _Rates, cores: int, clock: Figure) -> dict[str, Figure]:
    figures = {}
    for name in filter(core.has, NAMES):
        rate = getattr(core, name)
        origin = core.source if name in core.confirmed else "estimated"
        source = f"{cores} x {clock.value:g} GHz ({clock.source}) x {rate} a cycle ({origin})"
        is_confirmed = clock.is_confirmed and name in core.confirmed
        figures[name] = Figure(name, round(cores * clock.value * rate, 6), source, is_confirmed)
    return figures


def _figure(name: str, entry: FigureEntry) -> Figure:
    text = entry.value
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not _LEAST <= value <= (_FASTEST_CLOCK if name == CLOCK else _MOST):
        units = {CLOCK: "GHz", L1: "GB/s", DRAM: "GB/s"}
        unit = units.get(name, "billions of operations a second")
        raise entry.error(f'the roof {name} cannot be "{text}"', f"write a plain number, in {unit}")
    return Figure(name, value, entry.source, entry.confirmed)


@cache
def _pipelines() -> _PipelinesFile:
    return load(_PipelinesFile, data_dir("toolchains") / "pipelines.yaml")
