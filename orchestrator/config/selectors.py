"""Parts of a manifest that apply to some targets only."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from orchestrator.config import targets
from orchestrator.config.document import Node, spelled
from orchestrator.config.system_files import ARCH_NAMES
from orchestrator.contract.target import Target
from orchestrator.host.errors import suggest

T = TypeVar("T")


@dataclass(frozen=True)
class PerTarget:
    """One value for all targets, or values by target, board or architecture."""

    node: Node
    values: tuple[tuple[str | None, Node], ...]

    def for_target(self, target: Target) -> Node:
        if value := most_specific(self.values, target):
            return value
        raise self.node.error(
            f"{self.node.label} has no entry for {target.name}",
            f"add one for {target.arch}, or limit the dependency with 'only'",
        )


def read_target(node: Node) -> Target:
    with node.locating():
        return targets.find_target(node.text(), node.place.folder)


def read_only(node: Node | None) -> frozenset[str]:
    return frozenset(_selector(word.text(), word) for word in node.words()) if node else frozenset()


def read_per_target(node: Node) -> PerTarget:
    if not node.is_mapping:
        return PerTarget(node, ((None, node),))
    values: dict[str | None, Node] = {}
    for key, value in node.entries().items():
        if (selector := _selector(key, value)) in values:
            raise value.error(f'duplicate key "{key}" in {node.label}', "remove one of the two")
        values[selector] = value
    return PerTarget(node, tuple(values.items()))


def read_plain(node: Node) -> Node:
    """A value or a list that is read later, if at all. It holds no keys, and may be empty."""
    for item in node.items():
        if item.value:
            item.text()
    return node


def read_plain_per_target(node: Node) -> PerTarget:
    found = read_per_target(node)
    for _, value in found.values:
        read_plain(value)
    return found


def applies(only: Iterable[str], target: Target) -> bool:
    only = set(only)
    return not only or not only.isdisjoint(_names(target))


def most_specific(values: Iterable[tuple[str | None, T]], target: Target) -> T | None:
    by_name = dict(values)
    return next((by_name[name] for name in (*_names(target), None) if name in by_name), None)


def _names(target: Target) -> tuple[str, ...]:
    """The most specific first."""
    return target.name, target.board.name, *target.board.extends, target.arch


def _selector(word: str, node: Node) -> str:
    if "/" in word or targets.is_path(word):
        return read_target(Node(word, node.place, node.label)).name
    valid = [*ARCH_NAMES, *targets.board_names(node.place.folder)]
    if (name := spelled(word, valid)) is None:
        raise node.error(f'unknown architecture or target "{word}"', suggest(word, valid))
    return ARCH_NAMES.get(name, name)
