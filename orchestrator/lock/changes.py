"""What moved between two locks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from orchestrator.config.lock import Entry, Kind, Lock
from orchestrator.host.text import aligned

_MOST_LINES = 40


@dataclass(frozen=True)
class Change:
    kind: str
    name: str
    old: str | None
    new: str | None


def between(old: Lock, new: Lock) -> list[Change]:
    """Empty only if the two are equal."""
    changes = [Change("target", name, None, "locked") for name in _only(new.targets, old.targets)]
    changes += [Change("target", name, "locked", None) for name in _only(old.targets, new.targets)]
    if old.emulated != new.emulated:
        changes.append(Change("option", "emulated", *(str(e.emulated).lower() for e in (old, new))))
    before, after = ({each.content: each for each in lock.entries} for lock in (old, new))
    paired = set()
    for entry in (each for content, each in after.items() if content not in before):
        candidates = [each for each in old.entries if _could_replace(entry, each)]
        former = min(candidates, key=lambda each: each.content in after, default=None)
        paired.add(former)
        changes += _moved(former, entry)
    told = set(old.targets) ^ set(new.targets)
    for entry in old.entries:
        now = after.get(entry.content)
        if now and entry not in paired and (set(entry.targets) ^ set(now.targets)) - told:
            users = (f"for {', '.join(each.targets)}" for each in (entry, now))
            changes.append(Change(entry.kind, _title(entry), *users))
    dropped = (e for content, e in before.items() if content not in after and e not in paired)
    changes += [Change(each.kind, _title(each), _shown(each), None) for each in dropped]
    return list(dict.fromkeys(changes))


def listed(changes: Sequence[Change]) -> list[str]:
    rows = [(f"{e.kind} {e.name}", f"{e.old or '(none)'} -> {e.new or '(none)'}") for e in changes]
    more = len(rows) - _MOST_LINES
    return aligned(rows[:_MOST_LINES], "  ") + ([f"  and {more} more"] if more > 0 else [])


def _only(names: Iterable[str], others: Iterable[str]) -> list[str]:
    return sorted(set(names) - set(others))


def _could_replace(new: Entry, old: Entry) -> bool:
    shares_target = not new.targets or not set(old.targets).isdisjoint(new.targets)
    return shares_target and (old.kind, old.name, old.host) == (new.kind, new.name, new.host)


def _moved(old: Entry | None, new: Entry) -> Iterator[Change]:
    with_origin = old is not None and old.origin != new.origin
    was = _shown(old, with_origin=with_origin) if old else None
    yield Change(new.kind, _title(new), was, _shown(new, with_origin=with_origin))
    if old and new.files and new.kind in (Kind.SYSROOT, Kind.PYTHON):
        before, after = ({each.name: each for each in entry.files} for entry in (old, new))
        for name in sorted(before | after):
            files = before.get(name), after.get(name)
            versions = [each.version if each else None for each in files]
            if versions[0] == versions[1]:
                versions = [f"{each.version} ({each.sha256[:12]})" for each in files if each]
            if versions[0] != versions[1]:
                yield Change("package", name, *versions)


def _title(entry: Entry) -> str:
    return f"{entry.name} on {entry.host}" if entry.host else entry.name


def _shown(entry: Entry, *, with_origin: bool = False) -> str:
    origin = entry.origin if with_origin else ""
    return " ".join(filter(None, (entry.version, origin, f"({entry.sha256[:12]})")))
