"""The command `infer`: each model on each target or cell, of which any may fail."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from orchestrator.build.inference import checking, subjects
from orchestrator.build.inference.drivers import Drivers
from orchestrator.build.inference.subjects import Subject, Terms
from orchestrator.build.on_board import matching_targets, with_python
from orchestrator.build.plan import Plan, make_plan
from orchestrator.config.cells import Cell
from orchestrator.config.context import Context
from orchestrator.config.manifest import Manifest
from orchestrator.contract.target import Target
from orchestrator.host.errors import CrossarmError, InputError, from_system
from orchestrator.infer import formats, wheels
from orchestrator.infer.check import Check
from orchestrator.infer.result import Result, failure
from orchestrator.infer.wheels import Wanted
from orchestrator.run.ssh import Address, Connection, connected
from orchestrator.run.vm.boards import VirtualBoards
from orchestrator.run.vm.choice import VmOptions


@dataclass(frozen=True)
class Project:
    manifest: Manifest
    cells: Sequence[Cell]
    check_lock: Callable[[Sequence[Plan]], None]


@dataclass(frozen=True)
class Request:
    model: Path | None
    """None for all of the project's."""
    targets: Sequence[Target]
    """Those that were named."""
    project: Project | None
    runtime: str | None = None
    terms: Terms = field(default_factory=Terms)
    address: Address | None = None
    vm: VmOptions = field(default_factory=VmOptions)


@dataclass(frozen=True)
class Row:
    result: Result
    is_bad_input: bool = False


@dataclass(frozen=True)
class _Place:
    title: str
    target: Target
    plan: Plan | None = None
    error: CrossarmError | None = None


def run(request: Request, context: Context) -> list[Row]:
    """Raises only what concerns every row."""
    chosen, rows = _subjects(request, context), list[Row]()
    with ExitStack() as stack:
        drivers = Drivers(stack, context)
        boards = stack.enter_context(closing(VirtualBoards(request.vm, context)))

        @cache
        def connection() -> Connection | None:
            address = request.address
            return stack.enter_context(connected(address, context.settings)) if address else None

        # Only once there is a model to run, so that a bad one is refused at once.
        places = cache(lambda: list(_places(request, connection(), drivers)))
        for subject in chosen:
            try:
                wanted, check = _prepared(subject, request, drivers)
            except CrossarmError as error:
                if len(chosen) == 1:
                    raise
                rows += (_failed(each.title, subject.name, error) for each in places())
            else:
                rows += (
                    _row(check, wanted, each, connection(), boards, drivers) for each in places()
                )
    return rows


def _subjects(request: Request, context: Context) -> list[Subject]:
    manifest = request.project.manifest if request.project else None
    if manifest is None and not request.targets:
        raise InputError(
            "outside a project, there is no target to run the model for",
            "name one, as in --target rpi4; `crossarm targets` lists them",
        )
    if request.model:
        return [subjects.named(request.model, manifest)]
    found = subjects.listed(manifest) if manifest else []
    for each in found:
        if each.why_not_run:
            context.progress.warning(f"{each.name} is not run: {each.why_not_run}")
    if not (runnable := [each for each in found if not each.why_not_run]):
        raise InputError(
            "there is no model to run",
            "name its file" + ", or list it under models in crossarm.yaml" * bool(manifest),
        )
    if runnable[1:] and (request.terms.given.inputs or request.terms.given.shapes):
        raise InputError(
            f"--input and --shape are for one model, and the project has {len(runnable)}",
            "name one, or set input and shape for each under models in crossarm.yaml",
        )
    return runnable


def _prepared(subject: Subject, request: Request, drivers: Drivers) -> tuple[Wanted, Check]:
    model = formats.find_model(subject.path, subject.name)
    wanted = wheels.parse_wanted(request.runtime, model.format)
    terms = request.terms.over(subject.terms)
    return wanted, checking.prepare(formats.open_network(model), terms, drivers)


def _places(request: Request, connection: Connection | None, drivers: Drivers) -> Iterator[_Place]:
    project, context, must_all = request.project, drivers.context, bool(request.targets)
    targets = list(dict.fromkeys([c.target for c in project.cells] if project else request.targets))
    if connection:
        targets = matching_targets(connection, targets, context.progress, must_all=must_all)
    if project is None or request.runtime:
        if project:
            project.check_lock(())
        yield from (_Place(each.name, each) for each in targets)
        return
    cells, plans = [each for each in project.cells if each.target in targets], []
    if connection:
        cells = with_python(connection, cells, context.progress, must_all=must_all)
    for cell in cells:
        try:
            plans.append(plan := make_plan(cell.manifest, cell.target, context))
        except CrossarmError as error:
            yield _Place(cell.title, cell.target, error=error)
        else:
            yield _Place(cell.title, cell.target, plan)
    project.check_lock(plans)


def _row(
    check: Check,
    wanted: Wanted,
    place: _Place,
    connection: Connection | None,
    boards: VirtualBoards,
    drivers: Drivers,
) -> Row:
    model, runtime = check.network.model, ""
    if place.error:
        return _failed(place.title, model.name, place.error)
    try:
        candidate = drivers.own_or_makers(model, wanted, place.target, place.plan)
        runtime = str(candidate.runtime)
        return Row(checking.result_on(check, candidate, place.title, connection, boards))
    except (CrossarmError, OSError) as error:
        known = from_system(error) if isinstance(error, OSError) else error
        row = _failed(place.title, model.name, known)
        return replace(row, result=replace(row.result, runtime=runtime))


def _failed(title: str, model: str, error: CrossarmError) -> Row:
    return Row(Result(title, model, remarks=(failure(error),)), isinstance(error, InputError))
