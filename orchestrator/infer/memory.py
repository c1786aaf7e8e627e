"""Whether a model fits in a board's memory, which may come in several sizes."""

from collections.abc import Sequence

from orchestrator.config.values import memory_text
from orchestrator.contract.memory import allowance, sizes_too_small
from orchestrator.contract.target import Board
from orchestrator.host.errors import WorkError
from orchestrator.infer.result import Remark
from orchestrator.models.facts import Model

_MIB = 1 << 20
_STATE_IT = "state your board's own size under `memory` in a target file"


def check_weights(model: Model, board: Board) -> None:
    """Raises WorkError if they alone are too large, so that no run is needed to tell."""
    weights = model.size
    if board.memory and weights > board.memory[-1]:
        raise WorkError(
            f"{model.name} will not fit: its weights alone take {_amount(weights)}, "
            f"and {_largest(board)}",
            f"use a smaller or quantised model, or {_STATE_IT}",
        )


def shortage(model: Model, peak: int | None, board: Board) -> Sequence[Remark]:
    if peak is None:
        return ()
    short = sizes_too_small(board, peak)
    if not short:
        return ()
    size = short[-1]
    evidence = (
        f"it took {_amount(peak)} at its peak, and {memory_text(size)} leaves "
        f"{_amount(size - allowance(size))} after {_amount(allowance(size))} for the system"
    )
    if enough := board.memory[len(short) :]:
        heading = (
            f"{model.name} fits only on a board with {memory_text(enough[0])} of memory or more"
        )
        return (Remark(f"{heading}\n  {evidence}", f"use such a board, and {_STATE_IT}"),)
    return (
        Remark(
            f"{model.name} will not fit: {_largest(board)}\n  {evidence}",
            f"use a smaller or quantised model or smaller inputs, or {_STATE_IT}",
            is_failure=True,
        ),
    )


def _largest(board: Board) -> str:
    limit = "at most " * (len(board.memory) > 1)
    doubt = " (unconfirmed)" * ("memory" in board.unconfirmed)
    return f"{board.name} has {limit}{memory_text(board.memory[-1])} of memory{doubt}"


def _amount(size: int) -> str:
    return f"{size / _MIB:,.0f} MiB"
