"""One number of jobs, split among the pieces of work that run side by side."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import TypeVar

from orchestrator.host import process

T = TypeVar("T")

_CLEAN_UP_SECONDS = 0.5


def split(jobs: int, pieces: int, at_once: int) -> list[int]:
    """The jobs of each piece. The last few get more, so that they leave no CPU idle."""
    width, shares = min(jobs, at_once), []
    for start in range(0, pieces, width):
        count = min(width, pieces - start)
        shares += [jobs // count + (number < jobs % count) for number in range(count)]
    return shares


def side_by_side(
    pieces: Sequence[Callable[[int], T]], jobs: int, at_once: int, on_done: Callable[[T], None]
) -> None:
    """Start each in a thread, given its share once that is free. `on_done` runs in this thread."""
    waiting = deque(zip(pieces, split(jobs, len(pieces), at_once), strict=True))
    running: dict[threading.Thread, int] = {}
    ended: SimpleQueue[tuple[threading.Thread, T | BaseException]] = SimpleQueue()

    def work(piece: Callable[[int], T], share: int) -> None:
        try:
            ended.put((threading.current_thread(), piece(share)))
        except BaseException as error:
            ended.put((threading.current_thread(), error))

    try:
        while waiting or running:
            if waiting and len(running) < at_once and sum(running.values()) + waiting[0][1] <= jobs:
                piece, share = waiting.popleft()
                # A daemon, or Ctrl-C would have to wait for the end of an audit.
                thread = threading.Thread(target=work, args=(piece, share), daemon=True)
                running[thread] = share
                thread.start()
                continue
            thread, result = ended.get()
            del running[thread]
            if isinstance(result, BaseException):
                raise result
            on_done(result)
    finally:
        if running:
            _stop(list(running))


def _stop(threads: Sequence[threading.Thread]) -> None:
    process.stop_all()
    deadline = time.monotonic() + _CLEAN_UP_SECONDS
    for thread in filter(threading.Thread.is_alive, threads):
        thread.join(max(0, deadline - time.monotonic()))
