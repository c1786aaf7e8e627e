"""The one module that starts processes: argument lists, an explicit environment, no shell."""

import ctypes
import os
import select
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from orchestrator.host import descendants, descriptors, interruption, locks
from orchestrator.host.errors import WorkError

Argv = Sequence[str | Path]
Environment = Mapping[str, str]
Watch = Callable[[bytes], float | None]
"""Is given output as it comes, and may answer with a new timeout, which counts from then."""

_POLL_SECONDS = 0.1
_PROGRAM_GRACE_SECONDS = 5
_KEPT_BYTES = 1 << 18
_PR_SET_PDEATHSIG = 1
# A shell waits for the end of its input at a twentieth of Python's cost.
_GUARD = """trap '' HUP INT TERM; read -r _; exec "$1" -I -S "$2" $$ "$3" """


@dataclass(frozen=True)
class Finished:
    status: int
    """The exit status, or minus the signal that ended the process."""
    stdout: str
    stderr: str
    timed_out: bool = False


def why_ended(status: int, *, timed_out: bool = False) -> str:
    if timed_out:
        return "timed out"
    return f"exit status {status}" if status >= 0 else signal_name(-status)


def signal_name(number: int) -> str:
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"


class _Guard:
    """Leads a child's process group. Once its input closes, as it does however crossarm ends, it
    stops the child with all its descendants; until then it keeps our locks from the next run."""

    def __init__(self) -> None:
        self.mark = os.urandom(8).hex()
        argv = ["/bin/sh", "-c", _GUARD, "crossarm-guard", sys.executable, descendants.__file__]
        silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with locks.descriptors() as held:
            options = {"stdin": subprocess.PIPE, "process_group": 0, "pass_fds": held, **silent}
            self._process = _spawn([*argv, self.mark], {}, Path("/"), **options)
        self.group = self._process.pid

    def set_off(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()

    def wait(self) -> None:
        self._process.wait()

    def kill_group(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.group, signal.SIGKILL)

    def dismiss(self) -> None:
        if self._process.stdin and not self._process.stdin.closed:
            self._process.kill()
        self.set_off()
        self.wait()


_guards: set[_Guard] = set()
_guards_changing = threading.Lock()


def stop_all() -> None:
    """For the main thread, when it is interrupted while others work. Their children are stopped,
    and they get a KeyboardInterrupt from their next command, lock or download."""
    interruption.announce()
    with _guards_changing:
        guards = list(_guards)
    for guard in guards:
        guard.set_off()
    for guard in guards:
        guard.wait()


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
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with _guarded() as guard, _started(guard, argv, env, cwd, stdin, **streams) as child:
        try:
            stdout, stderr = child.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            guard.set_off()
            guard.wait()
            child.kill()
            stdout, stderr = child.communicate()
            return Finished(child.returncode, _text(stdout), _text(stderr), timed_out=True)
        return Finished(child.returncode, _text(stdout), _text(stderr))


def bounded(
    argv: Argv,
    *,
    env: Environment,
    timeout: float,
    cwd: Path | None = None,
    watch: Watch | None = None,
) -> Finished:
    """For a program that may hang, flood or leave children behind. `stdout` holds the end of both
    of its outputs."""
    deadline, kept = time.monotonic() + timeout, bytearray()
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, **_with_users_limit()}
    with _guarded() as guard, _started(guard, argv, env, cwd, None, **options) as child:
        pipes = [child.stdout.fileno()] if child.stdout else []
        while pipes and time.monotonic() < deadline:
            if has_ended := child.poll() is not None:
                guard.kill_group()
            if select.select(pipes, [], [], _POLL_SECONDS)[0]:
                chunk = os.read(pipes[0], 1 << 16)
                if watch and (seconds := watch(chunk)):
                    deadline = time.monotonic() + seconds
                kept.extend(chunk)
                del kept[:-_KEPT_BYTES]
                pipes = pipes if chunk else []
            elif has_ended:
                break
        with suppress(subprocess.TimeoutExpired):
            child.wait(max(deadline - time.monotonic(), 0))
        timed_out = child.returncode is None
        guard.kill_group()
        child.kill()  # it may have left the group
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
    is_a_tool: bool = False,
) -> int:
    """Run to the end, handing over each line of output. Standard output can go to a file. A build
    tool keeps our limit on open files; what runs the user's programs gets the user's."""
    limit = {} if is_a_tool else _with_users_limit()
    streams = (
        {"stdout": stdout, "stderr": subprocess.PIPE}
        if stdout
        else {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    )
    with _guarded() as guard:
        marked = {**env, descendants.MARK_VARIABLE: guard.mark}
        with _started(guard, argv, marked, cwd, None, **streams, **limit) as child:
            for line in (child.stderr if stdout else child.stdout) or ():
                on_line(_text(line).rstrip("\r\n"))
            return child.wait()


@contextmanager
def serving(argv: Argv, *, env: Environment, log: IO[bytes], files: Sequence[int]) -> Iterator[int]:
    """The id of a server that has nothing to save. It gets no Ctrl-C, and does not outlive us."""
    options = {"stdout": log, "stderr": log, "pass_fds": files}
    with _guarded() as guard, _started(guard, argv, env, Path("/"), None, **options) as child:
        try:
            yield child.pid
        finally:
            child.kill()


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
    """Run a user's program on our own terminal. Ctrl-C is the program's to handle, and it does
    not outlive us."""
    errors = subprocess.PIPE if on_stderr else None
    with closing(_Bystander()) as bystander:
        child = _spawn(argv, env, cwd, stderr=errors, preexec_fn=_dying_with_us())

        def pass_on(number: int, _frame: object) -> None:
            if not bystander.was_interrupted():
                child.send_signal(number)

        previous = signal.getsignal(signal.SIGINT)
        try:
            if previous is not signal.SIG_IGN:
                signal.signal(signal.SIGINT, pass_on)
            if on_start:
                on_start(child.pid)
            if on_stderr and child.stderr:
                # With our reader gone, the program meets a closed pipe, as it would in a shell.
                with child.stderr, suppress(BrokenPipeError):
                    while chunk := os.read(child.stderr.fileno(), 1 << 16):
                        on_stderr(chunk)
            return child.wait()
        finally:
            signal.signal(signal.SIGINT, previous)
            child.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.wait(_PROGRAM_GRACE_SECONDS)
            child.kill()


class _Bystander:
    """Waits in our process group. By it we tell a SIGINT to the whole group, as a terminal sends,
    from one to crossarm alone, as an IDE or a script may send."""

    def __init__(self) -> None:
        self._process = self._started()

    def was_interrupted(self) -> bool:
        asked, self._process = self._process, self._started()
        asked.communicate()
        return asked.returncode in (-signal.SIGINT, 128 + signal.SIGINT)

    def close(self) -> None:
        self._process.communicate()

    @staticmethod
    def _started() -> "subprocess.Popen[bytes]":
        silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return _spawn(["/bin/sh", "-c", "read -r _"], {}, None, stdin=subprocess.PIPE, **silent)


def _dying_with_us() -> Callable[[], object]:
    """To be called between fork and exec, where nothing may be imported."""
    prctl = ctypes.CDLL(None).prctl

    def prepare() -> None:
        prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        descriptors.restore_limit()

    return prepare


def _with_users_limit() -> dict[str, Any]:
    return {"preexec_fn": descriptors.restore_limit} if descriptors.is_limit_raised() else {}


@contextmanager
def _guarded() -> Iterator[_Guard]:
    with _guards_changing:
        interruption.check()
        _guards.add(guard := _Guard())
    try:
        yield guard
    finally:
        with _guards_changing:
            _guards.remove(guard)
        guard.dismiss()
    interruption.check()


@contextmanager
def _started(
    guard: _Guard,
    argv: Argv,
    env: Environment,
    cwd: Path | None,
    stdin: IO[bytes] | None,
    **streams: Any,
) -> Iterator["subprocess.Popen[bytes]"]:
    child = None
    try:
        with _guards_changing:  # so that no child joins a group that has been stopped
            interruption.check()
            source = stdin or subprocess.DEVNULL
            child = _spawn(argv, env, cwd, stdin=source, process_group=guard.group, **streams)
        yield child
    except BaseException:
        guard.set_off()
        guard.wait()
        if child:
            child.kill()  # in case the guard itself was killed
        raise
    finally:
        if child:
            child.__exit__(None, None, None)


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


def _text(output: bytes) -> str:
    return output.decode(errors="replace")
