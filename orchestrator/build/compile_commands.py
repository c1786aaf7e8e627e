"""compile_commands.json as editors need it: they never run the wrapper, so its flags are added."""

import json
import os
import shlex
from pathlib import Path

from orchestrator.build import shared_commands
from orchestrator.build.workspace import Workspace
from orchestrator.host import credentials


def write_compile_commands(workspace: Workspace) -> None:
    """Editors look in build/, which follows the target that was built last."""
    commands, folder = workspace.commands, workspace.plan.folder
    if not commands.exists():
        return
    entries = json.loads(commands.read_text(encoding="utf-8", errors="surrogateescape"))
    entries = credentials.with_names_throughout([_for_editor(each, workspace) for each in entries])
    text = json.dumps(entries, indent=1) + "\n"
    own = folder / shared_commands.NAME
    if not own.exists() or own.read_text() != text:
        own.write_text(text)
    shared_commands.publish(text, folder.parent, workspace.setup.cache)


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
