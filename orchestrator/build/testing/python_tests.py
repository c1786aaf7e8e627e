"""What the tests of a Python application have besides the stage: their own files and packages.

Their files lie in the sandbox's stage as they do in the project, so they import the staged modules.
"""

import os
import shlex
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from orchestrator.build import python_programs
from orchestrator.build.pipeline import Outcome
from orchestrator.build.testing import python_files
from orchestrator.build.testing.runfiles import Runfiles
from orchestrator.config.context import Context
from orchestrator.host import atomic, private_files, tree
from orchestrator.run.crash.recorder import NOTES_VARIABLE
from orchestrator.run.python import PYTHON, hook_files, own_words
from orchestrator.run.remote.folder import STAGE, TESTS
from orchestrator.toolchain import render

ORDERS_VARIABLE = "CROSSARM_PYTEST_ORDERS"
PYTEST = ("-m", "pytest")

_PACKAGES = PurePosixPath("packages")


class PythonTests:
    def __init__(self, outcome: Outcome, scratch: Path, context: Context) -> None:
        assert outcome.application
        self._outcome, self._application = outcome, outcome.application
        self._scratch, self._context = scratch, context
        self._stage, self._project = outcome.folder.resolve(), outcome.plan.manifest.folder
        self._scripts = python_programs.scripts(outcome)
        self._names_of_python = python_programs.names_of_python(outcome.application.python)
        self.files = python_files.find(self._project)
        self.board_folder: PurePosixPath | None = None
        """Where a board has the stage, once it is there."""

    @property
    def program(self) -> Path:
        return self._stage / PYTHON

    @cached_property
    def prefixes(self) -> Sequence[Path]:
        from orchestrator.build import application  # noqa: PLC0415 - other projects are spared it

        outcome = self._outcome
        if not (outcome.plan.manifest.tests or self.files.tests):
            return ()
        return application.for_tests(outcome.plan, self._context)

    @property
    def has_pytest(self) -> bool:
        packages = self._application.python.site_packages
        return any((at / packages / "pytest").is_dir() for at in (self._stage, *self.prefixes))

    @cached_property
    def commands(self) -> Mapping[str, tuple[str, ...]]:
        """Those that the tests' packages add, each with the words that Python is given."""
        files = (file for prefix in self.prefixes for file in sorted(prefix.glob("bin/*")))
        found = {f.name: (str(f),) for f in files if python_programs.is_console_script(f)}
        return {**found, "pytest": PYTEST, "py.test": PYTEST}

    def pytest_arguments(self, words: Sequence[str]) -> Sequence[str] | None:
        """Of a test in the manifest, if it is pytest."""
        if self.commands.get(words[0]) == PYTEST:
            return words[1:]
        is_python = words[0] in self._names_of_python
        return words[3:] if is_python and tuple(words[1:3]) == PYTEST else None

    def is_script(self, path: Path) -> bool:
        return any(path.resolve() == self._stage / place for place in self._scripts)

    def for_board(self) -> dict[PurePosixPath, Path]:
        """The tests' packages, as one prefix."""
        files = ((each, file) for each in self.prefixes for file in tree.files_under(each))
        return {
            _PACKAGES / file.relative_to(each): file for each, file in files if file.parent != each
        }

    def beside_stage(self) -> dict[PurePosixPath, Path]:
        """An empty pytest.ini ends pytest's search, which would go on to this machine's folders."""
        atomic.write(empty := self._scratch / "pytest.ini", "[pytest]\n")
        return hook_files() | {PurePosixPath(empty.name): empty}

    @cached_property
    def search_folder(self) -> Path:
        """First on a shell's PATH. The stage's own scripts would start this machine's Python."""
        folder, gate = self._scratch / "bin", self._outcome.workspace.toolchain / render.RUN_SCRIPT
        starts: dict[str, tuple[str, ...]] = {
            place.name: (str(self._stage / place),) for place in self._scripts
        }
        starts |= dict.fromkeys(self._names_of_python, starts[PYTHON.name])
        starts |= {name: (str(self.program), *words) for name, words in self.commands.items()}
        for name, words in starts.items():
            text = f'#!/bin/sh\nexec {shlex.join([str(gate), *words])} "$@"\n'
            atomic.write(folder / name, text, executable=True)
        return folder

    def prepare(
        self, runfiles: Runfiles, argv: Sequence[str], variables: Mapping[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """The arguments of one of the stage's scripts, and the variables that it gets besides.

        The application itself gets nothing of the tests', and `-m` brings no module."""
        count, index = own_words(argv[1:]) if Path(argv[0]) == self.program else (0, None)
        own, rest = list(argv[1 : count + 1]), argv[count + 1 :]
        is_application = Path(argv[0]) != self.program
        if index is not None:
            own[index], is_application = self._script(runfiles, own[index])
        if is_application:
            return [*own, *map(runfiles.argument, rest)], {}
        runfiles.files |= {STAGE / at: self._project / at for at in self._own_files.kept}
        runfiles.left_out |= self._own_files.left_out
        added = self._variables(runfiles.root, variables)
        if orders := variables.get(ORDERS_VARIABLE):
            added[ORDERS_VARIABLE] = runfiles.argument(orders)
        return [*own, *(self._argument(runfiles, word) for word in rest)], added

    def _script(self, runfiles: Runfiles, word: str) -> tuple[str, bool]:
        """Its name in the sandbox, and whether it is staged."""
        for prefix in filter(Path(word).is_relative_to, self.prefixes):
            return str(self._in_sandbox(prefix) / Path(word).relative_to(prefix)), False
        place = runfiles.folders.in_stage(path := Path(os.path.normpath(runfiles.cwd / word)))
        if place and place.is_relative_to(STAGE):
            inside = Path(place.relative_to(STAGE))
            if (self._stage / inside).exists() and inside not in self.files.tests:
                return str(runfiles.root / place) if path == Path(word) else word, True
        return runfiles.argument(word), False

    def _argument(self, runfiles: Runfiles, word: str) -> str:
        """A folder of the application that is named for its tests brings no more than those."""
        named = Path(os.path.normpath(runfiles.working_place / word.rpartition("=")[2]))
        has_tests = any((STAGE / each).is_relative_to(named) for each in self.files.tests)
        is_staged = named.is_relative_to(STAGE) and os.path.isdir(self._stage.parent / named)  # noqa: PTH112 - never raises
        return word if has_tests or is_staged else runfiles.argument(word)

    @cached_property
    def _own_files(self) -> private_files.Sifted:
        inside = (
            folder / name
            for folder in self.files.folders
            for name in tree.walk(self._project / folder)
            if "__pycache__" not in name.parts and (self._project / folder / name).is_file()
        )
        known = {*self.files.tests, *self.files.configuration}
        sifted = private_files.sift(self._project, set(inside) - known)
        return private_files.Sifted([*known, *sifted.kept], sifted.left_out)

    def _variables(self, root: PurePosixPath, own: Mapping[str, str]) -> dict[str, str]:
        packages = self._application.python.site_packages
        folders = dict.fromkeys(str(self._in_sandbox(each) / packages) for each in self.prefixes)
        others = [packages.parent, *(at for at in self.files.others if (self._stage / at).exists())]
        options = [f"--ignore={root / STAGE / place}" for place in others]
        options += [f"--rootdir={root / STAGE}", "-o", f"cache_dir=${NOTES_VARIABLE}/pytest"]
        return {
            "CROSSARM_TEST_PACKAGES": ":".join(folders),
            "CROSSARM_STAGED": "/".join(sorted(each.name for each in self._stage.iterdir())),
            "PYTEST_ADDOPTS": f"{shlex.join(options)} {own.get('PYTEST_ADDOPTS', '')}",
        }

    def _in_sandbox(self, prefix: Path) -> PurePosixPath:
        return self.board_folder / TESTS / _PACKAGES if self.board_folder else PurePosixPath(prefix)
