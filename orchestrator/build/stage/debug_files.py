"""Debug information kept apart from the stage, by build id, as gdb and perf look for it."""

import os
from collections.abc import Iterable
from pathlib import Path

from orchestrator.binary.elf.reader import is_elf, read_elf
from orchestrator.binary.elf.stamps import build_id
from orchestrator.build.workspace import Workspace
from orchestrator.host import atomic, process
from orchestrator.toolchain import render
from orchestrator.toolchain.model import Toolchain

FOLDER = "debug"
"""Beside the stage."""


def place_of(binary: Path) -> Path | None:
    """Within the debug folder."""
    name = build_id(read_elf(binary)) if is_elf(binary) else None
    return Path(".build-id", name[:2], f"{name[2:]}.debug") if name else None


def of_stage(stage: Path) -> dict[Path, Path]:
    """The debug file of each staged binary that has one."""
    binaries = (path for path in sorted(stage.rglob("*")) if not path.is_symlink())
    places = {path: place for path in binaries if (place := place_of(path))}
    files = {path: stage.parent / FOLDER / place for path, place in places.items()}
    return {path: file for path, file in files.items() if file.is_file()}


def split(binary: Path, folder: Path, toolchain: Toolchain) -> None:
    """Move a binary's debug information to `folder`. Its symbols stay."""
    hint = f"check that {binary} is a sound ELF file"
    if (place := place_of(binary)) and read_elf(binary).section(".debug_info"):
        with atomic.replacing(folder / place) as scratch:
            argv = (toolchain.program("objcopy"), "--only-keep-debug", binary, scratch)
            process.check(argv, env=os.environ, hint=hint)
            scratch.chmod(0o644)
    process.check([toolchain.program("strip"), "--strip-debug", binary], env=os.environ, hint=hint)


def debugger_options(workspace: Workspace) -> list[str]:
    """What leads gdb to the debug files and the sources, generated ones included."""
    return ["-ix", str(workspace.toolchain / render.DEBUGGER_SETTINGS), "-d", str(workspace.folder)]


def keep_only(folder: Path, wanted: Iterable[Path]) -> None:
    """What a killed build was writing goes too."""
    for stale in set(folder.glob(".build-id/*/*")) - set(wanted):
        stale.unlink()
