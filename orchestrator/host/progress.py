"""How long work reports itself. These classes stay silent; the command line subclasses them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

Unit = Literal["bytes", "steps"]


class Step:
    def advance(self, done: int, total: int | None) -> None:
        """How far the step has come."""

    def output(self, line: str) -> None:
        """A line that the step's tool wrote."""


class Progress:
    @contextmanager
    def step(self, title: str, unit: Unit = "steps") -> Iterator[Step]:
        yield Step()

    def note(self, text: str) -> None:
        """Something that the user should know."""

    def warning(self, text: str) -> None:
        """Something that may be wrong."""
