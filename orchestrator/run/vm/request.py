"""What a client asks for, and what the agent is told to start."""

import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec

from orchestrator.run.vm.client import TERMINAL_BYTES
from orchestrator.run.vm.guest import RECORDS_OPTION, VARIABLE_OPTION
from orchestrator.run.vm.view import View

_BOARDS_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_LOCALE = re.compile("LANG|LC_[A-Z]+")


@dataclass(frozen=True)
class Request:
    terminal: bytes
    streams: str
    view: View
    cwd: str
    limits: str
    """The umask, and then the soft and hard limits on open files and on the stack."""
    env: Mapping[str, str]
    argv: tuple[str, ...]
    records: Path | None

    @classmethod
    def parse(cls, data: bytes) -> Self:
        streams, view, cwd, limits, count, *words = os.fsdecode(data[TERMINAL_BYTES:]).split("\0")
        entries, argv, records = words[: int(count)], words[int(count) :], None
        while argv[0] in (RECORDS_OPTION, VARIABLE_OPTION):
            option, value, *argv = argv
            records = Path(value) if option == RECORDS_OPTION else records
            entries += [value] * (option == VARIABLE_OPTION)
        env = _for_board(dict(entry.partition("=")[::2] for entry in entries))
        chosen = msgspec.convert(json.loads(view), View)
        return cls(data[:TERMINAL_BYTES], streams, chosen, cwd, limits, env, tuple(argv), records)

    @property
    def paths(self) -> Iterator[str]:
        """Of this machine, that the program may want."""
        yield from (self.cwd, tempfile.gettempdir(), self.env.get("HOME", "/"))
        for word in self.argv:
            yield from (os.path.join(self.cwd, each) for each in (word, word.partition("=")[2]))  # noqa: PTH118
        for name, value in self.env.items():
            if name != "PATH":
                yield from (each for each in value.split(":") if each.startswith("/"))

    def for_agent(self, root: str, *, has_32_bit_kernel: bool) -> bytes:
        """As templates/runner/vm/start.h reads it."""
        user = os.getuid(), os.getgid(), *self.limits.split(), int(has_32_bit_kernel)
        lists = os.getgroups(), self.argv, [f"{name}={value}" for name, value in self.env.items()]
        counted = (word for each in lists for word in (len(each), *each))
        words = (self.streams, root, self.cwd, *user, *counted)
        return self.terminal + b"".join(os.fsencode(f"{word}\0") for word in words)


def _for_board(env: dict[str, str]) -> dict[str, str]:
    """This machine's programs cannot run there, and the board has none of its locales."""
    own = os.get_exec_path()
    added = [each for each in env.get("PATH", "").split(":") if each and each not in own]
    for name in filter(_LOCALE.fullmatch, env):
        if env[name] == os.environ.get(name) and env[name] not in ("", "C", "POSIX"):
            env[name] = "C.UTF-8"
    return env | {"PATH": ":".join((*added, *_BOARDS_PATH))}
