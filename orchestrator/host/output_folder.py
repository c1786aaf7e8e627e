"""Many outputs in a folder that may hold the user's files too. A record beside them, which travels
with the folder, has the checksum of each."""

import hashlib
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator.host import atomic, outputs, records
from orchestrator.host.digest import file_sha256
from orchestrator.host.outputs import OutputState, Recogniser
from orchestrator.host.progress import Progress


@dataclass(frozen=True)
class File:
    content: bytes | Path
    """A path is copied."""
    mode: int | None = None


@dataclass(frozen=True)
class Link:
    target: Path


@dataclass(frozen=True)
class OutputFolder:
    path: Path
    record_name: str
    unrecorded: Recogniser
    """For a file that the record does not name, as the first release kept no checksums."""
    force: bool = False

    def recorded(self) -> dict[str, list[str]]:
        """A name has two checksums while its file is being replaced."""
        return dict(records.read(self.path / self.record_name).get("checksums", {}))

    def check(self, names: Iterable[str]) -> dict[str, OutputState]:
        recorded = self.recorded()

        def recognise(path: Path) -> OutputState:
            if path.is_dir() and not path.is_symlink():
                return OutputState.FOREIGN
            if (known := recorded.get(str(path.relative_to(self.path)))) is None:
                return self.unrecorded(path)
            return OutputState.OWN if _checksum_at(path) in known else OutputState.EDITED

        return {
            name: outputs.check(self.path / name, recognise, force=self.force) for name in names
        }

    def write(
        self, entries: Mapping[str, File | Link], progress: Progress, remove: Iterable[str] = ()
    ) -> None:
        """`remove` names earlier outputs that go unless they are written again."""
        stale = [name for name in remove if name not in entries and self._holds(name)]
        found, recorded = self.check([*entries, *stale]), self.recorded()
        wanted = {name: _checksum(entry) for name, entry in entries.items()}
        present = {name: _checksum_at(self.path / name) for name in found}
        changing = [name for name in found if present[name] != wanted.get(name)]
        if unsealed := [name for name in changing if found[name] is OutputState.UNSEALED]:
            for name in unsealed:
                outputs.keep_copy(self.path, name)
            progress.note(
                "the files that were replaced had no checksums to show edits; copies are in "
                f"{self.path / outputs.COPIES}"
            )
        if changing:
            self._record(recorded | {n: [present[n], wanted.get(n, "")] for n in found})
        for name in changing:
            if name in stale or found[name].is_refused:  # one that is forced may be a folder
                atomic.remove(self.path / name)
        for name, entry in entries.items():
            if name in changing:
                _put(self.path / name, entry)
            elif isinstance(entry, File) and entry.mode:
                (self.path / name).chmod(entry.mode)
        others = {name: known for name, known in recorded.items() if name not in found}
        self._record(others | {name: [checksum] for name, checksum in wanted.items()})

    def _holds(self, name: str) -> bool:
        """A record may come from anywhere, and a folder in here may have become a link."""
        return (self.path / name).parent.resolve().is_relative_to(self.path.resolve())

    def _record(self, checksums: Mapping[str, list[str]]) -> None:
        records.write(self.path / self.record_name, {"checksums": checksums})


def _put(path: Path, entry: File | Link) -> None:
    """Each is replaced whole, as a running build may be reading it."""
    with atomic.replacing(path) as scratch:
        if isinstance(entry, Link):
            scratch.symlink_to(entry.target)
            return
        if isinstance(entry.content, Path):
            shutil.copy2(entry.content, scratch)
        else:
            scratch.write_bytes(entry.content)
        if entry.mode:
            scratch.chmod(entry.mode)


def _checksum_at(path: Path) -> str:
    if path.is_symlink():
        return _checksum(Link(path.readlink()))
    return _checksum(File(path)) if path.is_file() else ""


def _checksum(entry: File | Link) -> str:
    if isinstance(entry, Link):
        return f"link {hashlib.sha256(bytes(entry.target)).hexdigest()}"
    if isinstance(entry.content, Path):
        return file_sha256(entry.content)
    return hashlib.sha256(entry.content).hexdigest()
