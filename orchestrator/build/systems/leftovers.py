"""What the user's own `make` left among the sources, which a fresh checkout would not have."""

import os
import re
from collections.abc import Iterator, Set

from orchestrator.build.steps import confinement, mirror
from orchestrator.build.workspace import Workspace
from orchestrator.host import environment, process

_TARGET = re.compile(r"(?m)^(?<!# Not a target:\n)([^\s#%:=][^:=\n]*)::?(?!=)")
_CODE = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc", ".S")
_FOLDER = re.compile(r"(?m)^CURDIR := (.*)$")


def outdate(names: Set[str], workspace: Workspace, make: process.Argv) -> None:
    """In a new copy, each of these files that make has a rule for is made again. One whose rule
    has no inputs may be a large download, so it stays unless it is code."""
    if not names:
        return
    argv = workspace.command([*make, "--print-data-base", "--dry-run", "--keep-going"])
    env = {**workspace.env, "PWD": str(workspace.folder)}
    # Even a dry run carries out some lines.
    with confinement.guarding(confinement.for_building(workspace), "make") as guard:
        said = process.capture([*guard, *argv], env=env, cwd=workspace.folder).stdout
    for name in names & set(_targets(said, os.path.realpath(workspace.folder))):
        if name.endswith(_CODE):
            (workspace.folder / name).unlink()
        else:
            mirror.date_long_ago(workspace.folder / name)


def ignored(workspace: Workspace) -> set[str]:
    """By git, if it tracks the project at all."""
    if (git := environment.find_program("git")) is None:
        return set()

    def listed(*options: str) -> list[str]:
        argv = (str(git), "ls-files", "-z", *options)
        return process.capture(argv, env=os.environ, cwd=workspace.source).stdout.split("\0")[:-1]

    names = listed() and listed("--others", "--ignored", "--exclude-standard")
    copies = {name: workspace.folder / name for name in names}
    return {name for name, copy in copies.items() if copy.is_file() and not copy.is_symlink()}


def _targets(said: str, top: str) -> Iterator[str]:
    """Each make that a recursive one starts prints a data base of its own."""
    for base in said.split("\n# Make data base, printed on ")[1:]:
        folder = found[1] if (found := _FOLDER.search(base)) else top
        for name in _TARGET.findall(base.partition("\n# Files\n")[2]):
            yield os.path.relpath(os.path.join(folder, name), top)  # noqa: PTH118
