"""Building the user's Makefile, in a copy of the sources."""

import re
from collections.abc import Mapping
from pathlib import Path

from orchestrator.binary.elf.reader import is_binary, read_elf
from orchestrator.binary.elf.stamps import abi_stamps
from orchestrator.build.steps import confinement
from orchestrator.build.steps.confinement import StrayWriteError
from orchestrator.build.steps.mirror import MAKES_RULES, is_brought
from orchestrator.build.steps.runner import (
    arguments,
    carried_library_folders,
    copy_sources,
    install,
    run_step,
)
from orchestrator.build.systems import leftovers
from orchestrator.build.workspace import Built, Workspace
from orchestrator.config.context import Context
from orchestrator.host.tree import files_under
from orchestrator.toolchain import programs, render

_PREFIX = "/usr/local"
_RELINKED = ".libs/*.so*T"  # libtool's scratch copy of a library that it has installed
_INSTALL_RULE = re.compile(rb"(?m)^(?:[\w.-]+ +)*install(?: +[\w.-]+)* *:(?!=)")


def build(workspace: Workspace, context: Context) -> Built:
    is_new = copy_sources(workspace, by_times=True)
    overrides = render.make_overrides(workspace.setup, workspace.toolchain)
    variables = {**overrides, **workspace.plan.manifest.build.variables}
    make: list[str | Path] = [programs.make(context), *arguments(variables)]
    if is_new:
        leftovers.outdate(leftovers.ignored(workspace), workspace, make)
    run_step(workspace, "compiling", [*make, f"-j{context.settings.jobs()}"], context.progress)
    command = [*make, f"PREFIX={_PREFIX}", f"prefix={_PREFIX}", "install"]
    if not _INSTALL_RULE.search(rules := _rules(workspace)):
        return products(workspace, {})
    # A rule that knows nothing of DESTDIR may as well start services, or copy to a board.
    why = "it does not keep to $(DESTDIR)"
    if not confinement.is_possible():
        why = "this kernel cannot hold it to $(DESTDIR)"
    elif b"DESTDIR" in rules:
        try:
            installed = install(
                workspace, lambda to: [*command, f"DESTDIR={to}"], _PREFIX, context.progress
            )
            return products(workspace, installed)
        except StrayWriteError as error:
            why += f", and would write {error.paths[0]}"
    context.progress.warning(f"make install is not used, as {why}; what was built is staged")
    return products(workspace, {})


def products(workspace: Workspace, installed: Mapping[Path, Path]) -> Built:
    """Make keeps no list, so they are the binaries that did not come with the sources."""
    files = [path for path in files_under(workspace.folder) if not path.is_symlink()]
    made = [path for path in files if not is_brought(path) and not path.match(_RELINKED)]
    ours = [path for path in installed.values() if _is_ours(path)]
    carried = carried_library_folders(filter(is_brought, files), workspace)
    return Built(
        installed, (*filter(is_binary, made), *ours), carried, from_install=frozenset(ours)
    )


def _is_ours(path: Path) -> bool:
    """libtool links again as it installs. A library that the project only carries has no stamp."""
    return not path.is_symlink() and is_binary(path) and bool(abi_stamps(read_elf(path)))


def _rules(workspace: Workspace) -> bytes:
    files = (path for path in files_under(workspace.folder) if MAKES_RULES.fullmatch(path.name))
    return b"\n".join(path.read_bytes() for path in files if path.is_file())
