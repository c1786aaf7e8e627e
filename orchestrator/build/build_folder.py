"""build/CELL, where crossarm may write once it bears the mark."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from orchestrator.build.plan import Plan
from orchestrator.build.report_seal import REPORT
from orchestrator.build.steps import beside
from orchestrator.config.context import Context
from orchestrator.host import atomic, outputs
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
