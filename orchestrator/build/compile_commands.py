"""compile_commands.json as editors need it: they never run the wrapper, so its flags are added.

They look for it in build/, where the project may keep one of its own.
"""

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestrator.build.workspace import Workspace
from orchestrator.host import atomic, credentials
from orchestrator.host.cache import Cache
from orchestrator.host.errors import InputError
from orchestrator.host.output_folder import File, OutputFolder
from orchestrator.host.outputs import OutputState
from orchestrator.host.progress import Progress

NAME = "compile_commands.json"

_RECORD = ".crossarm-commands.json"
# CMake, Meson and Bear each lay the file out in another way.
_OUR_STARTS = (b'[\n {\n  "directory"', b"[]\n")


def write_compile_commands(workspace: Workspace) -> None:
    """The one in build/ follows the target that was built last."""
    commands, folder = workspace.commands, workspace.plan.folder
    if not commands.exists():
        return
    entries = json.loads(commands.read_text(encoding="utf-8", errors="surrogateescape"))
    entries = credentials.with_names_throughout([_for_editor(each, workspace) for each in entries])
    text = json.dumps(entries, indent=1) + "\n"
    own = folder / NAME
    if not own.exists() or own.read_text() != text:
        own.write_text(text)
    publish(text, folder.parent, workspace.setup.cache)


def _for_editor(entry: dict[str, str], workspace: Workspace) -> dict[str, object]:
    setup = workspace.setup
    wrapper, *arguments = shlex.split(entry["command"])
    directory = Path(entry["directory"])
    source = directory / entry["file"]
    if workspace.system.builds_in_source and (workspace.source / entry["file"]).exists():
        # It compiles copies, and the editor has the originals open. Generated headers stay.
        arguments += [f"-I{directory / word[2:]}" for word in arguments if word.startswith("-I")]
        directory, source = workspace.source, workspace.source / entry["file"]
    if copy := workspace.copy:
        generated = [word for word in arguments if word.startswith(f"-I{copy.folder}/")]
        arguments = [*map(copy.with_originals, arguments), *generated]
        source = Path(copy.with_originals(os.path.normpath(source)))
    is_cxx = wrapper.endswith("++")
    compiler = setup.toolchain.program("g++" if is_cxx else "gcc")
    headers = [f"-isystem{folder}" for folder in setup.toolchain.header_folders if is_cxx]
    headers += setup.header_flags()
    return {
        "directory": str(directory),
        "file": str(source),
        "arguments": [
            str(compiler),
            *setup.toolchain.driver_flags,
            *setup.compile_flags(exact=True),
            *arguments,
            *headers,
        ],
    }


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
