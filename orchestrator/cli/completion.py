"""What the shell offers after Tab. A faulty project offers nothing, rather than an error."""

from collections.abc import Callable, Iterable
from pathlib import Path

import typer

from orchestrator.host.errors import CrossarmError

_Completer = Callable[[typer.Context, str], list[str]]


def _completer(names: Callable[[Path, str], Iterable[str]]) -> _Completer:
    def complete(ctx: typer.Context, incomplete: str) -> list[str]:
        try:
            folder = Path(ctx.find_root().params.get("directory") or ".").resolve()
            return [name for name in names(folder, incomplete) if name.startswith(incomplete)]
        except (CrossarmError, OSError):
            return []

    return complete


@_completer
def targets(folder: Path, typed: str) -> Iterable[str]:
    from orchestrator.config import targets as known

    board, slash, _ = typed.partition("/")
    return (
        (f"{board}/{each}" for each in known.systems(folder))
        if slash
        else known.board_names(folder)
    )


@_completer
def cells(folder: Path, _typed: str) -> Iterable[str]:
    from orchestrator.config.cells import cells_of
    from orchestrator.config.manifest import load_manifest

    return (cell.id for cell in cells_of(load_manifest(folder)))


@_completer
def recipes(folder: Path, _typed: str) -> Iterable[str]:
    from orchestrator.config.catalogue import catalogue
    from orchestrator.config.location import find_manifest
    from orchestrator.config.recipes import RecipeBook

    manifest = find_manifest(folder)
    return sorted({*RecipeBook(manifest.parent if manifest else None).names(), *catalogue()})


@_completer
def rules(_folder: Path, _typed: str) -> Iterable[str]:
    from orchestrator.audit.rule import all_rules

    return all_rules()


@_completer
def templates(_folder: Path, _typed: str) -> Iterable[str]:
    from orchestrator.init.scaffold import template_names

    return template_names()


@_completer
def build_types(_folder: Path, _typed: str) -> Iterable[str]:
    from orchestrator.contract.flags import BUILD_TYPES

    return BUILD_TYPES
