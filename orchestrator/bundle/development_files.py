"""The files of a stage that serve only to compile against it."""

import os
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from orchestrator.binary.elf import archive
from orchestrator.build.pipeline import Outcome
from orchestrator.build.stage.data import data_files
from orchestrator.host.errors import InputError
from orchestrator.host.progress import Progress

_BUILD_FILES = {".pc": "pkgconfig", ".cmake": "", ".la": "lib", ".m4": "aclocal"}
"""Each suffix, with a folder that such a file lies in."""


def without(files: Mapping[str, Path], outcome: Outcome, progress: Progress) -> dict[str, Path]:
    """What the manifest lists stays. So do Python's packages, as some compile while they run."""
    app = outcome.application
    listed = set(map(str, (*data_files(outcome.plan.manifest), *(app.files if app else ()))))
    kinds = {n: _kind(PurePosixPath(n), file) for n, file in files.items() if n not in listed}
    in_use = {os.path.realpath(file) for n, file in files.items() if not kinds.get(n)}
    kept = {n: f for n, f in files.items() if not kinds.get(n) or _is_used(f, in_use)}
    if not kept:
        raise InputError(
            "the stage holds only headers, static libraries and build files",
            "to ship them, write `bundle: {runtime_only: false}` in crossarm.yaml",
        )
    if left := [kinds[name] for name in files if name not in kept]:
        counts = ", ".join(f"{kind} ({left.count(kind)})" for kind in sorted(set(left)))
        progress.note(f"left out, as only a compiler needs them: {counts}")
    return kept


def _kind(place: PurePosixPath, file: Path) -> str:
    if place.parts[0] == "include":
        return "headers"
    if place.suffix == ".a" and file.is_file() and archive.is_archive(file):
        return "static libraries"
    folder = _BUILD_FILES.get(place.suffix)
    is_build_file = folder is not None and (not folder or folder in place.parts)
    return "build files" if is_build_file else ""


def _is_used(file: Path, in_use: set[str]) -> bool:
    """Whether a link that stays leads to it, or to a folder above it."""
    real = Path(os.path.realpath(file))
    return any(str(each) in in_use for each in (real, *real.parents))
