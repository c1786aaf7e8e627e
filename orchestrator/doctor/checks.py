"""The checks of `crossarm doctor`. Each uses the thing that it checks.

For a target, a small program is compiled, linked and run as a project's would be.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.config.location import find_manifest
from orchestrator.config.manifest import Manifest, load_manifest
from orchestrator.config.targets import find_target
from orchestrator.contract.resolve import resolve
from orchestrator.contract.target import NATIVE, Target
from orchestrator.docker import engine
from orchestrator.host import environment, process
from orchestrator.host.cache import Cache
from orchestrator.host.data import data_dir
from orchestrator.host.errors import CrossarmError, WorkError, from_system
from orchestrator.host.progress import Progress
from orchestrator.run.launcher import Launcher, launcher_for_build
from orchestrator.run.vm import choice
from orchestrator.run.vm.boards import VirtualBoards
from orchestrator.toolchain import files, programs, providers
from orchestrator.toolchain.wrappers import Setup, tool_files

_SECONDS = 600
_QUOTED_WIDTH = 300
_WITHOUT_A_PROJECT = ("rpi4", NATIVE)
_LEAST_FREE_BYTES = 2 << 30
_VIRTUAL_BOARD = "virtual board"
_OWN_TOOLS = ("cmake", "ninja", "scons", "conan")


class State(StrEnum):
    OK = "ok"
    FAULT = "fault"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Check:
    name: str
    state: State
    detail: str
    fix: str = ""
    is_needed: bool = True
    """Whether builds and runs depend on it."""


def run_all(folder: Path, names: Sequence[str] | None, context: Context) -> Iterator[Check]:
    """With the toolchains of the project around `folder`, if there is one. In this order, a fault
    explains what is skipped after it."""
    project = load_manifest(folder) if find_manifest(folder) else None
    context, cache = context.following_lock_of(folder), context.cache
    manifest = project or Manifest(
        name="", folder=folder, targets=tuple(map(find_target, _WITHOUT_A_PROJECT))
    )
    targets = dict.fromkeys(map(find_target, names)) if names else manifest.targets
    elsewhere = "set CROSSARM_HOME to a folder on another disk"
    yield (disk := attempt("cache disk", lambda: use_disk(cache.home, elsewhere, cache)))
    if project:
        yield attempt("project disk", lambda: use_disk(project.folder, "move the project", cache))
    if disk.state is State.OK:
        yield attempt("build tools", lambda: _use_tools(context))
        for target in targets:
            yield from check_target(manifest, target, context)
    else:
        yield Check("tools and toolchains", State.SKIPPED, "they are installed in the cache")
    yield attempt("Docker", use_docker, is_needed=False)


def attempt(name: str, use: Callable[[], str], *, is_needed: bool = True) -> Check:
    """`use` returns what it saw, or raises."""
    try:
        return Check(name, State.OK, use(), is_needed=is_needed)
    except CrossarmError as error:
        return Check(name, State.FAULT, error.message, error.hint, is_needed)
    except OSError as error:
        failure = from_system(error)
        return Check(name, State.FAULT, failure.message, failure.hint, is_needed)


def use_disk(folder: Path, fix: str, cache: Cache) -> str:
    """Builds write, link, lock and run files there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".crossarm-doctor-", dir=folder) as scratch:
            script, link = Path(scratch, "script"), Path(scratch, "link")
            with cache.locked(script, "a test file", Progress()), script.open("w") as file:
                file.write("#!/bin/sh\n")
                file.flush()
                os.fsync(file.fileno())
            script.chmod(0o755)
            link.symlink_to(script.name)
            process.check([link], env=os.environ, hint=fix)
    except OSError as error:
        raise WorkError(f"cannot write in {folder}: {error.strerror}", fix) from None
    except WorkError:
        raise WorkError(f"programs in {folder} cannot be run; is it mounted noexec?", fix) from None
    free = shutil.disk_usage(folder).free
    said = f"{folder} has {free / (1 << 30):.1f} GiB free"
    if free < _LEAST_FREE_BYTES:
        raise WorkError(
            f"{said}, and builds need {_LEAST_FREE_BYTES >> 30}", f"make room, or {fix}"
        )
    return said


def _use_tools(context: Context) -> str:
    with tempfile.TemporaryDirectory(prefix="crossarm-doctor-") as scratch:
        env = environment.for_builds() | {"CONAN_HOME": scratch}
        versions = [
            f"{name} {_version_of([environment.own_program(name)], env, 'reinstall crossarm')}"
            for name in _OWN_TOOLS
        ]
        for path in filter(None, (programs.ccache(context), programs.patchelf(context))):
            fix = _reinstall_hint(path, context.cache)
            versions.append(f"{path.name} {_version_of([path], env, fix)}")
    return ", ".join(versions)


def use_docker() -> str:
    with engine.connected() as found:
        return found.description


