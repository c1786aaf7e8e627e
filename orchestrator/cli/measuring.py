"""What `bench` and `profile` share: their options, and the one or two cells that they measure."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import completion
from orchestrator.cli.building import Choice
from orchestrator.host.errors import InputError

Targets = Annotated[
    list[str] | None,
    typer.Option(
        "--target",
        "-t",
        metavar="T",
        help="BOARD, BOARD/SYSTEM or a target file. Two are compared.",
        autocompletion=completion.targets,
    ),
]
Cells = Annotated[
    list[str] | None,
    typer.Option(
        "--cell",
        metavar="CELL",
        help="A cell of the matrix. Two are compared.",
        autocompletion=completion.cells,
    ),
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Save the result as JSON.")
]
Baseline = Annotated[
    Path | None, typer.Option("--baseline", metavar="FILE", help="Compare with a saved result.")
]
Threshold = Annotated[
    str | None,
    typer.Option("--threshold", metavar="PERCENT", help="Fail if the second is this much worse."),
]


def one_or_two(choice: Choice, *, has_baseline: bool) -> Choice:
    """The cells that were named; else the first of each named target; else the first."""
    cells = list(choice.cells)
    if not choice.names_cells:
        targets = dict.fromkeys(cell.target for cell in cells)
        firsts = [next(cell for cell in cells if cell.target == each) for each in targets]
        cells = firsts if choice.names_targets else firsts[:1]
    if len(cells) > (1 if has_baseline else 2):
        listed = ", ".join(cell.id for cell in cells[:3]) + ", ..." * (len(cells) > 3)
        raise InputError(
            f"only two results can be compared, and these are chosen: {listed}"
            + " and the baseline" * has_baseline,
            "name two targets or cells, or one and --baseline",
        )
    return replace(choice, cells=tuple(cells))
