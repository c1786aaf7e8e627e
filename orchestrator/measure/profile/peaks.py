"""Roofs from what templates/measure/peaks.c printed on a device."""

import re

from orchestrator.config.roofs import DRAM, NAMES
from orchestrator.contract.target import Figure, Roofs
from orchestrator.host.errors import WorkError

ARGUMENTS = ("0.1", "64")
"""The seconds of a round, and the megabytes that each core reads."""

_ROUND = re.compile(r"^roof (\w+) (\d+) (\d+\.\d+) (.+?)\r?$", re.MULTILINE)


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
