"""Building one wheel under a plan's contract: its toolchain, its build requirements, its cache."""

import json
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path

import msgspec

from orchestrator.binary.elf.reader import read_elf
from orchestrator.binary.unpack import unpack
from orchestrator.build import install, team, toolchain_files
from orchestrator.build.plan import Plan, make_plan
from orchestrator.config.context import Context
from orchestrator.config.manifest import Manifest
from orchestrator.config.pins import pins
from orchestrator.contract.conflicts import RefusalError
from orchestrator.contract.model import CxxRuntime, Sanitizer
from orchestrator.contract.python import Python
from orchestrator.contract.target import Target
from orchestrator.host import atomic, environment, tree
from orchestrator.host.cache import damage, empty_folder, is_filled, note_use
from orchestrator.host.data import data_dir
from orchestrator.host.digest import digest, file_sha256
from orchestrator.host.errors import WorkError
from orchestrator.python import interpreter, resolution
from orchestrator.python.resolution import Distribution, Requirements
from orchestrator.python.wheel import development, libraries, offline, repair, sources
from orchestrator.python.wheel.backend import Backend, Workspace
from orchestrator.python.wheel.environment import build_python
from orchestrator.python.wheel.options import Options as Options
from orchestrator.python.wheel.options import is_inherited
from orchestrator.toolchain import files, rust
from orchestrator.toolchain.wrappers import Setup

Choose = Callable[[Requirements, Python], tuple[Distribution, ...]]
"""Resolves build requirements: for this machine's Python, and numpy's headers for the board's."""

_RECORD = "built-with.json"
_TOOLS = ("crossarm", "auditwheel", "build", "cmake", "ninja")


class OutgrownLibraryError(RefusalError):
    """A library that the wheel would carry needs a newer C++ runtime than the board's."""


@dataclass(frozen=True)
class Choice:
    """One call of `choose`."""

    lines: tuple[str, ...]
    is_for_board: bool
    distributions: tuple[Distribution, ...]


@dataclass(frozen=True)
class Inputs:
    """What builds a wheel, besides the plan."""

    choices: tuple[Choice, ...]
    pins: tuple[str, ...]
    """The names of the pinned tools. development.root_for gives the root of the headers."""


@dataclass(frozen=True)
class BuiltWheel:
    path: Path
    """In the cache."""
    inputs: Inputs
    log: Path
    """Of the last build of these sources for this Python."""


def build(
    source: Path,
    plan: Plan,
    setup: Setup,
    python: Python,
    options: Options,
    context: Context,
    choose: Choose | None = None,
) -> BuiltWheel:
    """`source` is a folder or an sdist. The wheel is repaired, but not yet audited or imported.
    Of this process's environment, only what `is_inherited` reaches the backend."""
    return _build(_Job(source, plan, python, options, context, choose), setup)


def _build(job: "_Job", setup: Setup) -> BuiltWheel:
    with job.holding() as workspace:
        key = job.key(setup)
        if key and (kept := job.kept(key)):
            return kept
        for each in job.setups(setup):
            with job.backend(workspace, each) as backend:
                is_keyed = key and _has_fixed_inputs(backend, job.choices)
                wheel = backend.build(workspace.folder / "made")
                unpack(wheel, unpacked := workspace.folder / "unpacked")
                found = libraries.libraries_of(unpacked, each)
                _check_vendored(found, backend)
                if not libraries.outgrowing(found.own.values(), each):
                    break
        wheel = repair.repair(wheel, unpacked, found, backend, workspace.folder / "repaired")
        return job.keep(wheel, job.inputs(backend), key if is_keyed else None)


def inputs_of(
    source: Path,
    plan: Plan,
    python: Python,
    options: Options,
    context: Context,
    choose: Choose | None = None,
) -> Inputs:
    """Makes the calls of `choose` that `build` would. It runs the backend's hook for that, and
    builds neither the wheel nor the plan's libraries."""
    job = _Job(source, plan, python, options, context, choose)
    setup = install.toolchain_setup(plan, context)
    with job.holding() as workspace, job.backend(workspace, setup) as backend:
        return job.inputs(backend)


def plain_plan(target: Target, context: Context) -> tuple[Plan, Setup]:
    """As for no project."""
    manifest = Manifest(name="", folder=context.cache.folder("wheel-builds", "no-project"))
    plan = make_plan(manifest, target, context)
    return plan, install.toolchain_setup(plan, context)


