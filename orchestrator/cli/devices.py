"""The board that --on names."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from orchestrator.build.on_board import matching_targets, with_python
from orchestrator.cli import building
from orchestrator.config.context import Context
from orchestrator.run.ssh import Address, Connection, connected


@contextmanager
def on_device(
    choice: building.Choice, on: str | None, context: Context
) -> Iterator[tuple[building.Choice, Connection | None]]:
    """The cells that the board can run. It is checked before anything is built."""
    if on is None:
        yield choice, None
        return
    with connected(Address.parse(on), context.settings) as connection:
        targets = list(dict.fromkeys(cell.target for cell in choice.cells))
        fitting = matching_targets(
            connection, targets, context.progress, must_all=choice.names_targets
        )
        cells = [cell for cell in choice.cells if cell.target in fitting]
        cells = with_python(connection, cells, context.progress, must_all=choice.names_targets)
        yield replace(choice, cells=tuple(cells)), connection
