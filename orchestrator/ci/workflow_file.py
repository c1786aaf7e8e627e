"""A workflow's file, whose first lines hold its settings and show whether somebody edited it."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from orchestrator.config.values import MAX_FILE_BYTES
from orchestrator.host.digest import digest
from orchestrator.host.errors import InputError
from orchestrator.host.outputs import OutputState, is_stream
from orchestrator.host.text import decode

FORMAT = 1

_HEADING = "# Written by `crossarm ci`, which will not overwrite your edits unless forced.\n"
_RECORD = re.compile(r"(?m)^# crossarm-ci v([0-9]{1,9}) (\S+) (.*)$")


@dataclass(frozen=True)
class Settings:
    """None leaves a choice to crossarm."""

    project: str
    install: str | None = None
    x86_runner: str | None = None
    arm64_runner: str | None = None
    tests: bool | None = None

    def overridden(self, given: Mapping[str, Any]) -> "Settings":
        return replace(self, **{key: value for key, value in given.items() if value is not None})


@dataclass(frozen=True)
class Existing:
    text: str
    """With plain line ends, whatever the checkout made of them."""
    settings: Settings | None
    """None if this crossarm cannot have written it."""
    is_edited: bool


def with_heading(body: str, settings: Settings) -> str:
    chosen = json.dumps(
        {key: value for key, value in asdict(settings).items() if value is not None}
    )
    return f"{_HEADING}# crossarm-ci v{FORMAT} {digest(chosen, body)} {chosen}\n{body}"


def read(path: Path) -> Existing | None:
    if is_stream(path) or not path.exists():
        return None
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is not a workflow's file", "name another with --output")
    text = decode(path.read_bytes()).replace("\r\n", "\n")
    record = _RECORD.search(text)
    if record is None or int(record[1]) != FORMAT or (settings := _settings(record[3])) is None:
        return Existing(text, None, is_edited=True)
    return Existing(text, settings, text != with_heading(text[record.end() + 1 :], settings))


def recognise(path: Path, project: str) -> OutputState:
    if (old := read(path)) is None or old.settings is None:
        return OutputState.FOREIGN
    if old.is_edited:
        return OutputState.EDITED
    return OutputState.OWN if old.settings.project == project else OutputState.DIFFERENT


def _settings(text: str) -> Settings | None:
    try:
        found = Settings(**json.loads(text))
    except (ValueError, TypeError, RecursionError):
        return None
    values = ((each.name, getattr(found, each.name)) for each in fields(found))
    fit = (v is None or isinstance(v, bool if name == "tests" else str) for name, v in values)
    return found if all(fit) else None
