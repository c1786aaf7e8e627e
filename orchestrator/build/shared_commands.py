"""build/compile_commands.json, where editors look. The project may keep one of its own there."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestrator.host import atomic
from orchestrator.host.cache import Cache
from orchestrator.host.errors import InputError
from orchestrator.host.output_folder import File, OutputFolder
from orchestrator.host.outputs import OutputState
from orchestrator.host.progress import Progress

NAME = "compile_commands.json"

_RECORD = ".crossarm-commands.json"
# CMake, Meson and Bear each lay the file out in another way.
_OUR_STARTS = (b'[\n {\n  "directory"', b"[]\n")


def publish(text: str, builds: Path, cache: Cache) -> None:
    """Nobody asked for this file, so one that may not be replaced is left alone without a word."""
    silent = Progress()
    with cache.locked(builds / NAME, NAME, silent), suppress(InputError):
        OutputFolder(builds, _RECORD, _unrecorded).write({NAME: File(text.encode())}, silent)


@contextmanager
def kept(builds: Path) -> Iterator[None]:
    """Through a build in a container, whose paths would cost editors their headers."""
    paths = [builds / NAME, builds / _RECORD] if (builds / NAME).is_file() else []
    before = {path: _content(path) for path in paths}
    try:
        yield
    finally:
        if paths and _content(builds / _RECORD) != before[builds / _RECORD]:
            for path, content in before.items():
                atomic.write(path, content)


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _unrecorded(path: Path) -> OutputState:
    is_alike = not path.is_symlink() and path.read_bytes().startswith(_OUR_STARTS)
    return OutputState.UNSEALED if is_alike else OutputState.FOREIGN
