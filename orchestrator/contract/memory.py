"""Whether a program fits in a board's memory, which may come in several sizes."""

from orchestrator.contract.target import Board


def allowance(size: int) -> int:
    """What the firmware, the kernel and a system without a desktop take of a board's memory."""
    return min((128 << 20) + size // 10, size // 2)


def sizes_too_small(board: Board, peak: int) -> list[int]:
    return [size for size in board.memory if peak > size - allowance(size)]