def check_target(manifest: Manifest, target: Target, context: Context) -> Iterator[Check]:
    with tempfile.TemporaryDirectory(prefix="crossarm-doctor-") as scratch:
        program = _TestProgram(manifest, target, Path(scratch), context)
        steps = {"compiler": program.compile, "sysroot": program.link, "emulator": program.run}
        if choice.is_default(target):
            steps[_VIRTUAL_BOARD] = program.run_on_virtual_board
        failed = None
        for part, use in steps.items():
            name = f"{part} for {target.name}"
            if failed:
                yield Check(name, State.SKIPPED, f"needs a working {failed}")
                continue
            yield (check := attempt(name, use, is_needed=part != _VIRTUAL_BOARD))
            failed = part if check.state is State.FAULT else None


@dataclass(frozen=True)
class _TestProgram:
    manifest: Manifest
    target: Target
    folder: Path
    context: Context

    @cached_property
    def setup(self) -> Setup:
        toolchain = providers.select(self.manifest, self.target, providers.Request(), self.context)
        contract = resolve(self.target, self.manifest.requested_abi, toolchain.available).contract
        contract = providers.fitted(contract, toolchain, self.context.progress)
        return Setup(contract, toolchain.install(contract.abi, self.context), self.context.cache)

    def compile(self) -> str:
        """Without headers, which are the sysroot's."""
        files.write(tool_files(self.setup, "bin", exact=True), self.folder)
        source, contract = self.folder / "plain.cpp", self.setup.contract
        source.write_text("int twice(int number) { return 2 * number; }\n")
        fix = _reinstall_hint(self.setup.toolchain.program("g++"), self.context.cache)
        self._build(["-c", source, "-o", self.folder / "plain.o"], "it cannot compile", fix)
        return f"{contract.abi.compiler} compiles for {contract.isa.exact}"

    def link(self) -> str:
        source, sysroot = data_dir("templates") / "runner/doctor.cpp", self.setup.toolchain.sysroot
        failure = "a threaded C++ program does not build"
        fix = _reinstall_hint(sysroot, self.context.cache)
        self._build([source, "-o", self.folder / "program"], failure, fix)
        return f"a threaded C++ program links against {self.setup.contract.abi.libc_title}"

    def run(self) -> str:
        launcher = launcher_for_build(self.setup, self.context, staged=False)
        env, how = launcher.environment(), "none is needed: the program runs natively"
        fix = "unset LD_LIBRARY_PATH and LD_PRELOAD, and let programs in TMPDIR run"
        if emulator := launcher.emulator:
            fix = _reinstall_hint(emulator.program, self.context.cache)
            version = _version_of([emulator.program], env, fix)
            how = f"QEMU {version} runs the program with -cpu {emulator.cpu}"
        self._start(launcher, fix)
        return how

    def run_on_virtual_board(self) -> str:
        usual = launcher_for_build(self.setup, self.context, staged=False)
        with closing(VirtualBoards(choice.VmOptions(enabled=True), self.context)) as boards:
            launcher = boards.launcher(usual, self.target)
            # A stage would carry the compiler's runtime where the board's is older.
            launcher = replace(launcher, library_folders=usual.library_folders)
            self._start(launcher, "run `crossarm cache verify --repair`")
        return f"the program runs {launcher.how}"

    def _start(self, launcher: Launcher, fix: str) -> None:
        argv, env = [*launcher.prefix, str(self.folder / "program"), "it"], launcher.environment()
        if "caught it" not in (said := _output_of(argv, env, "the program does not run", fix)):
            raise WorkError(f'the program printed "{said.strip()[:100]}", not "caught it"', fix)

    def _build(self, arguments: list[str | Path], failure: str, fix: str) -> None:
        # An object from ccache would say nothing of the compiler.
        env = environment.for_builds() | {"CCACHE_DISABLE": "1"}
        compiler = self.folder / "bin" / f"{self.setup.triplet}-g++"
        with self.context.progress.step(f"Trying the toolchain for {self.target.name}"):
            _output_of([compiler, *arguments], env, failure, fix)


def _output_of(argv: process.Argv, env: process.Environment, failure: str, fix: str) -> str:
    done = process.bounded(argv, env=env, timeout=_SECONDS)
    if done.status == 0:
        return done.stdout
    lines = done.stdout.strip().splitlines()
    telling = (line for line in lines if re.search("error|cannot|not found|undefined", line))
    ending = f"exit status {done.status}" if done.status > 0 else f"signal {-done.status}"
    why = next(telling, lines[0] if lines else f"{ending}, and no message")
    raise WorkError(f"{failure}: {'timed out' if done.timed_out else why[:_QUOTED_WIDTH]}", fix)


def _version_of(argv: process.Argv, env: process.Environment, fix: str) -> str:
    said = _output_of([*argv, "--version"], env, f"{argv[0]} does not start", fix)
    return match[0] if (match := re.search(r"\d+\.\d+(\.\d+)?", said)) else "of unknown version"


def _reinstall_hint(path: Path, cache: Cache) -> str:
    """The fix for a damaged file or folder."""
    if not path.is_relative_to(cache.folder()):
        return f"reinstall or mend {path}"
    folder = cache.folder(*path.relative_to(cache.folder()).parts[:2])
    return f"remove {folder}, which crossarm will install again"
