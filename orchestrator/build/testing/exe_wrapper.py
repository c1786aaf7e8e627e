"""The one way in which tests start the board's programs, whichever tool runs the tests.

The tool, and any script, stays on this machine. In place of a program it starts to_gate.c,
which is told here how to run that program in the tests' sandbox.
"""

import functools
import json
import os
import shlex
import shutil
import signal
import socket
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from orchestrator.build.testing.results import Result, Verdict
from orchestrator.build.testing.sandbox_files import SandboxFiles
from orchestrator.contract.target import Target
from orchestrator.host import machine, process, sockets
from orchestrator.host.errors import CrossarmError
from orchestrator.run import shim
from orchestrator.run.crash.explain import explain_end
from orchestrator.run.crash.python import raised_by
from orchestrator.run.crash.symptoms import Failure
from orchestrator.run.redirector import write_settings
from orchestrator.run.sandbox import LIBRARY_PATH, PRELOAD, Launch

_GATE, _IN_GATE = "CROSSARM_GATE", "CROSSARM_IN_GATE"
_OF_THIS_MACHINE = (
    *("PATH", "PWD", "OLDPWD", "SHLVL", "_", "MAKEFLAGS", "MAKELEVEL", "MAKEOVERRIDES", "MFLAGS"),
    *("CROSSARM_RUN", "MESON_EXE_WRAPPER"),
)
_ORDER = ("argv", "env", "cwd", "is_remote", "hidden", "core_bytes")
_SET_FOR_BUILDS = ("TZ", "LANG", "LC_ALL")
"""A test that sets one of these may well choose the value that it had already."""


class _FaultError(Exception):
    """A test could not be run as it is written."""


@dataclass
class Started:
    """What the wrapper saw of one test."""

    name: str
    is_script: bool = False
    launches: list[Launch] = field(default_factory=list)
    fault: str = ""


