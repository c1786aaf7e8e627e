"""What CTest's tests need on a board beyond the stage: programs, libraries and named files."""

import os
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from orchestrator.binary.elf import is_elf, read_elf
from orchestrator.binary.stamps import identity
from orchestrator.pipeline.build import Outcome
from orchestrator.pipeline.run import staged_programs
from orchestrator.runner.ctest import Listed, Suite
from orchestrator.runner.remote.jobs import STAGE, TESTS
from orchestrator.runner.remote.suite import BoardTest


@dataclass
class Luggage:
    tests: dict[int, BoardTest] = field(default_factory=dict)
    """By their index in the suite. A test that is a script cannot go."""
    files: dict[PurePosixPath, Path] = field(default_factory=dict)


def pack(suite: Suite, outcome: Outcome) -> Luggage:
    luggage = Luggage()
    staged = {identity(read_elf(path)): path for path in staged_programs(outcome.folder).values()}
    for index, test in enumerate(suite.tests):
        program = test.program
        if not (program and suite.has_own_name(test) and _is_built(program, test, suite, outcome)):
            continue
        words = test.command[1:] if Path(test.command[0]) == program else test.command[2:]
        arguments = tuple(_argument(word, test, outcome, luggage) for word in words)
        if (own := identity(read_elf(program))) and own in staged:
            luggage.tests[index] = BoardTest(staged[own], arguments, ())
            continue
        luggage.files[_place(program, outcome)] = program.resolve()
        _add_libraries(program, outcome, luggage)
        luggage.tests[index] = BoardTest(
            program.resolve(), arguments, (TESTS / "lib", STAGE / "lib")
        )
    return luggage


def _is_built(program: Path, test: Listed, suite: Suite, outcome: Outcome) -> bool:
    return (
        Path(test.command[0]) in (program, suite.emulator)
        and program.is_relative_to(outcome.plan.manifest.folder)
        and read_elf(program).arch is outcome.plan.target.arch
    )


def _argument(word: str, test: Listed, outcome: Outcome, luggage: Luggage) -> str | PurePosixPath:
    """A file or folder of the project goes along, and is named by its place on the board."""
    path, project = Path(os.path.normpath(test.cwd / word)), outcome.plan.manifest.folder
    holds_build = outcome.workspace.folder.is_relative_to(path)
    if not (word and path.is_relative_to(project) and os.path.exists(path)) or holds_build:  # noqa: PTH110 - never raises
        return word
    files = [each for each in (path, *path.rglob("*")) if each.is_file()]
    luggage.files.update({_place(file, outcome): file.resolve() for file in files})
    return TESTS / _place(path, outcome) if files else word


def _add_libraries(file: Path, outcome: Outcome, luggage: Luggage) -> None:
    """Those of the build that the stage lacks."""
    elf = read_elf(file)
    own = [Path(entry.replace("$ORIGIN", str(file.parent))) for entry in elf.rpath + elf.runpath]
    for name in elf.needed:
        place = PurePosixPath("lib", name)
        if "/" in name or place in luggage.files or (outcome.folder / place).exists():
            continue
        folders = (*own, *outcome.setup.run_folders())
        if found := next(filter(is_elf, (folder / name for folder in folders)), None):
            luggage.files[place] = found.resolve()
            _add_libraries(found, outcome, luggage)


def _place(path: Path, outcome: Outcome) -> PurePosixPath:
    return PurePosixPath("project", path.relative_to(outcome.plan.manifest.folder))
