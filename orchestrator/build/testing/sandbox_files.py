"""A test's files, here or on a board: the stage, what the running programs have brought, and what
earlier ones wrote. What a program writes is copied to where the test looks for it."""

import filecmp
import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath

from orchestrator.build.testing.binaries import Binaries
from orchestrator.build.testing.path_map import PathMap
from orchestrator.build.testing.python_tests import PythonTests
from orchestrator.build.testing.runfiles import Runfiles
from orchestrator.host import atomic, changes
from orchestrator.host.progress import Progress
from orchestrator.run.sandbox import LIBRARY_PATH, Files, Job, Launch, LocalSandbox, Sandbox


class SandboxFiles:
    def __init__(
        self,
        folders: PathMap,
        binaries: Binaries,
        sandbox: Sandbox,
        stage: Files,
        python: PythonTests | None = None,
    ) -> None:
        self.folders, self.binaries, self.sandbox = folders, binaries, sandbox
        self._python = python
        self.left_out: dict[Path, str] = {}
        self._stage = {place: path for place, path in stage.items() if path}
        self._stage_folders = {folder for place in stage for folder in place.parents}
        self._stage_folders |= stage.keys() - self._stage.keys()
        self._laid: dict[PurePosixPath, tuple[Path, str] | None] = {}
        self._written: set[tuple[PurePosixPath, Path]] = set()
        self._running: list[Runfiles] = []
        self._lock = threading.Lock()
        sandbox.change((), stage)

    def is_for_board(self, program: Path) -> bool:
        return self.binaries.is_for_board(program) or self._is_pythons(program)

    def expect(
        self, calls: Iterable[tuple[Sequence[str], Path, Mapping[str, str]]], progress: Progress
    ) -> None:
        """Packs and sends what it can now, lest that count towards a test's time."""
        files: set[Path | None] = set()
        for argv, cwd, variables in calls:
            runfiles = self._luggage(cwd, variables)
            self._pack(runfiles, argv, variables, self._is_staged)
            files.update(runfiles.files.values())
        self.sandbox.expect(sorted(filter(None, files)), progress)

    @contextmanager
    def running(
        self,
        argv: Sequence[str],
        cwd: Path,
        variables: Mapping[str, str],
        inherited: Mapping[str, str],
        *,
        is_of_script: bool,
    ) -> Iterator[Launch]:
        runfiles = self._luggage(cwd, variables)
        with self._lock, ExitStack() as stack:
            program, arguments, added = self._pack(runfiles, argv, variables, self._is_taken)
            variables = runfiles.variables(variables) | added
            self.left_out |= runfiles.left_out
            self._running.append(runfiles)
            stack.callback(self._running.remove, runfiles)
            self._lay()
            files = self._stage | {place: laid[0] for place, laid in self._laid.items() if laid}
            job = Job(
                program,
                arguments,
                runfiles.working_place,
                variables,
                inherited,
                files,
                is_of_script,
            )
            stack.callback(self._collect, runfiles)
            launch = stack.enter_context(self.sandbox.running(job))
            ending = stack.pop_all()
        try:
            yield launch
        finally:
            with self._lock:
                ending.close()

    def keep_written(self, output: Path) -> None:
        """What would have gone among the user's files."""
        project = self.folders.shadowed(self.folders.project)
        for _, path in sorted(self._written):
            if path.is_relative_to(self.folders.shadow) and path.is_file():
                base = project if path.is_relative_to(project) else self.folders.shadow
                (kept := output / path.relative_to(base)).parent.mkdir(parents=True, exist_ok=True)
                atomic.remove(kept)
                shutil.move(path, kept)

    def _is_pythons(self, program: Path) -> bool:
        return bool(self._python and self._python.is_script(program))

    def _pack(
        self,
        runfiles: Runfiles,
        argv: Sequence[str],
        variables: Mapping[str, str],
        is_taken: Callable[[PurePosixPath], bool],
    ) -> tuple[PurePosixPath, list[str], dict[str, str]]:
        """The program's place, its arguments, and the variables that it gets besides."""
        if self._python and self._is_pythons(script := Path(argv[0]).resolve()):
            place = runfiles.program(script, is_taken)
            return place, *self._python.prepare(runfiles, [str(script), *argv[1:]], variables)
        return runfiles.program(Path(argv[0]), is_taken), [*map(runfiles.argument, argv[1:])], {}

    def _luggage(self, cwd: Path, variables: Mapping[str, str]) -> Runfiles:
        searched = [cwd / each for each in variables.get(LIBRARY_PATH, "").split(":") if each]
        is_remote = not isinstance(self.sandbox, LocalSandbox)
        return Runfiles(self.folders, self.binaries, self.sandbox.root, cwd, searched, is_remote)

    def _is_taken(self, place: PurePosixPath) -> bool:
        return self._is_staged(place) or any(place in each.files for each in self._running)

    def _is_staged(self, place: PurePosixPath) -> bool:
        return place in self._stage_folders or any(
            each in self._stage for each in (place, *place.parents)
        )

    def _lay(self) -> None:
        """A script may have changed or removed what a program wrote."""
        self._written = {(place, path) for place, path in self._written if path.exists()}
        files: dict[PurePosixPath, Path | None] = {
            place: None if path.is_dir() else path.resolve()
            for place, path in self._written
            # Tests that work in different folders do not share a file for its name alone.
            if any(self.folders.writable(each.origin(place)) == path for each in self._running)
        }
        for runfiles in self._running:
            files |= runfiles.files
        files |= {folder: None for place in files for folder in place.parents[:-1]}
        wanted = {
            place: (path, changes.signature(path)) if path else None
            for place, path in files.items()
            if not self._is_staged(place)
        }
        gone = [place for place, laid in self._laid.items() if wanted.get(place, ()) != laid]
        new = {at: files[at] for at, laid in wanted.items() if self._laid.get(at, ()) != laid}
        self.sandbox.change(gone, new)
        self._laid = wanted

    def _collect(self, runfiles: Runfiles) -> None:
        found = self.sandbox.survey()
        named = {place: path for each in self._running for place, path in each.origins.items()}
        binaries = {at for each in self._running for at, path in each.files.items() if path}
        for place in sorted((found.keys() | self._laid.keys()) - (binaries - named.keys())):
            is_known_folder = place in found and found[place] is None and place in self._laid
            if found.get(place) is False or is_known_folder:
                continue
            if not place.parts[1:] or self._is_staged(place):
                continue
            path = self.folders.writable(named.get(place) or runfiles.origin(place))
            if place not in found:
                if self._laid.pop(place):
                    path.unlink(missing_ok=True)
            elif found[place]:
                self._fetch(place, path)
            else:
                path.mkdir(parents=True, exist_ok=True)
                self._written.add((place, path))
                self._laid[place] = None

    def _fetch(self, place: PurePosixPath, path: Path) -> None:
        fetched, laid = self.folders.shadow.with_name("fetched"), self._laid.get(place)
        atomic.remove(fetched)
        self.sandbox.fetch(place, fetched)
        filecmp.clear_cache()
        if laid and laid[0].exists() and filecmp.cmp(fetched, laid[0], shallow=False):
            return  # a board's clock is too coarse to tell
        path.parent.mkdir(parents=True, exist_ok=True)
        if os.path.lexists(path):
            path.unlink()
        shutil.move(fetched, path)
        self._written.add((place, path))
        self._laid[place] = path.resolve(), changes.signature(path)
        for runfiles in (each for each in self._running if place in each.files):
            runfiles.files[place] = path.resolve()
