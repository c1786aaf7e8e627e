"""Measuring the roofs of real hardware: this machine, or a board. Never of an emulator."""

import os
import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath

from orchestrator.build.on_board import base_folder_word
from orchestrator.config.context import Context
from orchestrator.contract.target import Arch, Roofs, Target
from orchestrator.host import process
from orchestrator.host.errors import InputError
from orchestrator.host.progress import Progress
from orchestrator.measure.profile import tools
from orchestrator.measure.profile.peaks import ARGUMENTS, measured_roofs
from orchestrator.run.probe import readings
from orchestrator.run.probe.device import identify
from orchestrator.run.remote.copying import copy_changes
from orchestrator.run.remote.match import differences
from orchestrator.run.ssh import Connection

_SECONDS = 300


def device_of(connection: Connection | None) -> Target:
    found = readings.from_board(connection) if connection else readings.from_this_machine()
    return identify(found).target


def standing_for(device: Target, targets: Sequence[Target], progress: Progress) -> list[Target]:
    """Those whose roofs the device can give: at least one."""
    fatal = {each: [d.text for d in differences(each, device) if d.is_fatal] for each in targets}
    fitting = [each for each in targets if not fatal[each]]
    if targets and not fitting:
        title = f"{device.board.description} cannot give the roofs of {targets[0].name}"
        raise InputError(
            "\n  ".join((title, *fatal[targets[0]])),
            "measure on such a board with --on ssh://HOST; QEMU's times say nothing of it",
        )
    exact = [each for each in fitting if each.is_native or each.board.core == device.board.core]
    for target in () if exact else fitting:
        progress.warning(f"the roofs are of {device.board.description}, not of a {target.name}")
    return exact or fitting


def measure(device: Target, connection: Connection | None, context: Context) -> Roofs:
    if device.arch is Arch.ARM:
        raise InputError("roofs cannot be measured on a 32-bit system", "use a 64-bit one")
    program = tools.peaks(device, context)
    name = str(connection.address) if connection else "this machine"
    if connection:
        word, place = f"{base_folder_word(connection)}/roofs", PurePosixPath(program.name)
        folder = copy_changes(connection, word, {place: program}, context.progress).folder
    with context.progress.step(f"Measuring the roofs of {name}"):
        if connection:
            script = shlex.join([str(folder / place), *ARGUMENTS])
            output = connection.run(script, "measure the roofs", timeout=_SECONDS)
        else:
            hint = "check the free memory"
            output = process.check([program, *ARGUMENTS], env=os.environ, hint=hint)
    return measured_roofs(output, name)
