"""Measuring the roofs of real hardware, with templates/measure/peaks.c.

That is this machine or a board, and never an emulator.
"""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from orchestrator.build.on_board import base_folder_word
from orchestrator.config.context import Context
from orchestrator.config.roofs import DRAM, NAMES
from orchestrator.contract.flags import links_programs_statically
from orchestrator.contract.target import Arch, Figure, Roofs, Target
from orchestrator.host import process
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.progress import Progress
from orchestrator.run.probe import readings
from orchestrator.run.probe.device import identify
from orchestrator.run.remote.copying import copy_changes
from orchestrator.run.remote.match import differences
from orchestrator.run.ssh import Address, Connection, connected
from orchestrator.run.support_programs import compiled_once
from orchestrator.toolchain import providers

_SECONDS = 300
ARGUMENTS = ("0.1", "64")
"""The seconds of a round, and the megabytes that each core reads."""

_ROUND = re.compile(r"^roof (\w+) (\d+) (\d+\.\d+) (.+?)\r?$", re.MULTILINE)


@dataclass(frozen=True)
class Location:
    """Where to measure, as --on and --measure name it."""

    address: str | None
    is_this_machine: bool


def measure_for(
    targets: Sequence[Target], where: Location, context: Context
) -> tuple[list[Target], Roofs]:
    """The device's roofs, and those of the targets that they hold for."""
    if where.address is not None and where.is_this_machine:
        raise InputError("--on and --measure name two machines", "leave one out")
    address = None if where.address is None else Address.parse(where.address)
    with connected(address, context.settings) if address else nullcontext() as connection:
        device = device_of(connection)
        matching = matching_targets(device, targets, context.progress)
        return matching, measure(device, connection, context)


def device_of(connection: Connection | None) -> Target:
    found = readings.from_board(connection) if connection else readings.from_this_machine()
    return identify(found).target


def matching_targets(device: Target, targets: Sequence[Target], progress: Progress) -> list[Target]:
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
    program = peaks_program(device, context)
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


def peaks_program(target: Target, context: Context) -> Path:
    setup = providers.default_setup(target, context)
    abi, toolchain = setup.contract.abi, setup.toolchain
    flags = ["-static"] if links_programs_statically(abi) else []
    what = "the program that measures roofs"
    return compiled_once(what, toolchain, ["measure/peaks.c"], flags, context)


def measured_roofs(output: str, device: str) -> Roofs:
    """The best round of each."""
    best: dict[str, Figure] = {}
    for name, amount, seconds, how in _ROUND.findall(output):
        value = float(f"{int(amount) / max(float(seconds), 1e-9) / 1e9:.4g}")
        if name not in best or value > best[name].value:
            best[name] = Figure(name, value, f"measured on {device} with {how}")
    cores = re.search(r"^cores (\d+)", output, re.MULTILINE)
    if cores is None or DRAM not in best:  # it comes last
        raise WorkError(f"the measuring of {device}'s roofs was cut short", "try again")
    return Roofs(int(cores[1]), tuple(best[name] for name in NAMES if name in best))
