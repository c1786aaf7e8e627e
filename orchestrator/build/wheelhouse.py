"""The job of `crossarm wheel`: build each source, try each wheel, and deliver those that pass."""

import re
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from orchestrator.audit.findings import Report
from orchestrator.build import install, plugins, wheels
from orchestrator.build.plan import Plan
from orchestrator.build.wheels import Choose, Options, OutgrownLibraryError
from orchestrator.config.context import Context
from orchestrator.contract.model import Allocator, CxxRuntime
from orchestrator.contract.python import Python
from orchestrator.contract.target import Arch, Target
from orchestrator.host import atomic, outputs
from orchestrator.host.digest import digest
from orchestrator.host.errors import CrossarmError, InputError
from orchestrator.python import interpreter, resolution
from orchestrator.python.resolution import Requirements
from orchestrator.python.wheel import archive, sources, trial
from orchestrator.toolchain.wrappers import Setup

_ARCHIVE = re.compile(r".*\.(tar(\.\w+)?|tgz|zip|whl)")
_BASELINE_CPUS = {
    Arch.AARCH64: ("fp asimd evtstrm cpuid", "cortex-a53"),
    Arch.ARM: ("half thumb fastmult vfp edsp vfpv3 tls", "cortex-a8"),
    Arch.X86_64: ("fpu cx8 cmov mmx fxsr sse sse2", "Nehalem"),
}
"""The features that every board has, and QEMU's CPU from which the others are taken away."""


@dataclass(frozen=True)
class Tests:
    command: str
    requires: tuple[str, ...] = ()

    @property
    def requirements(self) -> tuple[str, ...]:
        has_pytest = re.search(r"\bpytest\b", self.command)
        return (*self.requires, *(["pytest"] if has_pytest else ()))


@dataclass(frozen=True)
class Built:
    source: Path
    wheel: Path
    setup: Setup


def parse_source(text: str) -> Path | str:
    """A folder or an sdist, or else a requirement. A folder that is no Python project does not
    hide the package of its name."""
    path = Path(text).expanduser()
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        requirement = None
    is_named = requirement and (requirement.url or not _ARCHIVE.fullmatch(text))
    if is_named and not (path.is_file() or sources.is_project(path)):
        return text
    if not path.exists():
        raise InputError(
            f'"{text}" is no folder, file or requirement',
            "name a project's folder, an sdist, or a requirement such as 'markupsafe>=3'",
        )
    sources.check(path)
    return path.absolute()


def portable(target: Target) -> Target:
    """With the least CPU of its architecture, for the compiler, the audit and QEMU alike."""
    features, qemu_cpu = _BASELINE_CPUS[target.arch]
    board = replace(
        target.board,
        arch=target.arch,
        features=frozenset(features.split()),
        core=None,
        qemu_cpu=qemu_cpu,
    )
    return replace(target, board=board)


