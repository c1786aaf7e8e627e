"""A checksum at the end of a text, which shows on any machine that crossarm wrote it, as what, and
that nobody has changed it."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.host.outputs import OutputState

_SEAL = re.compile(rb"crossarm-seal-v1 ([a-z]+) ([0-9a-f]{16})")
_BLANK = "0" * 16
_LARGEST = 256 << 20


@dataclass(frozen=True)
class Seal:
    """Of one kind of output. Its methods take and give text that has no final newline."""

    kind: str
    has_shape: Callable[[str], object]
    """Whether a text with no seal, as the first release wrote them, is of this kind."""

    def in_json(self, text: str) -> str:
        return self._as_last_member(text, f'"seal": "{self._blank}"')

    def in_sarif(self, text: str) -> str:
        """Its schema allows further keys only in a property bag."""
        return self._as_last_member(text, f'"properties": {{"seal": "{self._blank}"}}')

    def in_xml(self, text: str) -> str:
        return _filled(f"{text.rstrip()}\n<!-- {self._blank} -->")

    def in_yaml(self, text: str) -> str:
        return _filled(f"{text}\n# {self._blank}")

    def recognise(self, path: Path) -> OutputState:
        with path.open("rb") as file:
            content = _plain(file.read(_LARGEST))
        if not (seals := list(_SEAL.finditer(content))):
            is_alike = self.has_shape(content.decode(errors="replace"))
            return OutputState.UNSEALED if is_alike else OutputState.FOREIGN
        start, end = seals[-1].span(2)
        if seals[-1][2].decode() != _checksum(content[:start] + content[end:]):
            return OutputState.EDITED
        return OutputState.OWN if seals[-1][1].decode() == self.kind else OutputState.DIFFERENT

    @property
    def _blank(self) -> str:
        return f"crossarm-seal-v1 {self.kind} {_BLANK}"

    def _as_last_member(self, text: str, member: str) -> str:
        if text.endswith("\n}"):
            return _filled(f"{text[:-2]},\n  {member}\n}}")
        return _filled(f"{text[:-1]}, {member}}}")


def json_object(text: str) -> dict[str, Any]:
    """For telling a shape. It is empty for any other text."""
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _filled(text: str) -> str:
    before, _, after = text.rpartition(_BLANK)
    return before + _checksum((before + after).encode(errors="backslashreplace")) + after


def _plain(content: bytes) -> bytes:
    """A checkout may change the ends of lines."""
    return re.sub(rb"(?<!\r)\r+\n", b"\n", content).rstrip()


def _checksum(content: bytes) -> str:
    return hashlib.sha256(_plain(content)).hexdigest()[: len(_BLANK)]
