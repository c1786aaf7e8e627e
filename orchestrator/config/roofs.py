"""A board's roofs: what its file states, and what follows from its clock and its core."""

import math
from dataclasses import dataclass
from functools import cache

from orchestrator.config import yaml_reader
from orchestrator.config.document import Node
from orchestrator.contract.target import Board, Figure, Roofs
from orchestrator.host.data import data_dir

COMPUTE = ("fp64", "fp32", "fp16", "bf16", "int8", "int16", "int32", "scalar")
L1, DRAM, CLOCK = "l1", "dram", "clock"
NAMES = (*COMPUTE, L1, DRAM)
KEYS = ("cores", CLOCK, *NAMES)
FIGURE_KEYS = ("value", "source", "confirmed")

_FASTEST_CLOCK = 20
_LEAST, _MOST = 1e-3, 1e7


@dataclass(frozen=True)
class Widths:
    """In bytes, as an emulated CPU has them."""

    vector: int = 16
    """Of SVE."""
    zeroed: int = 64
    """By `dc zva`."""


def read_roofs(node: Node, inherited: Roofs) -> Roofs:
    fields = node.fields(KEYS)
    if count := fields.pop("cores", None):
        if count.integer() == 0:
            raise count.error("cores cannot be 0", "write 1 or more, or remove the line")
        inherited = Roofs(count.integer(), for_other_cores(inherited).figures)
    own = (_figure(name, each) for name, each in fields.items())
    figures = {figure.name: figure for figure in (*inherited.figures, *own)}
    return Roofs(inherited.cores, tuple(figures.values()))


def for_other_cores(stated: Roofs) -> Roofs:
    """What still holds when a file changes the number of cores."""
    return Roofs(None, tuple(each for each in stated.figures if each.name in (CLOCK, DRAM)))


def roofs_of(board: Board) -> Roofs:
    """With all its cores busy. Those that nothing tells are left out."""
    cores, clock = board.roofs.cores or board.cores, board.roofs.get(CLOCK)
    core = _section("cores").get(board.core or "")
    derived = _derived(core.entries(), cores, clock) if core and cores and clock else {}
    found = (board.roofs.get(name) or derived.get(name) for name in NAMES)
    return Roofs(cores, tuple(filter(None, found)))


def widths_of(qemu_cpu: str) -> Widths:
    node = _section("qemu").get(qemu_cpu)
    return Widths(**{key: each.integer() for key, each in node.entries().items()} if node else {})


def _derived(core: dict[str, Node], cores: int, clock: Figure) -> dict[str, Figure]:
    confirmed = core["confirmed"].texts() if "confirmed" in core else ()
    figures = {}
    for name in core.keys() & NAMES:
        rate = core[name].integer()
        origin = core["source"].text() if name in confirmed else "estimated"
        source = f"{cores} x {clock.value:g} GHz ({clock.source}) x {rate} a cycle ({origin})"
        is_confirmed = clock.is_confirmed and name in confirmed
        figures[name] = Figure(name, round(cores * clock.value * rate, 6), source, is_confirmed)
    return figures


def _figure(name: str, node: Node) -> Figure:
    fields = node.fields(FIGURE_KEYS, required=("value",)) if node.is_mapping else {"value": node}
    text = fields["value"].text()
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not _LEAST <= value <= (_FASTEST_CLOCK if name == CLOCK else _MOST):
        units = {CLOCK: "GHz", L1: "GB/s", DRAM: "GB/s"}
        unit = units.get(name, "billions of operations a second")
        raise node.error(f'the roof {name} cannot be "{text}"', f"write a plain number, in {unit}")
    source = fields["source"].text() if "source" in fields else "target file"
    return Figure(name, value, source, "confirmed" not in fields or fields["confirmed"].boolean())


@cache
def _section(name: str) -> dict[str, Node]:
    return yaml_reader.load(data_dir("toolchains") / "pipelines.yaml").entries()[name].entries()