@dataclass
class _Job:
    source: Path
    plan: Plan
    python: Python
    options: Options
    context: Context
    choose: Choose | None
    waiting: tuple[str, ...] = ()
    """The projects whose builds need this one."""
    answers: dict[tuple[tuple[str, ...], bool], Choice] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return sources.name_of(self.source)

    @property
    def choices(self) -> tuple[Choice, ...]:
        return tuple(self.answers.values())

    @cached_property
    def workspace(self) -> Workspace:
        python, cache = self.python, self.context.cache
        board = python.target.board.name if python.target.is_native else python.target.folder_name
        name = re.sub(r"[^\w.-]", "_", f"{self.name}-{board}-{python.series}", flags=re.ASCII)
        title = self.source.resolve().name if self.name == sources.UNNAMED else self.name
        log = cache.folder("logs", f"wheel-{name}.log")
        return Workspace(cache.folder("wheel-builds", name), python, title, log)

    @contextmanager
    def holding(self) -> Iterator[Workspace]:
        """After a failure its files stay, as the log names them."""
        sources.check(self.source)
        workspace, context = self.workspace, self.context
        with context.cache.locked(workspace.folder, workspace.title, context.progress):
            yield workspace
            atomic.remove(workspace.folder)

    def setups(self, setup: Setup) -> list[Setup]:
        """The board's Python may have loaded the board's libstdc++, so a newer one must be linked
        in. Libraries may pass C++ objects to the module, so with any the board's is tried first."""
        contract = setup.contract
        shared = replace(setup, for_stage=True, with_debug_information=False)
        process = replace(contract.process, cxx_runtime=CxxRuntime.STATIC)
        static = replace(shared, contract=replace(contract, process=process))
        is_asked = self.plan.manifest.requested_abi.cxx_runtime is CxxRuntime.SYSTEM
        fits = contract.process.cxx_runtime is CxxRuntime.SYSTEM and not self.options.portable
        if is_asked or fits or shared == static or contract.abi.sanitizer is not Sanitizer.NONE:
            return [shared]
        has_libraries = setup.dependencies.packages or setup.toolchain.board_root
        return [shared, static] if has_libraries else [static]

    @contextmanager
    def backend(self, workspace: Workspace, setup: Setup) -> Iterator[Backend]:
        """On a new copy of the sources, with its requirements installed."""
        context, folder = self.context, workspace.toolchain
        headers = development.install(self.python, context, self.plan.toolchain.root)
        empty_folder(workspace.folder)
        source = sources.copy(self.source, workspace.sources, context.cache)
        setup = toolchain_files.for_nested_builds(setup, folder, context)
        rendered = toolchain_files.rendered(setup, folder, context)
        files.write(rendered | toolchain_files.missing_tools(setup, context), folder)
        with team.compiling(self.plan, setup, "dependencies", context) as sharing:
            kept = {n: value for n, value in sharing.settings.variables.items() if is_inherited(n)}
            bare = replace(sharing, settings=replace(sharing.settings, variables=kept))
            env = toolchain_files.build_environment(
                setup, folder, bare, uses_make=True, uses_ninja=True
            )
            backend = Backend(workspace, source, setup, env, self.options, sharing)
            backend.install_requirements(headers, self.obtain)
            yield backend

    def chosen(self, lines: Sequence[str], *, is_for_board: bool) -> Choice:
        if (question := (tuple(lines), is_for_board)) not in self.answers:
            python = self.python if is_for_board else build_python(self.python)
            asked = Requirements(tuple(lines))
            resolve = partial(resolution.resolve, asked, python, self.context)
            found = (
                self.choose(asked, python)
                if self.choose
                else offline.remembering(asked.lines, python, self.context, resolve)
            )
            self.answers[question] = Choice(*question, found)
        return self.answers[question]

    def obtain(self, lines: Sequence[str], python: Python) -> list[Path]:
        """One that has no wheel for this machine is built too."""
        if not lines:
            return []
        is_for_board, wheels = python != build_python(self.python), []
        for each in self.chosen(lines, is_for_board=is_for_board).distributions:
            if each.is_wheel or not is_for_board:
                path = resolution.fetch(each, Requirements(tuple(lines)), python, self.context)
                wheels.append(path if each.is_wheel else self._built_here(path, python))
        return wheels

    def _built_here(self, source: Path, python: Python) -> Path:
        waiting = (*self.waiting, self.name)
        if (name := sources.name_of(source)) in waiting:
            raise WorkError(
                f"{name} is among its own build requirements, and has no wheel for this machine",
                "build a wheel of it first, and name its folder in pip's find-links",
            )
        plan, setup = plain_plan(python.target, self.context)
        job = _Job(source, plan, python, Options(), self.context, self.choose, waiting)
        return _build(job, setup).path

    def inputs(self, backend: Backend) -> Inputs:
        names = [interpreter.pin_name(self.python.series), *[rust.PIN] * backend.uses_rust]
        return Inputs(self.choices, tuple(names))

    def key(self, setup: Setup) -> str | None:
        """Of all but the build requirements. A folder can read files around it, and a compiler
        that is not pinned its own machine's headers, so neither has one."""
        if self.source.is_dir() or self.plan.toolchain.unpinned:
            return None
        context, code = self.context, Path(repair.__file__).parent
        own = (
            Path(__file__),
            *code.glob("*.py"),
            *tree.files_under(data_dir("templates") / "python/wheel"),
        )
        pinned = pins(context.lock)
        tools = (interpreter.pin_name(self.python.series), rust.PIN, "patchelf", "make")
        return digest(
            file_sha256(self.source),
            [
                toolchain_files.rendered(each, Path("/a/b/c/d"), context)
                for each in self.setups(setup)
            ],
            [setup.dependencies.revisions, self.python, self.options],
            repair.build_tag(self.python.target),
            development.install(self.python, context, self.plan.toolchain.root).prefix.parts[-2:],
            [pinned.get(name) for name in tools],
            [*map(version, _TOOLS), *sorted(map(file_sha256, own))],
            environment.source_date_epoch(),
        )

    def kept(self, key: str) -> BuiltWheel | None:
        """One whose build requirements are those that would be chosen now."""
        folders = self.context.cache.folder("built-wheels").glob(f"{self.name}-{key}-*")
        for folder in (each for each in sorted(folders) if is_filled(each) and not damage(each)):
            inputs = msgspec.json.decode(
                (folder / _RECORD).read_bytes(), type=Inputs, dec_hook=lambda kind, text: kind(text)
            )
            now = (self.chosen(e.lines, is_for_board=e.is_for_board) for e in inputs.choices)
            if all(one == other for one, other in zip(now, inputs.choices, strict=True)):
                note_use(folder)
                return BuiltWheel(next(folder.glob("*.whl")), inputs, self.workspace.log)
        return None

    def keep(self, wheel: Path, inputs: Inputs, key: str | None) -> BuiltWheel:
        """One with no key is stored under its own checksum, where nothing looks for it."""

        def fill(folder: Path) -> None:
            shutil.copy(wheel, folder)
            if key:
                (folder / _RECORD).write_bytes(msgspec.json.encode(inputs))

        name = f"{key}-{digest(inputs)}" if key else digest(file_sha256(wheel), wheel.name)
        folder = self.context.cache.folder("built-wheels", f"{self.name}-{name}")
        self.context.cache.filled(folder, wheel.name, self.context.progress, fill)
        return BuiltWheel(next(folder.glob("*.whl")), inputs, self.workspace.log)


