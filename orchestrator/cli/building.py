"""What the commands that work on a project share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.audit.report import as_text
from orchestrator.build import pipeline
from orchestrator.build.pipeline import Outcome
from orchestrator.build.plan import Plan
from orchestrator.cli import output
from orchestrator.config.cells import Cell, cells_of, matching
from orchestrator.config.context import Context
from orchestrator.config.manifest import Manifest, load_manifest
from orchestrator.config.targets import find_target
from orchestrator.config.values import match_name
from orchestrator.contract.flags import BUILD_TYPES
from orchestrator.host.errors import InputError, WorkError, suggest
from orchestrator.lock import check
from orchestrator.toolchain.providers import Request

_NAMED_CELLS = 8


@dataclass(frozen=True)
class Choice:
    """The cells that a command line asks for."""

    manifest: Manifest
    """The whole project's."""
    cells: tuple[Cell, ...]
    request: Request
    locked: bool
    names_targets: bool
    names_cells: bool


def choose(
    context: Context,
    targets: Sequence[str] | str | None = None,
    cells: Sequence[str] | str | None = None,
    build_type: str | None = None,
    *,
    emulated: bool = False,
    update_sysroot: bool = False,
    locked: bool = False,
) -> Choice:
    """Takes the shared options as they come. Nothing is planned or downloaded yet."""
    manifest = open_project(context)
    asked = list(dict.fromkeys(map(find_target, _several(targets))))
    kind = None if build_type is None else with_build_type(manifest, build_type).build.type
    found = matching(cells_of(manifest, asked, kind), _several(cells))
    request = Request(emulated, update_sysroot)
    return Choice(manifest, tuple(found), request, locked, bool(asked), bool(cells))


def _several(words: Sequence[str] | str | None) -> Sequence[str]:
    return [words] if words and isinstance(words, str) else words or ()


def plans(choice: Choice, context: Context) -> list[Plan]:
    """Every cell is planned first, so that a refusal comes before any compile."""
    found = [pipeline.resolve(cell, choice.request, context) for cell in choice.cells]
    check_lock(choice, found, context)
    return found


def one_plan(choice: Choice, context: Context) -> Plan:
    return plans(replace(choice, cells=(one_cell(choice),)), context)[0]


def one_cell(choice: Choice) -> Cell:
    """The first cell, unless --cell was given: then it must leave no doubt."""
    if choice.names_cells and len(choice.cells) > 1:
        ids = [cell.id for cell in choice.cells]
        listed = ", ".join(ids[:_NAMED_CELLS]) + (", ..." if ids[_NAMED_CELLS:] else "")
        raise InputError(
            f"--cell matches {len(ids)} cells, and this command takes one", f"name one: {listed}"
        )
    return choice.cells[0]


def check_lock(choice: Choice, planned: Sequence[Plan], context: Context) -> None:
    check.check(choice.manifest, planned, context, locked=choice.locked)


def open_project(context: Context) -> Manifest:
    manifest = load_manifest(Path.cwd())
    _ = context.cache.home  # a cache path that cannot work is refused at once
    return manifest


def with_build_type(manifest: Manifest, build_type: str | None) -> Manifest:
    if build_type is None:
        return manifest
    if (chosen := match_name(build_type, BUILD_TYPES)) is None:
        raise InputError(f'unknown build type "{build_type}"', suggest(build_type, BUILD_TYPES))
    return manifest.with_build_type(chosen)


def built(
    planned: Plan, context: Context, *, show_notes: bool = False, afresh: bool = False
) -> Outcome:
    """During the cell's turn."""
    outcome = pipeline.build(planned, context, afresh=afresh)
    accept(outcome, show_notes=show_notes)
    return outcome


def accept(outcome: Outcome, *, show_notes: bool) -> None:
    """Show what the audit found, and raise if it refused the build."""
    if show_notes or outcome.report.failed(strict=True):
        output.message(as_text(outcome.report).rstrip())
    if not outcome.passed:
        raise WorkError(
            f"the audit refused the build for {outcome.plan.title}, so nothing was staged",
            f"mend the findings above; the files are in {output.shown(outcome.folder)}",
        )
