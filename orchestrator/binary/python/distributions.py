"""A wheel or an installed package, as its .dist-info folder describes it."""

import csv
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.metadata import parse_email

from orchestrator.binary.contents import first_bytes

_LARGEST = 1 << 26


@dataclass(frozen=True, eq=False)
class Distribution:
    name: str
    """As its metadata spells it."""
    version: str
    folder: Path
    """Its .dist-info."""

    @cached_property
    def files(self) -> frozenset[str]:
        lines = first_bytes(self.folder / "RECORD", _LARGEST).decode(errors="replace").splitlines()
        rows = filter(None, csv.reader(lines))
        return frozenset(os.path.normpath(self.folder.parent / row[0]) for row in rows)


def read_distribution(folder: Path) -> Distribution:
    fields, _ = parse_email(first_bytes(folder / "METADATA", _LARGEST))
    name, _, version = folder.stem.partition("-")
    return Distribution(fields.get("name", name), fields.get("version", version), folder)
