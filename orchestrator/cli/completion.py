"""What the shell offers after Tab. A faulty project offers nothing, rather than an error."""

from collections.abc import Callable, Iterable
from pathlib import Path

import typer

from orchestrator.config import targets as known
from orchestrator.config.cells import cells_of
from orchestrator.config.manifest import load_manifest
from orchestrator.contract.flags import BUILD_TYPES
from orchestrator.host.errors import CrossarmError

_Completer = Callable[[typer.Context, str], list[str]]


def completer(names: Callable[[Path, str], Iterable[str]]) -> _Completer:
    def complete(ctx: typer.Context, incomplete: str) -> list[str]:
        try:
            folder = Path(ctx.find_root().params.get("directory") or ".").resolve()
            return [name for name in names(folder, incomplete) if name.startswith(incomplete)]
        except (CrossarmError, OSError):
            return []

    return complete


@completer
def targets(folder: Path, typed: str) -> Iterable[str]:
    board, slash, _ = typed.partition("/")
    return (
        (f"{board}/{each}" for each in known.systems(folder))
        if slash
        else known.board_names(folder)
    )


@completer
def cells(folder: Path, _typed: str) -> Iterable[str]:
    return (cell.id for cell in cells_of(load_manifest(folder)))


@completer
def build_types(_folder: Path, _typed: str) -> Iterable[str]:
    return BUILD_TYPES
