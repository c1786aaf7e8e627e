"""The one module that starts processes: argument lists, an explicit environment, no shell."""

import os
import select
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from orchestrator.host.errors import WorkError

Argv = Sequence[str | Path]
Environment = Mapping[str, str]

_GRACE_SECONDS = 5
_POLL_SECONDS = 0.1
_KEPT_BYTES = 1 << 18


@dataclass(frozen=True)
class Finished:
    status: int
    """The exit status, or minus the signal that ended the process."""
    stdout: str
    stderr: str
    timed_out: bool = False


def quote(argv: Argv) -> str:
    return shlex.join(str(word) for word in argv)


def capture(
    argv: Argv,
    *,
    env: Environment,
    cwd: Path | None = None,
    timeout: float | None = None,
    stdin: IO[bytes] | None = None,
) -> Finished:
    """Run to the end and keep the output."""
    with _started(argv, env, cwd, stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            stdout, stderr = child.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            _signal_group(child, signal.SIGKILL)
            stdout, stderr = child.communicate()
            return Finished(child.returncode, _text(stdout), _text(stderr), timed_out=True)
        return Finished(child.returncode, _text(stdout), _text(stderr))


def bounded(argv: Argv, *, env: Environment, timeout: float, cwd: Path | None = None) -> Finished:
    """For a program that may hang, flood or leave children behind. `stdout` holds the end of both
    of its outputs."""
    deadline, kept = time.monotonic() + timeout, bytearray()
    with _started(argv, env, cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
        pipes = [child.stdout.fileno()] if child.stdout else []
        while pipes and time.monotonic() < deadline:
            if has_ended := child.poll() is not None:
                _signal_group(child, signal.SIGKILL)
            if select.select(pipes, [], [], _POLL_SECONDS)[0]:
                chunk = os.read(pipes[0], 1 << 16)
                kept.extend(chunk)
                del kept[:-_KEPT_BYTES]
                pipes = pipes if chunk else []
            elif has_ended:
                break
        with suppress(subprocess.TimeoutExpired):
            child.wait(max(deadline - time.monotonic(), 0))
        timed_out = child.returncode is None
        _signal_group(child, signal.SIGKILL)
        return Finished(child.wait(), _text(bytes(kept)), "", timed_out)


def check(argv: Argv, *, env: Environment, hint: str) -> str:
    """Run a short command that must succeed, and return its output."""
    finished = capture(argv, env=env)
    if finished.status != 0:
        raise WorkError(f"{quote(argv)} failed: {finished.stderr.strip()}", hint)
    return finished.stdout


def stream(
    argv: Argv,
    on_line: Callable[[str], None],
    *,
    env: Environment,
    cwd: Path | None = None,
    stdout: IO[bytes] | None = None,
) -> int:
    """Run to the end, handing over each line of output. Standard output can go to a file."""
    streams = (
        {"stdout": stdout, "stderr": subprocess.PIPE}
        if stdout
        else {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    )
    with _started(argv, env, cwd, **streams) as child:
        for line in (child.stderr if stdout else child.stdout) or ():
            on_line(_text(line).rstrip("\r\n"))
        return child.wait()


def converse(argv: Argv, *, env: Environment) -> int:
    """Without input or results, but free to show messages and to ask on the terminal."""
    with _spawn(argv, env, None, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as child:
        try:
            return child.wait()
        finally:
            child.terminate()


def attach(
    argv: Argv,
    *,
    env: Environment,
    cwd: Path | None = None,
    on_stderr: Callable[[bytes], None] | None = None,
    on_start: Callable[[int], None] | None = None,
) -> int:
    """Run a user's program on our own terminal. Ctrl-C is the program's to handle."""
    child = _spawn(argv, env, cwd, stderr=subprocess.PIPE if on_stderr else None)
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        if on_start:
            on_start(child.pid)
        while on_stderr and child.stderr and (chunk := os.read(child.stderr.fileno(), 1 << 16)):
            on_stderr(chunk)
        return child.wait()
    finally:
        signal.signal(signal.SIGINT, previous)
        if child.poll() is None:
            child.terminate()


@contextmanager
def _started(
    argv: Argv, env: Environment, cwd: Path | None, stdin: IO[bytes] | None = None, **streams: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    """A child in a process group of its own, so that an interruption stops its children too."""
    source = stdin or subprocess.DEVNULL
    with _spawn(argv, env, cwd, stdin=source, process_group=0, **streams) as child:
        try:
            yield child
        except BaseException:
            _signal_group(child, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                child.wait(_GRACE_SECONDS)
            _signal_group(child, signal.SIGKILL)
            raise


def _spawn(
    argv: Argv, env: Environment, cwd: Path | None, **options: Any
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen([str(word) for word in argv], env=dict(env), cwd=cwd, **options)
    except OSError as error:
        raise WorkError(
            f"cannot start {argv[0]}: {error.strerror}",
            "check that it exists, and that its file system allows running programs",
        ) from error


def _signal_group(child: "subprocess.Popen[bytes]", number: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(child.pid, number)


def _text(output: bytes) -> str:
    return output.decode(errors="replace")
