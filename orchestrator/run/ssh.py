"""A connection to a board, through the user's own ssh and its configuration."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from orchestrator.host import process
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.settings import Settings

COMMAND_VARIABLE = "CROSSARM_SSH"
SSH_FAILED = 255

_ADDRESS = re.compile(
    r"(?:ssh://)?(?P<user>\w[\w.@-]*@)?(?P<host>\w[\w.-]*|\[[0-9a-f:.]+(?:%\w+)?\])"
    r"(?::(?P<port>[0-9]{1,5}))?(?P<folder>/.*)?",
    re.IGNORECASE,
)
_OPTIONS = ("ConnectTimeout=15", "ServerAliveInterval=10", "RemoteCommand=none")
_IDLE_SECONDS = 300
_LONGEST_SOCKET_FOLDER = 60
_FIXES = {
    "resolve hostname": "check the name's spelling, or give the board's address",
    "Connection refused": "start the ssh server on the board, and check the port",
    "Host key": "connect once with ssh itself, and check the board's key",
    "Permission denied": "check the user name, and add your key with ssh-copy-id",
}


@dataclass(frozen=True)
class Address:
    login: str
    """HOST or USER@HOST."""
    port: int | None
    folder: str | None
    """Where on the board crossarm may keep files."""

    @classmethod
    def parse(cls, text: str) -> "Address":
        match = _ADDRESS.fullmatch(text.strip())
        if match is None or not 0 < int(match["port"] or 22) < 1 << 16:
            raise InputError(
                f'"{text}" is not the address of a board', "write ssh://[USER@]HOST[:PORT][/FOLDER]"
            )
        folder = unquote(match["folder"] or "").rstrip("/")
        if re.search(r"[\x00-\x1f:;]", folder):
            raise InputError(
                f'the folder in "{text}" holds a character at which the loader splits paths',
                "choose a folder without ':', ';' and control characters",
            )
        login = (match["user"] or "") + match["host"].strip("[]")
        return cls(login, int(match["port"]) if match["port"] else None, folder or None)

    def __str__(self) -> str:
        user, at, host = self.login.rpartition("@")
        host = f"[{host}]" if ":" in host else host
        return user + at + host + (f":{self.port}" if self.port else "")


@dataclass(frozen=True)
class Connection:
    address: Address
    ssh: tuple[str, ...]
    scratch: Path

    @property
    def is_open(self) -> bool:
        return self._control("check")

    def open(self) -> None:
        """Log in, unless still logged in. Only here may ssh ask the user for anything."""
        if self.is_open:
            return
        log = self.scratch / "log"
        log.unlink(missing_ok=True)
        master = ("-o", "ControlMaster=yes", "-o", f"ControlPersist={_IDLE_SECONDS}")
        argv = self._argv("-T", "-E", str(log), *master, command="exit 0")
        if (status := process.converse(argv, env=os.environ)) == SSH_FAILED or status < 0:
            said = log.read_text(errors="replace") if log.exists() else ""
            fix = next((fix for sign, fix in _FIXES.items() if sign in said), None)
            raise WorkError(
                f"cannot reach {self.address}: {_last_words(said, status)}",
                fix or "check that the board is on, and that ssh itself can log in to it",
            )

    def command(self, script: str, *, terminal: bool = False) -> list[str]:
        """What runs a shell script there, on the caller's own input and output."""
        options = ("-o", "ControlMaster=no", "-o", "BatchMode=yes", "-o", "LogLevel=ERROR")
        command = f"exec sh -c {shlex.quote(script)}"
        return self._argv("-t" if terminal else "-T", *options, command=command)

    def run(self, script: str, doing: str, *, timeout: float | None = None) -> str:
        """A script of any length, which must succeed. `doing` completes "cannot ..."."""
        with tempfile.TemporaryFile() as file:
            file.write(os.fsencode(script))
            file.seek(0)
            return self.feed("exec sh -s", file, doing, timeout=timeout)

    def feed(
        self, script: str, stdin: IO[bytes], doing: str, *, timeout: float | None = None
    ) -> str:
        done = process.capture(self.command(script), env=os.environ, stdin=stdin, timeout=timeout)
        if done.status == 0:
            return done.stdout
        why = "it stopped answering" if done.timed_out else _last_words(done.stderr, done.status)
        hint = "check that the board has a POSIX shell, free space and permission to write"
        if done.status == SSH_FAILED or done.timed_out:
            hint = "check the board's power and network, then try again"
        raise WorkError(f"cannot {doing} on {self.address}: {why}", hint)

    def close(self) -> None:
        self._control("exit")

    def _control(self, request: str) -> bool:
        has_socket = (self.scratch / "socket").exists()
        return has_socket and not process.capture(self._argv("-O", request), env=os.environ).status

    def _argv(self, *options: str, command: str | None = None) -> list[str]:
        argv = [*self.ssh, "-S", str(self.scratch / "socket").replace("%", "%%"), *options]
        argv += [word for option in _OPTIONS for word in ("-o", option)]
        argv += ["-p", str(self.address.port)] if self.address.port else []
        return [*argv, self.address.login, *([command] if command else [])]


@contextmanager
def connected(address: Address, settings: Settings) -> Iterator[Connection]:
    ssh = ssh_command(settings)
    is_short = len(tempfile.gettempdir()) <= _LONGEST_SOCKET_FOLDER
    with tempfile.TemporaryDirectory(prefix="crossarm-", dir=None if is_short else "/tmp") as path:
        connection = Connection(address, ssh, Path(path))
        try:
            connection.open()
            yield connection
        finally:
            connection.close()


def ssh_command(settings: Settings) -> tuple[str, ...]:
    try:
        words = shlex.split(settings.text(COMMAND_VARIABLE)) or ["ssh"]
    except ValueError as error:
        raise InputError(f"{COMMAND_VARIABLE}: {error}", "close the quote") from None
    if (program := shutil.which(words[0])) is None:
        raise WorkError(
            f"{words[0]} is needed to reach a board, and is not installed",
            f"install OpenSSH's client (Debian's openssh-client), or set {COMMAND_VARIABLE}",
        )
    return program, *words[1:]


def _last_words(output: str, status: int) -> str:
    ending = f"exit status {status}" if status >= 0 else f"signal {-status}"
    lines = [line.strip().removeprefix("ssh: ") for line in output.splitlines() if line.strip()]
    return " ".join(lines[-2:]) or f"it ended with {ending}, and gave no reason"
