"""Progress on stderr: a live bar on a terminal, and plain lines in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from orchestrator.cli import output
from orchestrator.host.progress import Progress, Step, Unit

_QUIET_SECONDS = 15


class _Step(Step):
    def __init__(self, unit: Unit, verbose: bool, label: str) -> None:
        self.unit = unit
        self.label = label
        self.verbose = verbose
        self.done = 0
        self.total: int | None = None
        self.started = time.monotonic()

    def advance(self, done: int, total: int | None) -> None:
        self.done, self.total = done, total

    def output(self, line: str) -> None:
        if self.verbose:
            output.message(self.label + line)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    @property
    def amount(self) -> str:
        from rich import filesize  # noqa: PLC0415 - slow to load

        show = filesize.decimal if self.unit == "bytes" else str
        return " of ".join(show(number) for number in (self.done, self.total) if number)


class ConsoleProgress(Progress):
    label = ""

    def __init__(self, verbose: bool = False) -> None:
        self.verbose = verbose

    @contextmanager
    def step(self, title: str, unit: Unit = "steps") -> Iterator[Step]:
        step, title = _Step(unit, self.verbose, self.label), output.printable(self.label + title)
        finished = threading.Event()
        is_live = sys.stderr.isatty() and not self.verbose
        if not is_live:
            output.message(title)
        show = _show_bar if is_live else _show_lines
        thread = threading.Thread(target=show, args=(title, step, finished), daemon=True)
        thread.start()
        try:
            yield step
        finally:
            finished.set()
            thread.join()
        if is_live and step.seconds >= 1:
            output.message(f"{title} ({_duration(step.seconds)})")

    def note(self, text: str) -> None:
        self._say(f"note: {text}")

    def warning(self, text: str) -> None:
        self._say(f"warning: {text}")

    def _say(self, text: str) -> None:
        output.message(self.label + text)


class PlanningProgress(ConsoleProgress):
    """Many cells have the same thing to say."""

    def __init__(self, verbose: bool) -> None:
        super().__init__(verbose)
        self._said: set[str] = set()

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            super()._say(text)


class CellProgress(ConsoleProgress):
    """For a cell that is built beside others. A terminal has one bar for them all."""

    def __init__(self, verbose: bool, cell_id: str) -> None:
        super().__init__(verbose)
        self.label = f"[{cell_id}] "
        self._is_quiet = sys.stderr.isatty() and not verbose

    @contextmanager
    def step(self, title: str, unit: Unit = "steps") -> Iterator[Step]:
        with nullcontext(Step()) if self._is_quiet else super().step(title, unit) as step:
            yield step


def _show_bar(title: str, step: _Step, finished: threading.Event) -> None:
    # Rich is slow to load, and a quick step shows no bar.
    from rich import progress as bars  # noqa: PLC0415
    from rich.console import Console  # noqa: PLC0415
    from rich.table import Column  # noqa: PLC0415

    title_column = Column(max_width=max(20, Console(stderr=True).width - 50), no_wrap=True)
    columns = (
        bars.TextColumn("{task.description}", markup=False, table_column=title_column),
        bars.BarColumn(bar_width=20),
        bars.TextColumn("{task.fields[amount]}"),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None, amount="")
        while not finished.wait(0.1):
            bar.update(task, completed=step.done, total=step.total, amount=step.amount)


def _show_lines(title: str, step: _Step, finished: threading.Event) -> None:
    while not finished.wait(_QUIET_SECONDS):
        output.message(
            f"{title}: " + ", ".join(filter(None, (step.amount, _duration(step.seconds))))
        )


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
