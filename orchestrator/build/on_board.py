"""Taking a build to a real board: check the device, then copy what it lacks."""

import re
import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath

from orchestrator.build.pipeline import Outcome
from orchestrator.build.programs import support_programs_for
from orchestrator.config.cells import Cell
from orchestrator.config.context import Context
from orchestrator.contract.python import Python
from orchestrator.contract.target import Target
from orchestrator.host.digest import digest
from orchestrator.host.errors import InputError
from orchestrator.host.progress import Progress
from orchestrator.host.tree import leaves_under
from orchestrator.run.probe import readings
from orchestrator.run.probe.device import identify
from orchestrator.run.python import hook_files
from orchestrator.run.remote import python as boards_python
from orchestrator.run.remote.copying import Copied, copy_changes
from orchestrator.run.remote.folder import HANDLER, STAGE, TESTS, RemoteFolder
from orchestrator.run.remote.match import differences
from orchestrator.run.ssh import Connection

_USUAL_FOLDER = '"${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}"/crossarm'


def matching_targets(
    connection: Connection, targets: Sequence[Target], progress: Progress, *, must_all: bool
) -> list[Target]:
    """Those that the device can stand for: at least one, or else every one."""
    found, address = readings.from_board(connection), connection.address
    matching, refusals = [], []
    for target in targets:
        device = identify(found, target.arch).target
        seen = differences(target, device)
        if fatal := [each.text for each in seen if each.is_fatal]:
            title = f"{address} ({device.board.description}) does not match {target.name}"
            refusals.append("\n  ".join((title, *fatal)))
            continue
        matching.append(target)
        for each in seen:
            progress.warning(f"{address} may differ from {target.name}: {each.text}")
    if refusals and (must_all or not matching):
        raise InputError(
            "\n".join(refusals),
            "name the device's own target with --target, or write one: "
            f"crossarm probe --ssh {address} --output targets/board.yaml",
        )
    for target in (target for target in targets if target not in matching):
        progress.note(f"Leaving out {target.name}, which {address} does not match")
    return matching


def with_python(
    connection: Connection, cells: Sequence[Cell], progress: Progress, *, must_all: bool
) -> list[Cell]:
    """Those whose Python the device has, if they need one: at least one, or else every one."""
    wanted = {
        cell.id: cell.manifest.python.for_target(cell.target)
        for cell in cells
        if cell.manifest.python
    }
    found = {python: boards_python.find(connection, python) for python in set(wanted.values())}
    lacking = {cell: python for cell, python in wanted.items() if not found[python].program}
    for python in dict.fromkeys(lacking.values()):
        if must_all or len(lacking) == len(cells):
            raise _no_python(connection, python, found[python])
        progress.note(f"Leaving out {python}, as {connection.address} has no {python.command}")
    return [cell for cell in cells if cell.id not in lacking]


def _no_python(connection: Connection, wanted: Python, found: boards_python.Found) -> InputError:
    message = f"{connection.address} cannot run the application: {found.lack(wanted)}"
    return InputError(message, found.fix(wanted))


def copy_to_board(
    connection: Connection,
    outcome: Outcome,
    context: Context,
    extra: Mapping[PurePosixPath, Path] | None = None,
    brought: Mapping[PurePosixPath, Path] | None = None,
) -> RemoteFolder:
    """The stage, with what is `brought` into it; and `extra`, which has a folder of its own so
    that a plain run leaves it there."""
    connection.open()  # it may have lapsed during a long build
    files = stage_files(outcome) | {STAGE / at: file for at, file in (brought or {}).items()}
    python = None
    if outcome.application:
        python = boards_python.find(connection, outcome.application.python).program
        files |= hook_files()
    copy = partial(copy_changes, connection, progress=context.progress, python=python)
    if support := support_programs_for(outcome, context):
        files[HANDLER] = support.handler
    copies = [copy(_folder_word(connection, outcome), files)]
    folder = copies[0].folder
    if extra:
        copies.append(copy(shlex.quote(str(folder / TESTS)), extra))
        files |= {TESTS / place: source for place, source in extra.items()}
    context.progress.note(_summary(connection, copies))
    return RemoteFolder(connection, outcome.plan.target, folder, files, python=python)


def stage_files(outcome: Outcome) -> dict[PurePosixPath, Path]:
    stage = outcome.folder
    return {STAGE / path.relative_to(stage): path for path in leaves_under(stage)}


def _folder_word(connection: Connection, outcome: Outcome) -> str:
    """Two checkouts of one project do not share a folder."""
    manifest = outcome.plan.manifest
    name = "-".join([*re.findall(r"\w+", manifest.name, re.ASCII)[:8], digest(manifest.folder)[:6]])
    return f"{base_folder_word(connection)}/{name}/{outcome.plan.cell_id}"


def base_folder_word(connection: Connection) -> str:
    """crossarm's folder on the board, for its shell."""
    if (chosen := connection.address.folder) is None:
        return _USUAL_FOLDER
    is_in_home = (chosen + "/").startswith("/~/")
    return '"$HOME"' + shlex.quote(chosen[2:]) if is_in_home else shlex.quote(chosen)


def _summary(connection: Connection, copies: Sequence[Copied]) -> str:
    sent, kept = sum(each.sent for each in copies), sum(each.unchanged for each in copies)
    size = -(-sum(each.sent_bytes for each in copies) // 1024)
    return f"Copied {sent} of {sent + kept} files ({size:,} KiB) to {connection.address}"
