"""Planning and building many cells, of which any may fail."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

from orchestrator.build import compile_commands, pipeline
from orchestrator.build.pipeline import Outcome
from orchestrator.build.plan import Plan
from orchestrator.build.testing.results import Series
from orchestrator.config.cells import Cell
from orchestrator.config.context import Context
from orchestrator.host import parallel
from orchestrator.host.errors import CrossarmError, from_system
from orchestrator.host.progress import Progress
from orchestrator.toolchain.providers import Request

USUAL_AT_ONCE = 8
"""Audits take turns in one interpreter, so more cells at once would only hold more memory."""


class Phase(StrEnum):
    PLAN = "plan"
    BUILD = "build"
    AUDIT = "audit"
    VERIFY = "verify"
    TEST = "test"


@dataclass
class CellResult:
    """How far one cell has come."""

    cell: Cell
    phase: Phase = Phase.PLAN
    """The last that it entered."""
    plan: Plan | None = None
    outcome: Outcome | None = None
    tests: Sequence[Series] = ()
    caveats: Sequence[str] = ()
    """Where its tests did not run as they would on the board."""
    error: CrossarmError | None = None
    seconds: float = 0

    @contextmanager
    def trying(self, phase: Phase) -> Iterator[None]:
        """An error ends this cell's part, and no other's."""
        self.phase, started = phase, time.monotonic()
        try:
            yield
        except CrossarmError as error:
            self.error = error
        except OSError as error:
            self.error = from_system(error)
        self.seconds += time.monotonic() - started


def plan_cells(cells: Sequence[Cell], request: Request, context: Context) -> list[CellResult]:
    results = [CellResult(cell) for cell in cells]
    for each in results:
        with each.trying(Phase.PLAN):
            each.plan = pipeline.resolve(each.cell, request, context)
    return results


def unfailed(results: Sequence[CellResult]) -> list[tuple[CellResult, Plan]]:
    """Those that have not failed so far."""
    return [(each, each.plan) for each in results if each.plan and not each.error]


def build_cells(
    results: Sequence[CellResult],
    at_once: int | None,
    context: Context,
    beside_others: Callable[[Cell], Progress],
    on_done: Callable[[CellResult], None],
) -> None:
    """Conan's cache takes one writer, so dependencies come first, each with every job. Then the
    cells compile side by side, and share the jobs."""
    jobs = context.settings.jobs()
    at_once = min(at_once or USUAL_AT_ONCE, jobs, len(unfailed(results)))
    if at_once <= 1:
        for each, planned in unfailed(results):
            on_done(_built(each, planned, context))
        return
    for each, planned in unfailed(results):
        with each.trying(Phase.BUILD):
            pipeline.install_dependencies(planned, context)
        if each.error:
            on_done(each)

    def piece(result: CellResult, planned: Plan, share: int) -> CellResult:
        own = replace(context, settings=replace(context.settings, job_share=share))
        return _built(result, planned, own.reporting_to(beside_others(result.cell)))

    pieces = [partial(piece, *each) for each in unfailed(results)]
    done: list[CellResult] = []
    with context.progress.step(f"Building {len(pieces)} cells, {at_once} at a time") as step:

        def count(result: CellResult) -> None:
            done.append(result)
            step.advance(len(done), len(pieces))
            on_done(result)

        parallel.side_by_side(pieces, jobs, at_once, count)
    if outcomes := [each.outcome for each in results if each.outcome]:
        # Or editors would get whichever happened to end last.
        compile_commands.write_compile_commands(outcomes[-1].workspace)


def _built(result: CellResult, planned: Plan, context: Context) -> CellResult:
    with result.trying(Phase.BUILD):
        result.outcome = pipeline.build(planned, context)
        result.phase = Phase.AUDIT
    return result
