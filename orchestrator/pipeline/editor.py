"""compile_commands.json as editors need it: they never run the wrapper, so its flags are added."""

import json
import shlex
from pathlib import Path

from orchestrator.toolchain.wrappers import Setup


def write_compile_commands(commands: Path, setup: Setup, destinations: list[Path]) -> None:
    if not commands.exists():
        return
    entries = json.loads(commands.read_text(encoding="utf-8", errors="surrogateescape"))
    text = json.dumps([_for_editor(entry, setup) for entry in entries], indent=1) + "\n"
    for destination in destinations:
        if not destination.exists() or destination.read_text() != text:
            destination.write_text(text)


def _for_editor(entry: dict[str, str], setup: Setup) -> dict[str, object]:
    wrapper, *arguments = shlex.split(entry["command"])
    directory = Path(entry["directory"])
    # An SCons build sees links to the sources; the editor has the files themselves open.
    source = (directory / entry["file"]).resolve()
    arguments = [str(source) if word == entry["file"] else word for word in arguments]
    is_cxx = wrapper.endswith("++")
    compiler = setup.toolchain.program("g++" if is_cxx else "gcc")
    headers = [f"-isystem{folder}" for folder in setup.toolchain.header_folders if is_cxx]
    headers += setup.header_flags()
    return {
        "directory": str(directory),
        "file": str(source),
        "arguments": [str(compiler), *setup.compile_flags(exact=True), *arguments, *headers],
    }
