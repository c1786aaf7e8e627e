"""Writing to the terminal: results on stdout, everything else on stderr."""

import os
import re
import sys
from pathlib import Path

from orchestrator.host import credentials
from orchestrator.host.errors import CrossarmError

try:
    STARTED_IN = Path.cwd()
except FileNotFoundError:
    STARTED_IN = Path("/nonexistent")  # so that every path is shown whole
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WARNING = re.compile(r"^(\S+ )?warning[:\[]", re.MULTILINE)

warnings: list[str] = []
"""The messages so far that a build with nothing to do must show again."""


def printable(text: str) -> str:
    """Without secrets, and with control characters made visible, so it cannot drive a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], credentials.with_names(text))


def result(text: str) -> None:
    encoding = sys.stdout.encoding  # unlike stderr, it raises at what the locale cannot show
    sys.stdout.write(printable(text).encode(encoding, "backslashreplace").decode(encoding) + "\n")
    sys.stdout.flush()


def message(text: str) -> None:
    if _WARNING.search(text):
        warnings.append(credentials.with_names(text))
    sys.stderr.write(printable(text) + "\n")
    sys.stderr.flush()


def pass_on(chunk: bytes) -> None:
    """A program's own errors, as it wrote them. Raises BrokenPipeError once nobody reads them."""
    while chunk:
        chunk = chunk[os.write(sys.stderr.fileno(), chunk) :]


def failure(error: CrossarmError) -> None:
    labelled = error.message.startswith("error[")
    message(error.message if labelled else f"error: {error.message}")
    if error.hint:
        message(f"  fix: {error.hint}")


def shown(path: Path) -> str:
    """A path as the user can type it, which after -C is not from the current folder."""
    return str(path.relative_to(STARTED_IN) if path.is_relative_to(STARTED_IN) else path)