class ExeWrapper:
    def __init__(
        self,
        folder: Path,
        sandbox_files: SandboxFiles,
        target: Target,
        run_script: Path,
        redirector: Path | None,
    ) -> None:
        """`run_script` is what the project's files put before a program of the board."""
        self._folder, self._sandbox_files = folder, sandbox_files
        self._target, self._run_script = target, run_script
        self.test = self._script("test", shim.TEST)
        """Goes before a test's name and command."""
        self.nameless_test = self._script("nameless-test", shim.TEST, "")
        """For a tool that has one prefix for all its tests."""
        self._program = self._script("program", shim.PROGRAM)
        self._redirector = redirector and folder / redirector.name
        if redirector and self._redirector:
            self._redirector.symlink_to(redirector)
            write_settings(self._redirector, target.arch, self._program, run_script)
        self.started: list[Started] = []
        self.scripts: dict[str, None] = {}
        """The names of the tests that were scripts, in order."""
        self._inherited: Mapping[str, str] = {}
        self._variables: Mapping[str, str] = {}
        self._errors: list[BaseException] = []
        self._copy_project = functools.cache(sandbox_files.folders.copy_project)

    @contextmanager
    def open(
        self, env: Mapping[str, str], variables: Mapping[str, str]
    ) -> Iterator[dict[str, str]]:
        """For tests that run one at a time. Yields their tool's environment: `env` and `variables`,
        of which only the latter reach a board. Programs that they leave running are stopped."""
        self.started, self._inherited, self._variables = [], env, variables
        calls: list[tuple[socket.socket, threading.Thread]] = []
        (self._folder / shim.SOCKET).unlink(missing_ok=True)
        with sockets.listening(self._folder / shim.SOCKET) as server:
            (accepting := threading.Thread(target=self._accept, args=(server, calls))).start()
            try:
                yield {**env, **variables}
            finally:
                server.shutdown(socket.SHUT_RDWR)
                accepting.join()
                for client, answering in calls:
                    with suppress(OSError):
                        client.shutdown(socket.SHUT_RDWR)
                    answering.join()
        if self._errors:
            raise self._errors.pop(0)

    def judged(self, result: Result, started: Started | None) -> Result:
        """The tool's result, with what only the wrapper knows."""
        if started and started.fault:
            return Result(result.name, Verdict.FAILED, "not run", result.output or started.fault)
        if result.verdict is not Verdict.FAILED or result.reason == "timed out" or not started:
            return result
        failed = [launch for launch in started.launches if launch.status]
        crashed = [launch for launch in failed if launch.signal not in (None, signal.SIGPIPE)]
        last = next(reversed(crashed or failed), None)
        number, record = (last.signal, last.record) if last else (None, None)
        subject, reason = result.name, result.reason
        if number and started.is_script:
            subject = f"a process that {subject} started"
        elif number:
            reason = process.signal_name(number)
        diagnosis = explain_end(subject, number, result.output, record, self._target.board)
        if number and diagnosis and diagnosis.failure is Failure.MEMORY:
            reason = "out of memory"
        return replace(result, reason=reason, diagnosis=diagnosis, raised=raised_by(record))

    @property
    def sees_scripts(self) -> bool:
        """Whether a script's programs come here without its help."""
        return self._redirector is not None

    def take(self, name: str) -> Started | None:
        found = next((each for each in self.started if each.name == name), None)
        self.started = [each for each in self.started if each is not found]
        return found

    def _script(self, name: str, *words: str) -> Path:
        python = shlex.join([sys.executable, "-I", "-S", shim.__file__, str(self._folder)])
        own = shlex.quote(os.environ.get(LIBRARY_PATH, ""))
        lines = (
            "#!/bin/sh",
            f'set -- "${PRELOAD}" "${LIBRARY_PATH}" {shlex.join(words)} "$@"',
            f"unset {PRELOAD}",
            f'{LIBRARY_PATH}={own} exec {python} "$@"',
        )
        (path := self._folder / name).write_bytes(os.fsencode("\n".join(lines) + "\n"))
        path.chmod(0o755)
        return path

    def _accept(
        self, server: socket.socket, calls: list[tuple[socket.socket, threading.Thread]]
    ) -> None:
        with suppress(OSError):  # as it is shut down
            while True:
                client = server.accept()[0]
                calls[:] = [call for call in calls if call[1].is_alive()]
                calls.append((client, threading.Thread(target=self._answer, args=(client,))))
                calls[-1][1].start()

    def _answer(self, client: socket.socket) -> None:
        with client, client.makefile("rb") as reader:
            if not (call := _read(reader)):
                return
            if call["kind"] == shim.TEST:
                name, *call["argv"] = call["argv"]
                self.started.append(Started(name or call["env"].get("TEST_TARGET", "")))
            started, fault = self.started[-1] if self.started else Started(""), ""
            try:
                self._serve(call, started, client, reader)
            except (_FaultError, OSError) as error:
                started.fault = fault = str(error)
            except BaseException as error:  # the command's own thread raises it
                self._errors.append(error)
                fault = error.message if isinstance(error, CrossarmError) else repr(error)
            _send(client, {"fault": fault})

    def _serve(
        self, call: dict[str, Any], started: Started, client: socket.socket, reader: IO[bytes]
    ) -> None:
        cwd, argv = Path(call["cwd"]), list(call["argv"])
        while argv and Path(argv[0]) == self._run_script:
            del argv[0]
        env = self._own(call["env"])
        program = _found(argv[0] if argv else "", cwd, env.get("PATH", os.defpath))
        if not self._sandbox_files.is_for_board(program):
            if call["kind"] == shim.TEST:
                started.is_script = True
                self.scripts[started.name or program.name] = None
                cwd, argv = self._away_from_sources(cwd, [str(program), *argv[1:]])
            order = {"argv": argv, "cwd": str(cwd), "env": self._for_script(env, cwd)}
            _send(client, {**order, "is_board_program": False})
            ending = _read(reader)
        else:
            variables, inherited = self._parted(env)
            with self._sandbox_files.running(
                [str(program), *argv[1:]], cwd, variables, inherited, is_of_script=started.is_script
            ) as launch:
                started.launches.append(launch)
                order = {name: getattr(launch, name) for name in _ORDER}
                _send(client, {**order, "is_board_program": True})
                launch.status = (ending := _read(reader)).get("status")
        if ending.get("fault"):
            raise _FaultError(ending["fault"])

    def _own(self, env: Mapping[str, str]) -> dict[str, str]:
        """Without what led here. Some tools clear the environment, so ours is put back."""
        own = {**self._variables, **env}
        preloaded = env[PRELOAD].replace(str(self._redirector or "\0"), "")
        own[PRELOAD] = ":".join(filter(None, preloaded.split(":")))
        return {
            name: value
            for name, value in own.items()
            if name not in (_GATE, _IN_GATE) and (value or name not in (PRELOAD, LIBRARY_PATH))
        }

    def _parted(self, env: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
        """What the test set, and what it has from this machine."""
        variables = {
            name: value
            for name, value in env.items()
            if name not in _OF_THIS_MACHINE
            and (
                value != self._inherited.get(name)
                or name in self._variables
                or (name in _SET_FOR_BUILDS and value != os.environ.get(name))
            )
        }
        rest = env.keys() - variables.keys() - {PRELOAD, LIBRARY_PATH}
        return variables, {name: env[name] for name in rest}

    def _for_script(self, env: Mapping[str, str], cwd: Path) -> dict[str, str]:
        if not self._redirector and self._target.arch == machine.architecture():
            raise _FaultError("a script cannot be run without a compiler for this machine")
        preloaded = ":".join(filter(None, (env.get(PRELOAD), str(self._redirector or ""))))
        ours = {"CROSSARM_RUN": str(self._run_script), _GATE: str(self._program), "PWD": str(cwd)}
        return {**env, **ours, **({PRELOAD: preloaded} if preloaded else {})}

    def _away_from_sources(self, cwd: Path, argv: Sequence[str]) -> tuple[Path, list[str]]:
        """A script that works among the sources gets a copy of them."""
        folders = self._sandbox_files.folders
        if not cwd.is_relative_to(folders.project) or folders.writable(cwd / "any") == cwd / "any":
            return cwd, list(argv)
        self._copy_project()
        folders.shadowed(cwd).mkdir(parents=True, exist_ok=True)

        def moved(word: str) -> str:
            is_source = Path(word).is_relative_to(folders.project)
            is_copied = is_source and os.path.exists(folders.shadowed(Path(word)))  # noqa: PTH110 - never raises
            return str(folders.shadowed(Path(word))) if is_copied else word

        return folders.shadowed(cwd), [*map(moved, argv)]


def _found(word: str, cwd: Path, search_path: str) -> Path:
    """As CTest finds it: in the working folder, or else on PATH."""
    near = shutil.which(os.path.normpath(cwd / word))
    if found := near or ("/" not in word and shutil.which(word, path=search_path)):
        return Path(found).absolute()
    raise _FaultError(f'there is no program "{word}"')


def _read(reader: IO[bytes]) -> dict[str, Any]:
    """Nothing, if the client was killed."""
    with suppress(OSError, ValueError):
        return dict(json.loads(reader.readline()))
    return {}


def _send(client: socket.socket, message: Mapping[str, object]) -> None:
    with suppress(OSError):
        client.sendall(json.dumps(message).encode() + b"\n")
