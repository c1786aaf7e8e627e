"""build/CELL, where crossarm may write once it bears the mark.

Commands in one checkout take turns at each cell, from its build to their last use of it.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from orchestrator.build.plan import Plan
from orchestrator.build.report_seal import REPORT
from orchestrator.build.steps import beside
from orchestrator.config.context import Context
from orchestrator.host import atomic, outputs
from orchestrator.host.cache import lock_of
from orchestrator.host.locks import Lock
from orchestrator.host.outputs import OutputState
from orchestrator.host.tree import BUILD_FOLDER_MARK
from orchestrator.toolchain import files, render

# Commands that only build dependencies leave these, and no mark.
_LOGS = [
    f"logs/{name}.log" for name in ("dependencies", "workers-dependencies", "download", "upload")
]


def check(folder: Path, *, force: bool = False, with_docker: bool = False) -> None:
    """Before the work. A folder that is forced is crossarm's from then on."""
    for each in (folder, in_docker(folder)) if with_docker else (folder,):
        if outputs.check(each, _recognise, force=force).is_refused:
            _mark(each)


@contextmanager
def held(plan: Plan, context: Context) -> Iterator[None]:
    """For one build, with whatever a killed one left cleared away."""
    with context.cache.locked(plan.folder, f"the build of {plan.title}", context.progress):
        claim(plan.folder)
        atomic.sweep(plan.folder)
        if aside := beside.recover(plan.folder):
            said = f"the last build was killed; files that it may have made are in {aside}"
            context.progress.note(said)
        yield


def claim(folder: Path) -> None:
    """Before the first write."""
    check(folder)
    _mark(folder)


def in_docker(folder: Path) -> Path:
    """Compilers' paths differ inside, so sharing a build folder would mean building afresh."""
    return folder.parent / "docker" / folder.name


def _mark(folder: Path) -> None:
    if not folder.is_dir() and os.path.lexists(folder):
        folder.unlink()
    folder.mkdir(parents=True, exist_ok=True)
    if not (mark := folder / BUILD_FOLDER_MARK).exists():
        mark.touch()


def _recognise(folder: Path) -> OutputState:
    """A link stands for the folder that it leads to, as builds may be kept on another disk."""
    if not folder.is_dir():
        return OutputState.FOREIGN
    if (folder / BUILD_FOLDER_MARK).exists() or _has_lost_its_mark(folder):
        return OutputState.OWN
    others = (p for p in folder.rglob("*") if not any(map(p.relative_to(folder).match, _LOGS)))
    is_taken = any(outputs.found_at(path, _within).is_refused for path in others)
    return OutputState.FOREIGN if is_taken else OutputState.NOTHING


def _within(path: Path) -> OutputState:
    """A cell that fails in its plan leaves no mark, but its report may have been sent there."""
    if path.is_symlink():
        return OutputState.FOREIGN
    return OutputState.NOTHING if path.is_dir() else REPORT.recognise(path)


def _has_lost_its_mark(folder: Path) -> bool:
    """CI artifacts leave hidden files out."""
    toolchain = folder / "toolchain" / render.CMAKE_TOOLCHAIN
    return any(folder.glob("*-inputs")) and toolchain.is_file() and files.is_rendered(toolchain)


@contextmanager
def turn(plans: Iterable[Plan], context: Context) -> Iterator[None]:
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
