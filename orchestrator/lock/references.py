"""The lock's part for `test`'s models: the makers' wheels that answers are compared with.

A lock that lacks only these is up to date, as those of the first release have none.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from orchestrator.build.plan import make_plan
from orchestrator.config.cells import Cell
from orchestrator.config.context import Context
from orchestrator.config.lock import REFERENCE, Entry, Kind, Lock, label
from orchestrator.contract.target import Arch
from orchestrator.host.errors import CrossarmError
from orchestrator.toolchain.providers import Request


def without(lock: Lock) -> Lock:
    return replace(lock, entries=tuple(each for each in lock.entries if not is_one(each)))


def is_one(entry: Entry) -> bool:
    return entry.kind is Kind.PYTHON and entry.name.startswith(f"{REFERENCE} ")


def entries(
    cells: Iterable[Mapping[Arch, Cell]], warnings: list[str], context: Context
) -> Iterator[Entry]:
    """The context's lock is the new one, with the references that are to stay."""
    from orchestrator.build.inference import reference, runtimes  # noqa: PLC0415 - slow to load
    from orchestrator.python.application import choices  # noqa: PLC0415

    for host, cell in (pair for by_host in cells for pair in by_host.items()):
        if (user := label(cell.target)) not in context.lock.targets:
            continue
        locked = choices.locked(context.lock, cell.target, host)
        try:
            plan = make_plan(cell.manifest, cell.target, context, Request(on_paper_for=host))
            found = runtimes.compared(plan, choices.distributions(locked, choices.PACKAGES))
            for own in (each for each in found if each.has_makers_wheel):
                entry = reference.entry(own.runtime, plan, host, context)
                yield replace(entry, host=str(host), targets=(user,))
        except CrossarmError as error:
            why = error.message.partition("\n")[0]
            warnings.append(f"the models' reference is not locked for {host} machines: {why}")