def _has_fixed_inputs(backend: Backend, choices: Sequence[Choice]) -> bool:
    """Not with a local build requirement, crates that no Cargo.lock holds, or a file that a
    setting names."""
    options = backend.options
    settings = json.dumps(
        [
            dict(options.config_settings),
            dict(options.variables),
            options.shell_variables.get("CMAKE_ARGS"),
        ]
    )
    named = re.findall(r"""(?<![\w/.])(?:-[A-Z])?(/[^\s"':;,\\]+)""", settings)
    has_crates = backend.uses_rust and not any(backend.source.rglob("Cargo.lock"))
    is_local = any(each.path for choice in choices for each in choice.distributions)
    return not (has_crates or is_local or any(Path(name).exists() for name in named))


def _check_vendored(found: libraries.Libraries, backend: Backend) -> None:
    python, title = backend.workspace.python, backend.workspace.title
    if any(name.startswith("libasan.") for name in (*found.vendored, *found.others)):
        raise RefusalError(
            "sanitizer",
            f"{title} was built with the address sanitizer, so {python} could not import it",
            ["The sanitizer must be the first library of a process."],
            "remove abi.sanitizer while you build wheels",
        )
    carried = {read_elf(path): name for name, path in found.vendored.items()}
    if newer := libraries.outgrowing(carried, backend.setup):
        raise OutgrownLibraryError(
            "symbol-version",
            f"{carried[newer[0]]} needs a newer libstdc++ than {python.target.name} has",
            [f"{title} loads it, in a Python that may have loaded the board's libstdc++."],
            "set abi.cxx_runtime to static, or use a build of it for the board's own runtime",
        )
