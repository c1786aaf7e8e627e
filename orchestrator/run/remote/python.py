"""A board's Python."""

import shlex
from dataclasses import dataclass

from orchestrator.contract.python import Python
from orchestrator.run.ssh import Connection

_SECONDS = 60
# In the order in which a stage's bin/python looks.
_FIND = """
for each in /usr/bin/$name /usr/local/bin/$name "$(command -v $name)"; do
    if [ -x "$each" ]; then printf '\\n@python %s\\n' "$each"; exit; fi
done
printf '\\n@instead %s\\n' "$({ /usr/bin/python3 -V || python3 -V; } 2>/dev/null </dev/null)"
"""


@dataclass(frozen=True)
class Found:
    program: str | None
    instead: str
    """The version of the board's python3, if it has one but not `program`."""

    def lack(self, wanted: Python) -> str:
        has = f"Python {self.instead}" if self.instead else "no Python"
        return f"it has {has}, and the application's packages are for Python {wanted.series}"

    def fix(self, wanted: Python) -> str:
        series = ".".join(self.instead.split(".")[:2])
        choose = f'name its own system with --target, or set python.version to "{series}", or '
        return f"{choose if self.instead else ''}install {wanted.command} there"


def find(connection: Connection, wanted: Python) -> Found:
    script = f"name={shlex.quote(wanted.command)}{_FIND}"
    said = connection.run(script, "look for Python", timeout=_SECONDS).rpartition("\n@")[2]
    kind, _, value = said.strip().partition(" ")
    return Found(value, "") if kind == "python" else Found(None, value.removeprefix("Python "))
