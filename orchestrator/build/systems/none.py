"""A project that has only Python, or its recipes' programs."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.build.unchanged import Inputs
from orchestrator.build.workspace import BuildSystem, Built, Workspace
from orchestrator.config.context import Context
from orchestrator.config.manifest import NO_BUILD_SYSTEM

if TYPE_CHECKING:
    from orchestrator.build.testing.results import Result
    from orchestrator.build.testing.suite import Round


class _NoTests:
    names = starts = ()

    def run(self, chosen: Collection[str], this: "Round") -> list["Result"]:
        return []


def _build(_workspace: Workspace, _context: Context) -> Built:
    return Built({}, (), inputs=Inputs({}))


def _find_tests(_workspace: Workspace, _scratch: Path, _context: Context) -> _NoTests:
    return _NoTests()


SYSTEM = BuildSystem(
    name=NO_BUILD_SYSTEM,
    build_files=(),
    build=_build,
    find_tests=_find_tests,
    how_to_add_tests="add a file test_NAME.py for pytest",
    test_files=r"(?!)",
    test_declaration=r"(?!)",
)
