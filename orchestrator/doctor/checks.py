"""The outcome of one check."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from orchestrator.host import process
from orchestrator.host.errors import CrossarmError, WorkError, from_system

_SECONDS = 600
_QUOTED_WIDTH = 300


class State(StrEnum):
    OK = "ok"
    FAULT = "fault"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Check:
    name: str
    state: State
    detail: str
    fix: str = ""
    is_needed: bool = True
    """Whether builds and runs depend on it."""


def attempt(name: str, use: Callable[[], str], *, is_needed: bool = True) -> Check:
    """`use` returns what it saw, or raises."""
    try:
        return Check(name, State.OK, use(), is_needed=is_needed)
    except CrossarmError as error:
        return Check(name, State.FAULT, error.message, error.hint, is_needed)
    except OSError as error:
        failure = from_system(error)
        return Check(name, State.FAULT, failure.message, failure.hint, is_needed)


def output_of(argv: process.Argv, env: process.Environment, failure: str, fix: str) -> str:
    done = process.bounded(argv, env=env, timeout=_SECONDS)
    if done.status == 0:
        return done.stdout
    lines = done.stdout.strip().splitlines()
    telling = (line for line in lines if re.search("error|cannot|not found|undefined", line))
    ending = f"exit status {done.status}" if done.status > 0 else f"signal {-done.status}"
    why = next(telling, lines[0] if lines else f"{ending}, and no message")
    raise WorkError(f"{failure}: {'timed out' if done.timed_out else why[:_QUOTED_WIDTH]}", fix)


def version_of(argv: process.Argv, env: process.Environment, fix: str) -> str:
    said = output_of([*argv, "--version"], env, f"{argv[0]} does not start", fix)
    return match[0] if (match := re.search(r"\d+\.\d+(\.\d+)?", said)) else "of unknown version"
