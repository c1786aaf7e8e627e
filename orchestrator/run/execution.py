"""Running one program, and explaining its end if it was a bad one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.host import process
from orchestrator.run.crash.explain import explain_end
from orchestrator.run.crash.python import raised_by
from orchestrator.run.crash.recorder import Recorder, is_static
from orchestrator.run.crash.symptoms import Diagnosis, Raised

_KEPT_BYTES = 1 << 18
LOADER_GAVE_UP = 127
_LOADER_SECONDS = 60


@dataclass(frozen=True)
class RunResult:
    status: int
    """The exit status, or minus the signal."""
    output: str
    diagnosis: Diagnosis | None
    timed_out: bool = False
    raised: tuple[Raised, ...] = ()

    @property
    def shell_status(self) -> int:
        return self.status if self.status >= 0 else 128 - self.status

    @property
    def reason(self) -> str:
        return process.why_ended(self.status, timed_out=self.timed_out)


class StderrTail:
    """The end of a program's standard error, which passes on through `copy` if that is given."""

    def __init__(self, copy: Callable[[bytes], None] | None) -> None:
        self._copy = copy
        self._kept = bytearray()

    @property
    def reader(self) -> Callable[[bytes], None] | None:
        return self._read if self._copy else None

    @property
    def text(self) -> str:
        return self._kept.decode(errors="replace")

    def _read(self, chunk: bytes) -> None:
        self._kept.extend(chunk)
        del self._kept[:-_KEPT_BYTES]
        if self._copy:
            self._copy(chunk)


def run_attached(
    recorder: Recorder,
    program: Path,
    arguments: Sequence[str],
    copy_errors: Callable[[bytes], None] | None,
    *,
    name: str | None = None,
    cwd: Path | None = None,
) -> RunResult:
    """On our own terminal. With `copy_errors`, standard error passes through it and is read too."""
    errors = StderrTail(copy_errors)
    with recorder.recording([(program, cwd or Path.cwd())]) as recording:
        argv, env = recorder.command(program, recording.folder, {})
        status = process.attach([*argv, *arguments], env=env, cwd=cwd, on_stderr=errors.reader)
        if status == 0:
            return RunResult(status, "", None)
        number = -status if status < 0 else None
        record = recording.take(program, recording.folder, number)
        output = errors.text
        if not copy_errors and not record and status in (1, LOADER_GAVE_UP):
            output = _loader_complaints(recorder, program, binds=status == LOADER_GAVE_UP)
        found = explain_end(name or program.name, number, output, record, recorder.target.board)
        return RunResult(status, output, found, raised=raised_by(record))


def run_captured(
    recorder: Recorder,
    program: Path,
    arguments: Sequence[str],
    *,
    name: str,
    cwd: Path,
    timeout: float,
    variables: Mapping[str, str],
) -> RunResult:
    """Without input. `name` is what a diagnosis calls the program."""
    with recorder.recording([(program, cwd)]) as recording:
        argv, env = recorder.command(program, recording.folder, variables)
        finished = process.bounded([*argv, *arguments], env=env, cwd=cwd, timeout=timeout)
        status, output = finished.status, finished.stdout
        if status == 0 or finished.timed_out:
            return RunResult(status, output, None, finished.timed_out)
        number = -status if status < 0 else None
        record = recording.take(program, recording.folder, number)
        board = recorder.target.board
        return RunResult(status, output, explain_end(name, number, output, record, board))


def _loader_complaints(recorder: Recorder, program: Path, *, binds: bool) -> str:
    """What the loader may have told the terminal. In this mode it runs none of the program."""
    if is_static(program):
        return ""
    variables = {"LD_TRACE_LOADED_OBJECTS": "1"}
    if binds:
        variables |= {"LD_WARN": "1", "LD_BIND_NOW": "1"}
    launcher = recorder.launcher
    argv = [*launcher.command_prefix(variables), str(program)]
    return process.bounded(argv, env=launcher.environment(), timeout=_LOADER_SECONDS).stdout
