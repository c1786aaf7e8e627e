"""crossarm targets"""

import json
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli import output
from orchestrator.host.text import aligned

if TYPE_CHECKING:
    from orchestrator.contract.target import Target


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def targets(
    name: Annotated[str | None, typer.Argument(metavar="[T]", help="One target to show.")] = None,
    output_format: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.TEXT,
) -> None:
    """List the boards and systems, or describe one target.

    Example: crossarm targets rpi5/debian13
    """
    from orchestrator.project import targets as catalog

    facts = [
        _facts(catalog.find_target(each)) for each in ([name] if name else catalog.board_names())
    ]
    if output_format is Format.JSON:
        output.result(json.dumps({"version": 1, "targets": facts}, indent=2))
    elif name:
        rows = [
            (key, " ".join(v) if isinstance(v, list) else str(v)) for key, v in facts[0].items()
        ]
        output.result("\n".join(aligned(rows)))
    else:
        keys = ("name", "description", "arch", "glibc", "page_size", "runs")
        listing = [keys, *([str(each[key]) for key in keys] for each in facts)]
        output.result(
            "\n".join([*aligned(listing), "", f"systems: {', '.join(catalog.systems())}"])
        )


def _facts(target: "Target") -> dict[str, object]:
    board = target.board
    runs = f"QEMU {board.qemu_cpu}" if board.qemu_cpu else "natively"
    return {
        "name": target.name,
        "description": board.description,
        "arch": target.arch,
        "features": sorted(board.features),
        "glibc": str(target.system.glibc),
        "glibcxx": str(target.system.glibcxx or "none"),
        "page_size": board.page_size,
        "runs": "audit only" if target.system.userland else runs,
    }
