"""A folder in which tests' programs run, with a copy of the stage; and the one on this machine."""

import os
import resource
import shutil
import sys
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Protocol

from orchestrator.host import atomic, process
from orchestrator.host.progress import Progress
from orchestrator.run import shim
from orchestrator.run.crash.recorder import Recorder
from orchestrator.run.crash.snapshot import CrashRecord
from orchestrator.run.launcher import Launcher
from orchestrator.run.python import LocalPython, beside_python, hook_variables, without_own_python
from orchestrator.run.remote.folder import STAGE
from orchestrator.run.vm.boards import VirtualBoards

Files = Mapping[PurePosixPath, Path | None]
"""This machine's files, by their place in a sandbox. None stands for a folder."""

LIBRARY_PATH, PRELOAD = "LD_LIBRARY_PATH", "LD_PRELOAD"
_SANITIZER = "ASAN_OPTIONS"
_TICK_SECONDS = 2
_OPEN = (
    "Without user namespaces, a path that is compiled into a program still leads to the project."
)


@dataclass(frozen=True)
class Job:
    """One run of a program. Its arguments and variables name the sandbox's files."""

    program: PurePosixPath
    arguments: Sequence[str]
    cwd: PurePosixPath
    variables: Mapping[str, str]
    """What the test sets."""
    inherited: Mapping[str, str]
    """The rest of its environment, which a board does not get."""
    files: Mapping[PurePosixPath, Path]
    """All that the sandbox holds."""
    is_of_script: bool = False
    """Whether a script on this machine starts it."""


@dataclass
class Launch:
    """What starts a job. Its caller sets the status, and finds the record once the job is over."""

    argv: list[str]
    env: Mapping[str, str]
    cwd: str
    is_remote: bool = False
    hidden: Mapping[str, bool] = field(default_factory=dict)
    core_bytes: int = 0
    status: int | None = None
    """The exit status, or minus the signal. None if the test was stopped."""
    record: CrashRecord | None = None

    @property
    def signal(self) -> int | None:
        return -self.status if self.status and self.status < 0 else None


class Sandbox(Protocol):
    root: PurePosixPath
    description: str

    @property
    def caveats(self) -> Sequence[str]:
        """Where it has not been as the board is, as sentences."""

    def expect(self, files: Collection[Path], progress: Progress) -> None:
        """These will be laid."""

    def change(self, gone: Collection[PurePosixPath], new: Files) -> None:
        """A folder goes only if it is empty."""

    def running(self, job: Job) -> AbstractContextManager[Launch]: ...

    def survey(self) -> dict[PurePosixPath, bool | None]:
        """Whether each file may have changed since it was laid or fetched; None for a folder."""

    def fetch(self, place: PurePosixPath, destination: Path) -> None: ...


