"""What a build makes beside its tree, by a path such as ../obj. That must not outlast the tree,
while what the user put in the cell's folder stays."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestrator.host import atomic, outputs, records

_RECORD = "beside.json"


@contextmanager
def noting(cell: Path) -> Iterator[None]:
    """Around a step of the build."""
    made, before = _made(cell), _names(cell)
    records.write(cell / _RECORD, {"made": sorted(made), "before": sorted(before)})
    try:
        yield
    finally:
        with suppress(OSError):  # the step's own error says more of a full disk
            records.write(cell / _RECORD, {"made": sorted(made | (_names(cell) - before))})


def clear(cell: Path) -> None:
    for name in _made(cell):
        atomic.remove(cell / name)
    (cell / _RECORD).unlink(missing_ok=True)


def recover(cell: Path) -> Path | None:
    """What has appeared since a step was killed may be its or the user's, so it is set aside.
    Returns where."""
    if (before := records.read(cell / _RECORD).get("before")) is None:
        return None
    aside = None
    if doubtful := _names(cell) - set(before):
        (copies := cell / outputs.COPIES).mkdir(exist_ok=True)
        aside = Path(tempfile.mkdtemp(dir=copies, prefix="killed-"))
        for name in doubtful:
            (cell / name).rename(aside / name)
    records.write(cell / _RECORD, {"made": sorted(_made(cell))})
    return aside


def _made(cell: Path) -> set[str]:
    return _names(cell) & set(records.read(cell / _RECORD).get("made", ()))


def _names(cell: Path) -> set[str]:
    names = {path.name for path in cell.iterdir() if not path.name.startswith(".crossarm-")}
    return names - {_RECORD, "logs"}
