"""A Python application's part of the lock: its packages, and what builds those that need it."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import cache

from orchestrator.build import application, wheels
from orchestrator.build.plan import Plan, make_plan
from orchestrator.build.python_packages import Packages, packages_of, record_of
from orchestrator.config import pins
from orchestrator.config.context import Context
from orchestrator.config.lock import Entry, Kind, Lock
from orchestrator.config.sysroots import CopiedRoot, PackageRoot
from orchestrator.config.targets import find_target
from orchestrator.contract.target import NATIVE
from orchestrator.host import machine
from orchestrator.python import interpreter
from orchestrator.python.application import choices
from orchestrator.python.application.choices import Choices
from orchestrator.python.requirements import Requirements
from orchestrator.python.wheel import development
from orchestrator.python.wheel.backend import RUST_BACKENDS
from orchestrator.toolchain import rust


class Locker:
    """What it has chosen for one kind of build machine serves the other too."""

    def __init__(self, context: Context, *, updates: bool) -> None:
        self._context, self._updates = context, updates
        self._made: dict[str, list[Entry]] = {}
        self._asked_by_backends: dict[str, list[wheels.Choice]] = {}
        self._for_builds: dict[str, list[Entry]] = {}

    def entries(self, paper: Plan, host: str) -> list[Entry]:
        """While the same is asked for, no index is asked and no backend is run."""
        manifest, target, context = paper.manifest, paper.target, self._context
        locked = choices.locked(context.lock, target, host)
        here = find_target(NATIVE) if target.is_native else target
        record = None if self._updates or here != target else record_of(manifest, target)
        kept = Choices([*locked, *self._made.get(target.name, ())], record, context)
        plan = cache(lambda: make_plan(manifest, here, context))
        packages = Packages(manifest, target, kept, plan, context)
        if _is_current(packages, locked):
            return locked
        if target.name not in self._asked_by_backends:
            found = [packages.build_inputs(source).choices for source in packages.sources()]
            self._asked_by_backends[target.name] = [each for one in found for each in one]
            self._for_builds[target.name] = [e for e in kept.used if e.name == choices.FOR_BUILDS]
        packages.for_stage()
        packages.for_tests()
        # Those that were chosen for this machine may have needed builds of their own.
        own = self._for_builds[target.name] if host == machine.architecture() else []
        kept.used = dict.fromkeys([*(e for e in kept.used if e.name != choices.FOR_BUILDS), *own])
        for choice in self._asked_by_backends[target.name]:
            python = packages.python
            python = python if choice.is_for_board else replace(python, target=find_target(NATIVE))
            packages.for_build(Requirements(choice.lines), python, host)
        self._made.setdefault(target.name, []).extend(kept.used)
        return list(kept.used)


def without(entry: Entry, packages: Set[str]) -> Entry:
    """It then answers no question, and its other releases stay if they can."""
    if entry.kind is not Kind.PYTHON or not packages:
        return entry
    return replace(entry, origin="", files=tuple(f for f in entry.files if f.name not in packages))


def of_plan(plan: Plan, context: Context) -> list[Entry]:
    """What the lock lacks is only named, as choosing it is the build's work."""
    packages = packages_of(plan, context)
    locked, questions = packages.choices.locked, (packages.of_stage, packages.of_tests)
    return [
        *(next(filter(each.is_answered_by, locked), each.entry(())) for each in questions),
        *(each for each in locked if each.name == choices.FOR_BUILDS),
    ]


def tools(plan: Plan, entries: Sequence[Entry], host: str, lock: Lock) -> Iterator[Entry]:
    """This machine's Python compiles the bytecode and runs the backends."""
    assert plan.python
    name = interpreter.pin_name(plan.python.series)
    found = [pins.entry(lock, name, host)]
    if not interpreter.is_packaged(plan.python):
        found.append(pins.entry(lock, name, plan.target.arch))
    if any(
        each.name in RUST_BACKENDS for each in choices.distributions(entries, choices.FOR_BUILDS)
    ):
        found.append(pins.entry(lock, rust.PIN, host))
    return filter(None, found)


def headers(plan: Plan, entries: Sequence[Entry]) -> PackageRoot | CopiedRoot | None:
    """The root that extension modules are compiled with, unless it is the project's own."""
    assert plan.python
    if not any(each.name == choices.FOR_BUILDS for each in entries):
        return None
    root = development.root_for(plan.python, plan.toolchain.root)
    return None if root == plan.toolchain.root else root


def fetch(plan: Plan, context: Context) -> None:
    """Only Cargo knows which crates a package needs, so one in Rust is built."""
    packages = packages_of(plan, context)
    for each in packages.for_stage():
        packages.fetch(each, packages.of_stage)
    for each in packages.for_tests():
        packages.fetch(each, packages.of_tests)
    for source in packages.sources():
        if rust.PIN in packages.build_inputs(source).pins:
            packages.build(source)
    if interpreter.can_run(packages.python, plan.toolchain.root, context):
        application.board_python(plan, context).recorder(context)


def _is_current(packages: Packages, locked: Sequence[Entry]) -> bool:
    questions = packages.of_stage, packages.of_tests
    return all(any(map(each.is_answered_by, locked)) for each in questions)
