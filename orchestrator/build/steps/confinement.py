"""Where the steps of the user's build may not write."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache as once
from pathlib import Path

from orchestrator.audit import wording
from orchestrator.build.workspace import PREFIX, Workspace
from orchestrator.host import process, tree, write_guard
from orchestrator.host.atomic import CutShortError
from orchestrator.host.errors import WorkError
from orchestrator.host.write_guard import ALLOW, ALLOW_NEW, DENY, DENY_QUIETLY, Rules

_SYSTEM = (Path("/etc"), Path("/usr"))
_LOCK_FILES = ("MODULE.bazel.lock", "subprojects/.wraplock")
_GITS_OWN = ".git/"
"""git refreshes its index as it reads."""
_DEVICES = ("/dev", "/proc")
_TOOLS_OWN_FILES = ("CCACHE_", "DISTCC_", "SCCACHE_", "XDG_")
"""Starts of the variables that tell tools where to keep them."""


class StrayWriteError(CutShortError):
    """The writes were stopped, so the build tree cannot be trusted to be as it believes."""

    def __init__(self, what: str, paths: Sequence[Path]) -> None:
        super().__init__(
            f"{what} would write outside the build folder: {wording.listed(map(str, paths))}",
            "write to the build folder, or by a path from the source folder, and install under "
            "DESTDIR; what lies elsewhere is shared with other builds and with this machine",
        )
        self.paths = paths


@once
def is_possible() -> bool:
    argv = [*write_guard.command({}, os.devnull), "true"]
    return process.capture(argv, env=os.environ).status == 0


def for_building(workspace: Workspace) -> Rules:
    """Not in the user's sources, nor in the system."""
    project = workspace.plan.manifest.folder.resolve()
    repository, home = tree.repository_of(project), os.path.realpath(workspace.env.get("HOME", "/"))
    linked = [project.parent] if workspace.copy and project.parent != project.parent.parent else []
    denied = [*_SYSTEM, PREFIX, *linked, repository, project, workspace.original]
    locks = (workspace.original / name for name in _LOCK_FILES)
    allowed = [*locks, *_absent_submodules(repository), Path(tempfile.gettempdir())]
    rules = _rules(denied, DENY) | _rules(allowed, ALLOW) | {f"{home}/.": ALLOW}
    return rules | _own(workspace, workspace.setup.cache.home) | {_GITS_OWN: ALLOW}


def for_installing(workspace: Workspace, *scratch: Path) -> Rules:
    """Nowhere but in `scratch`, the cell's folder, and where a compile needs to."""
    compiling = workspace.setup.cache.folder("ccache"), workspace.setup.cache.folder("sharing")
    return {"/": DENY, _GITS_OWN: DENY_QUIETLY} | _own(workspace, *scratch, *compiling)


def for_checking(workspace: Workspace) -> Rules:
    """For a rule that runs tests, which may well install first."""
    temporary = filter(os.path.isdir, ("/tmp", tempfile.gettempdir()))
    return _rules(temporary, ALLOW_NEW) | for_installing(workspace, workspace.setup.cache.home)


def _absent_submodules(repository: Path) -> list[Path]:
    """Many projects check these out as they configure."""
    if not (listing := repository / ".gitmodules").is_file():
        return []
    names = re.findall(r"(?m)^\s*path\s*=\s*(.*\S)", os.fsdecode(listing.read_bytes()))
    return [repository / name for name in names if not any((repository / name).glob("*"))]


@contextmanager
def guarding(rules: Rules, what: str) -> Iterator[list[str]]:
    """Yields what goes before a command. A write that was stopped is the error, whether or not the
    command went on without it."""
    if not is_possible():
        yield []
        return
    with tempfile.NamedTemporaryFile(prefix="crossarm-strays-") as report:
        failure = None
        try:
            yield write_guard.command(rules, report.name)
        except CutShortError:
            raise
        except WorkError as error:
            failure = error
        if names := report.read().split(b"\0")[:-1]:
            paths = [Path(os.fsdecode(name)) for name in dict.fromkeys(names)]
            raise StrayWriteError(what, paths) from failure
        if failure:
            raise failure


def _own(workspace: Workspace, *folders: Path) -> Rules:
    named = (value for name, value in workspace.env.items() if name.startswith(_TOOLS_OWN_FILES))
    project = workspace.plan.manifest.folder
    others = (each for each in named if each.startswith("/") and not project.is_relative_to(each))
    bytecode = {"__pycache__/": DENY_QUIETLY}  # Python does without
    return _rules([*_DEVICES, *others, *folders, workspace.plan.folder], ALLOW) | bytecode


def _rules(folders: Iterable[str | Path], verdict: str) -> Rules:
    return {f"{os.path.realpath(folder).rstrip('/')}/": verdict for folder in folders}
