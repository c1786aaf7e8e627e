"""Reading all of the cache to find damage, and removing what is damaged."""

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.cache import prune
from orchestrator.cache.inventory import Item, Kind, inventory
from orchestrator.config.context import Context


@dataclass(frozen=True)
class Verdict:
    sound: int
    damaged: Sequence[tuple[Item, str]]
    unrecorded: Sequence[Item]
    """Such as one that is linked in from another cache."""


def verify(context: Context) -> Verdict:
    sound, damaged = 0, []
    with context.progress.step("Reading the cache", "bytes") as step:
        items = inventory(context.cache)
        checked = [item for item in items if item.check]
        done, total = 0, sum(item.size for item in checked)
        for item in checked:
            if wrong := _damage(item):
                damaged.append((item, wrong))
            else:
                sound += 1
            step.advance(done := done + item.size, total)
    installed = (Kind.TOOLS, Kind.SYSROOTS, Kind.PREBUILTS, Kind.PACKAGES)
    return Verdict(sound, damaged, [i for i in items if i.kind in installed and not i.check])


def repair(verdict: Verdict, context: Context, *, wait: bool) -> None:
    """Builds fetch or make again what is missing."""
    if verdict.damaged:
        with context.cache.alone(context.progress, wait=wait):
            # A build that was running may have mended or finished one.
            prune.remove([item for item, _ in verdict.damaged if _damage(item)], context)


def _damage(item: Item) -> str | None:
    try:
        return item.check() if item.check else None
    except FileNotFoundError:
        return None
    except PermissionError:
        raise
    except OSError as error:
        return f"it cannot be read: {error.strerror}"
