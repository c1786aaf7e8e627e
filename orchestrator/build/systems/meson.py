"""Building and installing the user's Meson project."""

import json
from pathlib import Path

from orchestrator.binary.elf.reader import is_binary, read_elf
from orchestrator.build.steps import ninja
from orchestrator.build.steps.runner import install, run_step
from orchestrator.build.workspace import Built, Workspace
from orchestrator.config.context import Context
from orchestrator.host import environment
from orchestrator.host.cache import empty_folder
from orchestrator.toolchain import render


def build(workspace: Workspace, context: Context) -> Built:
    meson, folder = environment.own_program("meson"), workspace.folder
    options = {
        "prefix": "/usr/local",
        "libdir": "lib",
        "wrap_mode": "nodownload",
        **workspace.plan.manifest.build.variables,
    }
    with ninja.watched(workspace):
        if not (folder / ninja.RULES).exists():
            empty_folder(folder)
            kind = "cross" if workspace.setup.is_cross else "native"
            argv: list[str | Path] = [meson, "setup", ".", workspace.source]
            argv += [f"--{kind}-file={workspace.toolchain / render.MESON_FILE}"]
            argv += [f"-D{name}={value}" for name, value in options.items()]
            run_step(workspace, "configuring", argv, context.progress)
        argv = [environment.own_program("ninja"), f"-j{context.settings.jobs()}"]
        run_step(workspace, "compiling", argv, context.progress)
    installing = (meson, "install", "--no-rebuild")
    installed = install(workspace, lambda _: installing, options["prefix"], context.progress)
    targets = json.loads((folder / "meson-info/intro-targets.json").read_bytes())
    outputs = (Path(name) for target in targets for name in target["filename"])
    binaries = tuple(filter(is_binary, outputs))
    folders = (each for binary in binaries for each in _relative_search_folders(binary))
    return Built(installed, binaries, tuple(dict.fromkeys(folders)))


def _relative_search_folders(binary: Path) -> list[Path]:
    """Meson reaches even a library among the sources from $ORIGIN."""
    elf = read_elf(binary)
    entries = (entry for entry in (*elf.rpath, *elf.runpath) if entry.startswith("$ORIGIN/"))
    return [(binary.parent / entry.removeprefix("$ORIGIN/")).resolve() for entry in entries]