class LocalSandbox:
    def __init__(
        self,
        folder: Path,
        recorder: Recorder,
        hidden: Mapping[Path, bool],
        boards: VirtualBoards,
        python: LocalPython | None = None,
    ) -> None:
        """`hidden` marks the folders that a board would lack, and those within them that stay."""
        self._folder, self._recorder, self._python = folder, recorder, python
        self._states: dict[PurePosixPath, tuple[int, ...]] = {}
        self._boards, self._hidden = boards, hidden
        self._kept_here: Launcher | None = None
        self._launcher = boards.recorder(recorder).launcher
        self.root, self.description = PurePosixPath(folder), self._launcher.place
        folder.mkdir()

    @property
    def caveats(self) -> Sequence[str]:
        found, kept = list(self._launcher.caveats), self._kept_here
        if kept:
            found.append(f"Without --vm, the programs of scripts run {kept.description}.")
        if (kept or not self._launcher.guest) and not self._can_hide:
            found.append(_OPEN)
        return found

    @cached_property
    def _can_hide(self) -> bool:
        probe = [sys.executable, "-I", "-S", shim.__file__, str(self._folder)]
        return process.capture(probe, env=os.environ).status == 0

    def expect(self, files: Collection[Path], progress: Progress) -> None:
        """They are at hand."""

    def change(self, gone: Collection[PurePosixPath], new: Files) -> None:
        for path in (self._folder / place for place in sorted(gone, reverse=True)):
            with suppress(OSError):
                path.rmdir() if path.is_dir() and not path.is_symlink() else path.unlink()
        for place, source in sorted(new.items()):
            path = self._folder / place
            (path.parent if source else path).mkdir(parents=True, exist_ok=True)
            if source:
                atomic.remove(path)
                shutil.copy(source, path, follow_symlinks=False)
                self._note(place)

    @contextmanager
    def running(self, job: Job) -> Iterator[Launch]:
        recorder, program, arguments = self._start(job)
        # A script may share pipes, descriptors and the loopback with it, which no guest can.
        if job.is_of_script and self._boards.is_unasked:
            self._kept_here = recorder.launcher
        else:
            packages = (self._folder / STAGE).glob("lib/python3*")  # no test brings a file there
            recorder = self._boards.recorder(recorder, sorted(packages))
        cwd, launcher = self._folder / job.cwd, recorder.launcher
        inherited = without_own_python(job.inherited) if self._python else job.inherited
        own = {**inherited, **job.variables, "PWD": str(cwd)}
        folders = map(Path, filter(None, own.pop(LIBRARY_PATH, "").split(":")))
        launcher = replace(launcher, library_folders=(*folders, *launcher.library_folders))
        guest = launcher.guest and launcher.guest.hiding(self._hidden)
        recorder = replace(recorder, launcher=replace(launcher, guest=guest))
        preload = {PRELOAD: own.pop(PRELOAD)} if PRELOAD in own else {}
        with recorder.recording([(program, cwd)]) as recording:
            argv, env = recorder.command(program, recording.folder, preload)
            added = {k: v for k, v in env.items() if k.startswith("LD_") or v != os.environ.get(k)}
            if _SANITIZER in added and _SANITIZER in own:
                added[_SANITIZER] += f":{own[_SANITIZER]}"
            if self._python:
                added |= hook_variables(self._folder, job.variables.get("PYTHONPATH", ""))
            launch = Launch([*map(str, argv), *arguments], own | added, str(cwd))
            if not guest and self._can_hide:
                launch.hidden = {str(path): mark for path, mark in self._hidden.items()}
            launch.core_bytes = resource.getrlimit(resource.RLIMIT_CORE)[0]
            yield launch
            if launch.status:
                record = recording.take(program, recording.folder, launch.signal)
                launch.record = record and self._with_originals(record, job)

    def survey(self) -> dict[PurePosixPath, bool | None]:
        found: dict[PurePosixPath, bool | None] = {}
        for path in self._folder.rglob("*"):
            place = PurePosixPath(path.relative_to(self._folder))
            with suppress(FileNotFoundError):  # another program may be at work
                if path.is_symlink():
                    found[place] = False
                elif path.is_dir():
                    found[place] = None
                elif path.is_file():
                    found[place] = _state(path) != self._states.get(place)
        return found

    def fetch(self, place: PurePosixPath, destination: Path) -> None:
        self._note(place)
        shutil.copy(self._folder / place, destination)

    def _start(self, job: Job) -> tuple[Recorder, Path, Sequence[str]]:
        stage, place = self._folder / STAGE, job.program.relative_to(STAGE)
        if self._python and place in self._python.scripts:
            start = self._python.start(stage, place)
            return start.recorder, self._python.program, (*start.arguments, *job.arguments)
        recorder = beside_python(self._recorder, stage) if self._python else self._recorder
        return recorder, stage / place, job.arguments

    def _note(self, place: PurePosixPath) -> None:
        """The file is dated back, or a write within the same tick of the clock would not show."""
        path, earlier = self._folder / place, time.time() - _TICK_SECONDS
        os.utime(path, (earlier, earlier), follow_symlinks=False)
        self._states[place] = _state(path)

    def _with_originals(self, record: CrashRecord, job: Job) -> CrashRecord:
        """The sandbox's files may be gone by the time that a crash is explained."""
        originals = {self._folder / place: path for place, path in job.files.items()}
        return record.with_paths(lambda path: originals.get(path, path))


def _state(path: Path) -> tuple[int, ...]:
    status = path.lstat()
    return status.st_ino, status.st_size, status.st_mtime_ns
