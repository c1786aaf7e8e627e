"""What the folders of this machine stand for in a test's sandbox."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from orchestrator.build.pipeline import Outcome
from orchestrator.host import tree
from orchestrator.host.cache import Cache
from orchestrator.run.remote.folder import STAGE, TESTS


@dataclass(frozen=True)
class PathMap:
    stage: Path
    project: Path
    sources: dict[Path, PurePosixPath]
    """The sources and their copies, each with its folder in the stage."""
    tops: tuple[Path, ...]
    """Where the build file lies."""
    builds: tuple[Path, ...]
    shadow: Path
    """Takes what tests write to the user's folders, under the same whole paths."""
    cache: Cache

    @property
    def roots(self) -> tuple[Path, ...]:
        return *self.sources, *self.builds

    def is_ours(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self.roots))

    def is_too_wide(self, path: Path) -> bool:
        """Whether naming a folder would bring a whole project, or more."""
        wide = (*self.roots, *self.tops, Path(tempfile.gettempdir()))
        return any(each.is_relative_to(path) for each in wide)

    def in_stage(self, path: Path) -> PurePosixPath | None:
        """Where the stage has, or would have, a path among the sources."""
        if path.is_relative_to(self.stage):
            return STAGE / path.relative_to(self.stage)
        root = max(
            filter(path.is_relative_to, self.roots), key=lambda at: len(at.parts), default=None
        )
        return self.sources[root] / path.relative_to(root) if root in self.sources else None

    def working_place(self, cwd: Path) -> PurePosixPath:
        if not self.is_ours(cwd):
            return apart(cwd)
        return STAGE if cwd in self.tops else self.in_stage(cwd) or STAGE

    def writable(self, path: Path) -> Path:
        """Where a test's file of that path is kept."""
        is_scratch = path.is_relative_to(_real(tempfile.gettempdir())) and not any(
            map(path.is_relative_to, (*self.sources, tree.repository_of(self.project)))
        )
        # A link in the build folder may lead to the sources.
        real = _real(path.parent) / path.name
        is_built = any(map(real.is_relative_to, (*self.builds, self.shadow)))
        if (is_scratch or is_built) and not real.is_relative_to(self.stage):
            return path
        return self.shadowed(path)

    def shadowed(self, path: Path) -> Path:
        return self.shadow / path.relative_to("/")

    def copy_project(self) -> None:
        """For a script that works among the sources. What tests have written there stays."""
        for name in tree.walk(self.project):
            source, copy = self.project / name, self.shadowed(self.project / name)
            is_tools = name.parts[0] == ".venv" or source.is_relative_to(self.cache.home)
            if source.is_file() and not is_tools and not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, copy)

    def hidden(self, needed: list[Path]) -> dict[Path, bool]:
        """The folders that a board would lack, and those within them that a run needs."""
        needed = [_real(each) for each in (*needed, self.cache.home, Path(tempfile.gettempdir()))]
        lacking = {each for each in self.roots if each.is_dir()} - {*needed, Path("/")}
        kept = (each for each in needed if each.is_dir() and any(map(each.is_relative_to, lacking)))
        marks: dict[Path, bool] = {}
        for path, mark in sorted(
            (dict.fromkeys(lacking, True) | dict.fromkeys(kept, False)).items()
        ):
            if mark != next((marks[each] for each in path.parents if each in marks), False):
                marks[path] = mark
        return marks


def apart(path: Path) -> PurePosixPath:
    """The place, outside the stage, of a file that a test brings."""
    return TESTS / path.relative_to("/")


def path_map_of(outcome: Outcome, shadow: Path) -> PathMap:
    workspace, project = outcome.workspace, _real(outcome.plan.manifest.folder)
    original = _real(workspace.original)
    within = STAGE / original.relative_to(project) if original.is_relative_to(project) else STAGE
    tops = [original, _real(workspace.source), shadow / original.relative_to("/")]
    builds = [outcome.plan.folder, _real(outcome.plan.folder)]  # build/ may be a link
    own = tops if workspace.system.builds_in_source else builds
    own += [workspace.folder, _real(workspace.folder)]
    if state_folder := workspace.system.state_folder:
        builds.append(_real(state_folder(workspace)))
    sources = dict.fromkeys(tops, within) | dict.fromkeys(
        (project, shadow / project.relative_to("/")), STAGE
    )
    repository = tree.repository_of(project)
    if not _real(os.path.expanduser("~")).is_relative_to(repository):  # noqa: PTH111 - never raises
        sources.setdefault(repository, apart(repository))
    return PathMap(
        _real(outcome.folder),
        project,
        sources,
        tuple(tops),
        tuple(builds),
        shadow,
        outcome.setup.cache,
    )


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))
