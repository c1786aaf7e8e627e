"""A launcher's way into a virtual board that is running."""

import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import msgspec
from msgspec import structs

from orchestrator.binary.loader.rooted_paths import resolve_within
from orchestrator.run.vm.view import View

RECORDS_OPTION, VARIABLE_OPTION = "-R", "-E"  # the latter is as in QEMU
KERNEL_LOG = "kernel.log"
"""Among the records of a program that failed: what the kernel said while it ran."""


@dataclass(frozen=True)
class Guest:
    folder: Path
    """Holds the broker's socket."""
    view: View
    page_size: int
    memory: int
    check: Callable[[], None]
    """Raises WorkError if the board has failed, which is then no fault of a program's."""

    @property
    def root(self) -> Path:
        return Path(self.view.root)

    @property
    def command(self) -> list[str]:
        client, view = Path(__file__).with_name("client.py"), msgspec.to_builtins(self.view)
        return [sys.executable, "-I", "-S", str(client), str(self.folder), json.dumps(view)]

    def hiding(self, marks: Mapping[Path, bool]) -> Self:
        hidden = tuple((str(path), mark) for path, mark in marks.items())
        return replace(self, view=structs.replace(self.view, hidden=hidden))

    def here(self, path: Path) -> Path:
        """Where this machine has a file that a program there has named."""
        return resolve_within(self.root, str(path)) or path
