"""The job of `crossarm wheel`: build each source, try each wheel, and deliver those that pass."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from msgspec import structs
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import NormalizedName, canonicalize_name

from orchestrator.audit.findings import Report
from orchestrator.build import install, plugins, wheels
from orchestrator.build.plan import Plan, make_plan
from orchestrator.build.wheels import Choose, Options, OutgrownLibraryError
from orchestrator.config.context import Context
from orchestrator.config.manifest import Manifest
from orchestrator.contract.model import Allocator, CxxRuntime
from orchestrator.contract.python import Python
from orchestrator.contract.target import Arch, Target
from orchestrator.host import atomic, outputs
from orchestrator.host.digest import digest
from orchestrator.host.errors import CrossarmError, InputError
from orchestrator.python import interpreter, resolution
from orchestrator.python.catalog import holds
from orchestrator.python.resolution import Distribution, Requirements
from orchestrator.python.wheel import archive, offline, sources, trial
from orchestrator.toolchain.providers import Request
from orchestrator.toolchain.wrappers import Setup

_ARCHIVE = re.compile(r".*\.(tar(\.\w+)?|tgz|zip|whl)")
_BASELINE_CPUS = {
    Arch.AARCH64: ("fp asimd evtstrm cpuid", "cortex-a53"),
    # The compiler uses no Neon, but the attributes of zig's start files name it.
    Arch.ARM: ("half thumb fastmult vfp edsp vfpv3 vfpd32 neon tls", "cortex-a8"),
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


def plan_for(
    manifest: Manifest, target: Target, request: Request, context: Context, *, portable: bool
) -> Plan:
    """A portable wheel gets the least CPU there is, in the compiler, the audit and QEMU alike."""
    if not portable:
        return make_plan(manifest, target, context, request)
    features, qemu_cpu = _BASELINE_CPUS[target.arch]
    least = replace(target.board, arch=target.arch, core=None, qemu_cpu=qemu_cpu)
    least = replace(least, features=frozenset(features.split()))
    plan = make_plan(manifest, replace(target, board=least), context, request)
    isa = replace(plan.contract.isa, exact=plan.contract.isa.baseline)
    return replace(plan, contract=replace(plan.contract, isa=isa))


@dataclass(frozen=True)
class Wheelhouse:
    """For one Python on one target."""

    plan: Plan
    python: Python
    options: Options
    context: Context
    choose: Choose | None = None
    preferred: tuple[Distribution, ...] = ()
    """The releases to build, and to try a wheel with, where they fit."""

    def warn_of_unused(self) -> None:
        process, warn = self.plan.contract.process, self.context.progress.warning
        if process.allocator is not Allocator.SYSTEM:
            warn(f"the wheel does not use {process.allocator}: a module gets its Python's malloc")
        if self.plan.manifest.requested_abi.cxx_runtime is CxxRuntime.BUNDLED:
            warn("a module cannot use a bundled libstdc++, so one that is needed is linked in")

    def build(self, source: Path | str) -> Built:
        if isinstance(source, str):
            source = self._sdist(source)
        try:
            return self._built(source, self.plan)
        except OutgrownLibraryError as error:
            if self.plan.contract.process.cxx_runtime is CxxRuntime.STATIC:
                raise
            try:
                static = plugins.with_static_runtime(self.plan, self.context)
            except CrossarmError:
                raise error from None
            self.context.progress.note(f"{error.summary}, so it is built again with a static one")
            return self._built(source, static)

    def _sdist(self, requirement: str) -> Path:
        python, context, asked = self.python, self.context, Requirement(requirement)
        locked = {each.name: each for each in self.preferred if each.file_name and not asked.url}
        kept = locked.get(canonicalize_name(asked.name))
        if kept and asked.specifier.contains(kept.version, prereleases=True):
            requirement = f"{kept.name}=={kept.version}"
            if not kept.is_wheel:
                return resolution.fetch(kept, Requirements((requirement,)), python, context)
        (found,) = offline.remembering(
            ["sdist", requirement],
            python,
            context,
            lambda: (resolution.source_of(requirement, python, context),),
        )
        return resolution.fetch(found, Requirements((requirement,)), python, context)

    def _built(self, source: Path, plan: Plan) -> Built:
        plan, context = _elsewhere(plan, self.context), self.context
        with context.cache.locked(plan.manifest.folder, "the wheel's libraries", context.progress):
            setup = install.for_stage(plan, context)
        if plan.is_tailored:
            from orchestrator.build.inference import proof  # noqa: PLC0415 - slow to load

            proof.prove(plan, setup, context)
        made = wheels.build(source, plan, setup, self.python, self.options, context, self.choose)
        if trial.lacks_its_extension(made.path):
            context.progress.warning(
                f"{made.path.name} holds no compiled code, so its backend may have left out an "
                f"extension that it could not build\n  log: {made.log}\n"
                "  fix: name the library that it lacks in crossarm.yaml, under sysroot.packages"
            )
        return Built(source, made.path, setup)

    def report(self, built: Built, others: Sequence[Built]) -> Report:
        """The audit's findings and the import's. `others` may be among its dependencies."""
        context, manifest = self.context, self.plan.manifest
        board = interpreter.install(self.python, context, self.plan.toolchain.root)
        installed = self._with_dependencies(built, others, ())
        with tempfile.TemporaryDirectory(prefix="crossarm-wheel-") as scratch:
            observed = trial.import_findings(installed, Path(scratch), board, context)
        sysroot = built.setup.toolchain.board_root
        with context.progress.step(f"Auditing {built.wheel.name}"):
            observed += trial.own_paths(built.wheel, context.cache)
            return trial.audit(
                built.wheel,
                self.python,
                sysroot,
                manifest.audit,
                observed,
                portable=self.options.portable,
            )

    def test(self, built: Built, others: Sequence[Built], tests: Tests) -> None:
        board = interpreter.install(self.python, self.context, self.plan.toolchain.root)
        installed = self._with_dependencies(built, others, tests.requirements)
        with tempfile.TemporaryDirectory(prefix="crossarm-wheel-") as scratch:
            trial.test(tests.command, built.source, installed, Path(scratch), board, self.context)

    def _with_dependencies(
        self, built: Built, others: Sequence[Built], more: Sequence[str]
    ) -> list[Path]:
        """The wheel comes last."""
        python, context = self.python, self.context
        if not more and not _dependencies(built.wheel, python):
            return [built.wheel]
        local = _needed(built.wheel, [each.wheel for each in others], python)
        asked = Requirements((*(each.as_uri() for each in local), *more), (), Path.cwd())
        own = {_name(each): each for each in reversed(local)}
        question = [[archive.metadata(each).get_all("Requires-Dist") for each in local], more]
        plain = replace(self, options=Options(portable=self.options.portable))
        made: dict[str, Path] = {}
        while True:  # what a build depends on may show only in its wheel
            resolve = partial(resolution.resolve, asked, python, context, self.preferred, made)
            chosen = offline.remembering([question, sorted(made)], python, context, resolve)
            paths = {
                each: resolution.fetch(each, asked, python, context)
                for each in chosen
                if each.name not in own
            }
            unbuilt = [each for each in paths if not each.is_wheel and each.name not in made]
            made |= {each.name: plain.build(paths[each]).wheel for each in unbuilt}
            if all(each.has_known_dependencies for each in unbuilt):
                found = (path if each.is_wheel else made[each.name] for each, path in paths.items())
                return [*found, *own.values()]


def deliver(wheel: Path, folder: Path, *, force: bool) -> Path:
    outputs.check(path := folder / wheel.name, archive.recognise, force=force)
    if path.is_dir() and not path.is_symlink():
        raise InputError(f"{path} is a folder", "move it away")
    with atomic.replacing(path) as scratch:
        shutil.copyfile(wheel, scratch)
    return path


def _elsewhere(plan: Plan, context: Context) -> Plan:
    """With its build folder in the cache, as nothing is written among a wheel's sources."""
    ids = plan.contract.abi.id, plan.contract.isa.id, plan.contract.process.id
    name = f"libraries-{digest(plan.manifest.folder, plan.cell_id, ids)}"
    folder = context.cache.folder("wheel-builds", name)
    return replace(plan, manifest=structs.replace(plan.manifest, folder=folder))


def _name(wheel: Path) -> NormalizedName:
    return canonicalize_name(archive.metadata(wheel)["Name"])


def _dependencies(wheel: Path, python: Python) -> set[NormalizedName]:
    listed = map(Requirement, archive.metadata(wheel).get_all("Requires-Dist", ()))
    return {canonicalize_name(e.name) for e in listed if holds(e.marker, python)}


def _needed(wheel: Path, others: Sequence[Path], python: Python) -> list[Path]:
    """The wheel, and those of the others that it depends on."""
    by_name = {_name(each): each for each in others}
    found = [wheel]
    for each in found:
        named = (by_name.get(name) for name in sorted(_dependencies(each, python)))
        found += [path for path in named if path and path not in found]
    return found
