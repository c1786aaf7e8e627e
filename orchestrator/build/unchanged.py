"""Knowing that a build has nothing to do, without planning it.

A build that passes leaves a record of its command, environment, inputs and outputs. This module
runs before anything else is imported, so it keeps to the standard library.
"""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from orchestrator.config.location import find_manifest
from orchestrator.host import changes, process, records
from orchestrator.host.digest import digest
from orchestrator.host.errors import CrossarmError
from orchestrator.host.tree import BUILD_FOLDER_MARK

_SET_BY_SHELLS = ("_", "OLDPWD", "PWD", "SHLVL")
_BOOT = Path("/proc/sys/kernel/random/boot_id")  # what `native` means lasts until the next one


@dataclass(frozen=True)
class Question:
    """For the build tool, which alone knows its rules."""

    argv: Sequence[str]
    idle_answer: str
    """The last line that it prints when it has nothing to do."""


@dataclass(frozen=True)
class Evidence:
    """What must still hold for one cell's build to be current."""

    files: changes.Signatures
    questions: Sequence[Question]


@dataclass(frozen=True)
class Printed:
    results: Sequence[str]
    warnings: Sequence[str]


@dataclass(frozen=True)
class _Invocation:
    record: Path
    circumstances: str


_running: list[_Invocation] = []


def recall(arguments: Sequence[str], folder: Path) -> Printed | None:
    """What this command printed last time, if it would do nothing now. Otherwise, what it reads
    from here on is noted for `remember`."""
    try:
        if (manifest := find_manifest(folder.resolve(strict=True))) is None:
            return None
        name = f"{digest(arguments, Path.cwd())}.json"
        invocation = _Invocation(manifest.parent / "build/.unchanged" / name, _circumstances())
    except (OSError, RuntimeError):
        return None
    record = records.read(invocation.record)
    with suppress(CrossarmError):
        if (
            record.get("holds")
            and record["circumstances"] == invocation.circumstances
            and not any(changes.changed(record["files"]))
            and all(_is_idle(Question(*each)) for each in record["questions"])
        ):
            return Printed(record["results"], record["warnings"])
    _running.append(invocation)
    changes.start()
    changes.note(manifest.parent)  # a lock file, recipes/ or another build file may appear
    return None


def remember(
    results: Sequence[str],
    cells: Sequence[Evidence | None],
    cache_folder: Path,
    warnings: Sequence[str] = (),
) -> None:
    """Once every cell has passed, with what the next run is to print again."""
    evidence = [each for each in cells if each]
    if not _running or not cells or len(evidence) < len(cells):
        return
    invocation = _running.pop()
    record, files = invocation.record, changes.seen()
    ours = (f"{cache_folder}/", f"{record.parent.parent}/")  # which this run may have written
    files |= changes.signatures(path for path in files if path.startswith(ours))
    for each in evidence:
        files |= each.files
    content = {
        "circumstances": invocation.circumstances,
        "files": files,
        "questions": [(q.argv, q.idle_answer) for each in evidence for q in each.questions],
        "results": results,
        "warnings": warnings,
        # A warning may be of the moment, until a second run gives it too.
        "holds": not warnings
        or sorted(warnings) == sorted(records.read(record).get("warnings", ())),
    }
    records.write(record, content)
    (record.parent / BUILD_FOLDER_MARK).touch()  # so that it is never taken for a source


def _circumstances() -> str:
    """Only a digest is kept, as the environment may hold credentials."""
    env = {name: value for name, value in os.environ.items() if name not in _SET_BY_SHELLS}
    return digest(env, __file__, sys.executable, os.getuid(), _BOOT.read_text())


def _is_idle(question: Question) -> bool:
    answer = process.capture(question.argv, env=os.environ)
    last_line = (answer.stdout + answer.stderr).strip().rpartition("\n")[2]
    return answer.status == 0 and last_line == question.idle_answer
