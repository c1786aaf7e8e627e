"""Making room in the cache."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.cache.inventory import Item, Kind, inventory
from orchestrator.config.context import Context
from orchestrator.host.errors import InputError
from orchestrator.packages import conan_store

_AMOUNT = re.compile(r"(\d{1,15}(?:\.\d{1,15})?) ?([a-z]*)", re.ASCII)
_HOUR, _DAY = 3600, 86400
_SECONDS = {"": _DAY} | {
    spelling: seconds
    for unit, seconds in (("hour", _HOUR), ("day", _DAY), ("week", 7 * _DAY))
    for spelling in (unit[0], unit, f"{unit}s")
}
_BYTES = {"b": 1} | {
    prefix + ending: base**power
    for power, prefix in enumerate("kmgt", 1)
    for ending, base in (("", 1000), ("b", 1000), ("i", 1024), ("ib", 1024))
}


@dataclass(frozen=True)
class Limits:
    """Leftovers go whatever these are."""

    seconds_unused: float | None = None
    size: float | None = None
    everything: bool = False


def seconds_in(text: str) -> float:
    return _amount(text, _SECONDS, "an age", "give hours, days or weeks, such as 12h, 30d or 4w")


def bytes_in(text: str) -> float:
    units = _BYTES | ({"": 1} if text.strip() == "0" else {})
    return _amount(text, units, "a size", "give a number and a unit, such as 500M, 20G or 20GiB")


def _amount(text: str, units: dict[str, int], what: str, hint: str) -> float:
    match = _AMOUNT.fullmatch(text.strip().lower())
    if match is None or match[2] not in units:
        raise InputError(f'"{text[:50]}" is not {what}', hint)
    return float(match[1]) * units[match[2]]


def chosen(items: Sequence[Item], limits: Limits, now: float) -> list[Item]:
    """The leftovers; then the rest, least recently used first, until the limits are met."""
    doomed = [item for item in items if item.kind.is_leftover]
    rest = [item for item in items if not item.kind.is_leftover]
    size = sum(item.size for item in rest)
    for item in sorted(rest, key=lambda item: (not item.expires, item.last_use)):
        is_old = limits.seconds_unused is not None and now - item.last_use >= limits.seconds_unused
        is_surplus = limits.size is not None and size > limits.size
        if limits.everything or (item.expires and (is_old or is_surplus)):
            doomed.append(item)
            size -= item.size
    return doomed


def preview(limits: Limits, context: Context) -> tuple[list[Item], int]:
    """What would go, and the bytes that would stay."""
    with context.progress.step("Measuring the cache"):
        items = inventory(context.cache)
    doomed = chosen(items, limits, time.time())
    return doomed, sum(item.size for item in items) - sum(item.size for item in doomed)


def prune(limits: Limits, context: Context, *, wait: bool) -> tuple[list[Item], int]:
    with context.cache.alone(context.progress, wait=wait):
        doomed, kept = preview(limits, context)
        remove(doomed, context)
    return doomed, kept


def remove(items: Sequence[Item], context: Context) -> None:
    if not items:
        return
    in_conan: dict[Kind, list[conan_store.Entry]] = {Kind.CONAN_WORK: [], Kind.PACKAGES: []}
    with context.progress.step("Removing") as step:
        for done, item in enumerate(items, 1):
            if isinstance(item.remove, conan_store.Entry):
                in_conan[item.kind].append(item.remove)
            else:
                item.remove()
            step.advance(done, len(items))
        if any(in_conan.values()):  # last, as Conan's index needs room on the disk to change
            home = context.cache.folder("conan")
            conan_store.remove_work_folders(home, in_conan[Kind.CONAN_WORK])
            conan_store.remove(home, in_conan[Kind.PACKAGES])
