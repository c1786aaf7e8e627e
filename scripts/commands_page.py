"""Writes docs/commands.md from the commands' own help. A test fails when it is out of date."""

import inspect
import re
from collections.abc import Iterator
from enum import EnumType
from pathlib import Path
from typing import Any

from orchestrator.cli.app import COMMANDS, load_command

PAGE = Path(__file__).resolve().parents[1] / "docs" / "commands.md"
_HEAD = """\
# Commands

<!-- Written by scripts/commands_page.py. -->

    crossarm [-C DIR] COMMAND

Results go to stdout; progress and logs go to stderr. The exit status is 0 for success, 1 when the
work failed (a compile, a test, an audit error) and 2 for bad usage or input; `run` exits as the
program did. JSON has a `version`, and keeps its keys within one. A command
[overwrites only what crossarm wrote](outputs.md), unless it is given `--force`.

`crossarm --install-completion` teaches your shell the commands, targets, cells, recipes and rules.
Only progress bars have colour, and `NO_COLOR` removes it. Listings fit a narrow terminal, and in a
pipe keep each row on one line. [Settings](building.md) are environment variables.
"""
_SHARED_BY = 3


def page() -> str:
    commands = {name: load_command(name) for name in COMMANDS}
    users: dict[tuple[str, str], list[str]] = {}
    for name, command in commands.items():
        for parameter in command.params:
            users.setdefault(_row(parameter), []).append(name)
    shared = {row: names for row, names in users.items() if len(names) >= _SHARED_BY}
    lines = [_HEAD, "## Shared options", "", "| Option | Meaning |", "|---|---|"]
    lines += map(_line, shared)
    for name, command in commands.items():
        lines += _section(name, command, shared)
    return "\n".join(lines) + "\n"


def _section(name: str, command: Any, shared: dict[tuple[str, str], list[str]]) -> Iterator[str]:
    text, _, example = inspect.cleandoc(command.help).partition("Example: ")
    yield from ("", f"## {name}", "", " ".join(text.split()), "", f"    {example}")
    rows = [*map(_row, command.params)]
    if own := [row for row in rows if row not in shared]:
        yield from ("", "| | |", "|---|---|", *map(_line, own))
    if common := [re.split("[ ,]", row[0])[0] for row in rows if row in shared]:
        yield from ("", f"Shared options: {', '.join(f'`{each}`' for each in common)}.")


def _row(parameter: Any) -> tuple[str, str]:
    kind = parameter.type_descriptor.annotation
    choices = list(kind) if isinstance(kind, EnumType) else []
    value = "|".join(choices) or parameter.metavar or ""
    names = ", ".join((*parameter.opts, *parameter.secondary_opts))
    usage = f"{names} {value}".strip() if names.startswith("-") else value
    has_default = type(parameter.default) in (int, float) or (choices and parameter.default)
    default = f" Default: {parameter.default}." if has_default else ""
    return usage, ((parameter.help or "") + default).strip()


def _line(row: tuple[str, str]) -> str:
    usage, meaning = (cell.replace("|", "\\|") for cell in row)
    return f"| `{usage}` | {meaning} |"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