@dataclass(frozen=True)
class Wheelhouse:
    """For one Python on one target."""

    plan: Plan
    python: Python
    options: Options
    context: Context
    choose: Choose | None = None

    def warn_of_unused(self) -> None:
        process, warn = self.plan.contract.process, self.context.progress.warning
        if process.allocator is not Allocator.SYSTEM:
            warn(f"the wheel does not use {process.allocator}: a module gets its Python's malloc")
        if self.plan.manifest.requested_abi.cxx_runtime is CxxRuntime.BUNDLED:
            warn("a module cannot use a bundled libstdc++, so one that is needed is linked in")

    def build(self, source: Path | str) -> Built:
        if isinstance(source, str):
            found = resolution.source_of(source, self.python, self.context)
            source = resolution.fetch(found, Requirements((source,)), self.python, self.context)
        try:
            return self._built(source, self.plan)
        except OutgrownLibraryError as error:
            if self.plan.contract.process.cxx_runtime is CxxRuntime.STATIC:
                raise
            try:
                static = plugins.with_static_runtime(self.plan, self.context)
            except CrossarmError:
                raise error from None
            self.context.progress.note(f"{error.summary}, so the libraries are linked in")
            return self._built(source, static)

    def _built(self, source: Path, plan: Plan) -> Built:
        setup = self._installed(plan)
        arguments = (self.python, self.options, self.context, self.choose)
        return Built(
            source,
            wheels.build(source, _elsewhere(plan, self.context), setup, *arguments).path,
            setup,
        )

    def _installed(self, plan: Plan) -> Setup:
        moved, context = _elsewhere(plan, self.context), self.context
        with context.cache.locked(moved.manifest.folder, "the wheel's libraries", context.progress):
            return install.for_stage(moved, context)

    def report(self, built: Built, others: Sequence[Built]) -> Report:
        """The audit's findings and the import's. `others` may be among its dependencies."""
        context, manifest = self.context, self.plan.manifest
        board = interpreter.install(self.python, context, self.plan.toolchain.root)
        installed = self._with_dependencies(built, others, ())
        with tempfile.TemporaryDirectory(prefix="crossarm-wheel-") as scratch:
            observed = trial.import_findings(installed, Path(scratch), board, context)
        sysroot = built.setup.toolchain.board_root
        with context.progress.step(f"Auditing {built.wheel.name}"):
            return trial.audit(built.wheel, self.python, sysroot, manifest.audit, observed)

    def test(self, built: Built, others: Sequence[Built], tests: Tests) -> None:
        board = interpreter.install(self.python, self.context, self.plan.toolchain.root)
        installed = self._with_dependencies(built, others, tests.requirements)
        with tempfile.TemporaryDirectory(prefix="crossarm-wheel-") as scratch:
            trial.test(tests.command, built.source, installed, Path(scratch), board, self.context)

    def _with_dependencies(
        self, built: Built, others: Sequence[Built], more: Sequence[str]
    ) -> list[Path]:
        """The wheel comes last."""
        local = _needed(built.wheel, [each.wheel for each in others], self.python)
        if not more and not _dependencies(built.wheel, self.python):
            return [built.wheel]
        lines = (*(shlex.quote(str(each)) for each in local), *more)
        asked, found = Requirements(lines, (), Path.cwd()), []
        for each in resolution.resolve(asked, self.python, self.context):
            path = resolution.fetch(each, asked, self.python, self.context)
            plain = replace(self, options=Options(portable=self.options.portable))
            found.append(path if each.is_wheel else plain.build(path).wheel)
        return [*(path for path in found if path.name != built.wheel.name), built.wheel]


def deliver(wheel: Path, folder: Path, *, force: bool) -> Path:
    outputs.check(path := folder / wheel.name, archive.recognise, force=force)
    if path.is_dir() and not path.is_symlink():
        raise InputError(f"{path} is a folder", "move it away")
    with atomic.replacing(path) as scratch:
        shutil.copyfile(wheel, scratch)
    return path


def _elsewhere(plan: Plan, context: Context) -> Plan:
    """With its build folder in the cache, as nothing is written among a wheel's sources."""
    name = f"libraries-{digest(plan.manifest.folder, plan.contract)}"
    folder = context.cache.folder("wheel-builds", name)
    return replace(plan, manifest=structs.replace(plan.manifest, folder=folder))


def _dependencies(wheel: Path, python: Python) -> set[str]:
    listed = map(Requirement, archive.metadata(wheel).get_all("Requires-Dist", ()))
    markers = python.markers | {"extra": ""}
    return {canonicalize_name(e.name) for e in listed if not e.marker or e.marker.evaluate(markers)}


def _needed(wheel: Path, others: Sequence[Path], python: Python) -> list[Path]:
    """The wheel, and those of the others that it depends on."""
    by_name = {canonicalize_name(archive.metadata(each)["Name"]): each for each in others}
    found = [wheel]
    for each in found:
        named = (by_name.get(name) for name in sorted(_dependencies(each, python)))
        found += [path for path in named if path and path not in found]
    return found
