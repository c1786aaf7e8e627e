"""Which Pythons export each symbol of the C API (toolchains/python-symbols.txt).

A line `= SERIES...` starts a list of the names that exactly those Pythons have.
"""

import re
from collections.abc import Mapping
from functools import cache

from orchestrator.contract.version import Version
from orchestrator.host.data import data_dir

LIBPYTHON = re.compile(r"libpython(3\.\d\d?)")
TABLE = "python-symbols.txt"


@cache
def exporters() -> Mapping[str, tuple[Version, ...]]:
    """A name that all of `tabled_series` export is left out."""
    blocks = (data_dir("toolchains") / TABLE).read_text().split("\n= ")[1:]
    found: dict[str, tuple[Version, ...]] = {}
    for title, _, names in (block.partition("\n") for block in blocks):
        found |= dict.fromkeys(names.split(), tuple(map(Version.parse, title.split())))
    return found


@cache
def tabled_series() -> frozenset[Version]:
    return frozenset(series for each in exporters().values() for series in each)
