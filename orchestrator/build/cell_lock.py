"""Commands in one checkout take turns at each cell, from its build to their last use of it."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager

from orchestrator.build.plan import Plan
from orchestrator.config.context import Context
from orchestrator.host.cache import lock_of
from orchestrator.host.locks import Lock


@contextmanager
def taken(plans: Iterable[Plan], context: Context) -> Iterator[None]:
    """All at once and in one order, so that no two commands wait for each other."""
    with ExitStack() as stack:
        for folder, title in sorted({plan.folder: plan.title for plan in plans}.items()):
            stack.enter_context(
                context.cache.locked(
                    folder.with_name(f"{folder.name}.turn"), title, context.progress
                )
            )
        yield


@contextmanager
def running(plan: Plan) -> Iterator[None]:
    """Entered during the turn, and may outlast it. Others can then build and run, as long as they
    leave the stage as it is."""
    with closing(Lock(lock_of(plan.stage))) as lock:
        lock.take(shared=True)
        yield


@contextmanager
def restaging(plan: Plan, context: Context) -> Iterator[None]:
    with context.cache.locked(
        plan.stage, f"the program that runs from the stage of {plan.title}", context.progress
    ):
        yield
