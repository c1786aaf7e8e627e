"""Holding a build to the project's lock."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.build.plan import Plan
from orchestrator.config import lock as lock_file
from orchestrator.config.cells import Cell, cells_of
from orchestrator.config.context import Context
from orchestrator.config.lock import Entry, Lock, gathered, label
from orchestrator.config.manifest import Manifest
from orchestrator.host import machine
from orchestrator.host.errors import InputError, WorkError
from orchestrator.lock import changes, inputs, references
from orchestrator.lock.changes import Change

FIX = "run `crossarm lock` and commit the result, or undo the change"


def check(manifest: Manifest, plans: Sequence[Plan], context: Context, *, locked: bool) -> None:
    """Warn of what has moved; or refuse it, when `locked`."""
    if (lock := lock_file.read(manifest.folder)) is None:
        if locked:
            raise missing()
        return
    cells, lock = cells_of(manifest), _for_this_machine(references.without(lock))
    if moved := changes.between(lock, _as_needed(lock, cells, plans, context)):
        message, fix = described(moved), _fix(lock, cells, plans)
        if locked:
            raise WorkError(message, fix)
        context.progress.warning(f"{message}\n  fix: {fix}")


def missing() -> InputError:
    return InputError(f"the project has no {lock_file.NAME}", "run `crossarm lock`, and commit it")


def described(moved: Sequence[Change]) -> str:
    return "\n".join([f"{lock_file.NAME} is out of date:", *changes.listed(moved)])


def _for_this_machine(lock: Lock) -> Lock:
    entries = (
        replace(each, host="") if each.targets else each
        for each in lock.entries
        if not each.targets or each.host in ("", machine.architecture())
    )
    return gathered(lock.targets, entries, emulated=lock.emulated)


def _as_needed(lock: Lock, cells: Sequence[Cell], plans: Sequence[Plan], context: Context) -> Lock:
    """The lock, changed only as far as these plans call for."""
    planned = {label(each.target) for each in plans}
    needed = [entry for each in plans for entry in inputs.of_plan(each, context)]
    locked = {each.content for each in lock.entries}
    needed = [e for e in needed if e.content in locked or not inputs.is_debians_tool(e)]
    # A target that the manifest does not list passes if the lock happens to hold all it needs.
    unlisted = planned - {label(each.target) for each in cells}
    needed = [e for e in needed if not (e.content in locked and unlisted.intersection(e.targets))]
    # Only all the cells of a target can tell that it no longer needs something.
    ids = {each.cell_id for each in plans}
    whole = planned - unlisted - {label(each.target) for each in cells if each.id not in ids}
    replaced = {
        (each.kind, each.name, user)
        for each in needed
        for user in each.targets or [each.host]
        if each.content not in locked
    }

    def kept(entry: Entry) -> list[Entry]:
        users = entry.targets or [entry.host]
        left = [u for u in users if u not in whole and (entry.kind, entry.name, u) not in replaced]
        return [replace(entry, targets=tuple(left) if entry.targets else ())] if left else []

    entries = [*needed, *(each for entry in lock.entries for each in kept(entry))]
    return gathered([*lock.targets, *planned - unlisted], entries, emulated=lock.emulated)


def _fix(lock: Lock, cells: Sequence[Cell], plans: Sequence[Plan]) -> str:
    listed = {label(each.target) for each in cells}
    if unlisted := next((each for each in plans if label(each.target) not in listed), None):
        return f"add {unlisted.target.name} to the manifest's targets, and run `crossarm lock`"
    if not lock.emulated and any(each.toolchain.is_emulated for each in plans):
        return f"{FIX}; to cover builds with --emulated, run `crossarm lock --emulated`"
    return FIX
