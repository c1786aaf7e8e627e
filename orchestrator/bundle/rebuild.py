"""The second build of reproducible.py, in a process of its own, which may be another user's.

python -m orchestrator.bundle.rebuild CELL_FILE
"""

import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from orchestrator.audit.report import as_text
from orchestrator.build import pipeline
from orchestrator.config.cells import cells_of
from orchestrator.config.context import Context
from orchestrator.config.manifest import load_manifest
from orchestrator.host.errors import CrossarmError, WorkError, from_system
from orchestrator.host.progress import Progress, Step, Unit
from orchestrator.host.settings import Settings
from orchestrator.toolchain.providers import Request

_HINT = "leave the project as it is while it is being verified"


class _PrintedStep(Step):
    def advance(self, done: int, total: int | None) -> None:
        if total:
            sys.stdout.write(f"[{done}/{total}]\n")  # as Ninja counts


class _PrintedProgress(Progress):
    @contextmanager
    def step(self, title: str, unit: Unit = "steps") -> Iterator[Step]:
        sys.stdout.write(f"{title}\n")
        yield _PrintedStep() if unit == "steps" else Step()


def _rebuild(cell_file: Path, context: Context) -> None:
    target, build_type, cell_id, is_emulated = pickle.loads(cell_file.read_bytes())
    manifest = load_manifest(Path.cwd())
    context = context.following_lock_of(manifest.folder)
    cells = cells_of(manifest, [target], build_type)
    if (cell := next((each for each in cells if each.id == cell_id), None)) is None:
        raise WorkError(f"the copy of the project has no cell {cell_id}", _HINT)
    outcome = pipeline.build(pipeline.resolve(cell, Request(is_emulated), context), context)
    if not outcome.passed:
        raise WorkError(f"the audit refused it\n{as_text(outcome.report)}", _HINT)


if __name__ == "__main__":
    try:
        _rebuild(Path(sys.argv[1]), Context(Settings(os.environ), _PrintedProgress()))
    except CrossarmError as error:
        sys.exit(f"error: {error.message}\n  fix: {error.hint}")
    except OSError as error:
        sys.exit(f"error: {from_system(error).message}")
