"""A Python application's part of a build: what it adds to the stage, and to the audit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name

from orchestrator.audit.findings import Finding, Report
from orchestrator.audit.subject import Subject
from orchestrator.build.plan import Plan
from orchestrator.build.python_packages import packages_of, record_of
from orchestrator.build.stage.data import data_files, main_script
from orchestrator.config.context import Context
from orchestrator.contract.python import Python
from orchestrator.host.errors import WorkError
from orchestrator.python import imports, interpreter, metadata
from orchestrator.python.application import layout
from orchestrator.python.application.layout import Package
from orchestrator.python.catalog import holds
from orchestrator.python.interpreter import Interpreter
from orchestrator.python.wheel import trial
from orchestrator.toolchain.wrappers import Setup


@dataclass(frozen=True)
class Application:
    python: Python
    packages: tuple[Package, ...]
    scripts: Mapping[Path, str]
    """By their places in the stage."""
    main: Path | None
    """The place of `python.main`."""
    record: Path
    """Of the releases that no lock holds."""

    @cached_property
    def files(self) -> dict[Path, Path]:
        return layout.files_of(self.packages)

    @property
    def built(self) -> list[Package]:
        return [each for each in self.packages if not each.distribution.is_wheel]


def install(plan: Plan, context: Context) -> Application:
    manifest, offered = plan.manifest, packages_of(plan, context)
    packages = tuple(offered.installed(each, offered.of_stage) for each in offered.for_stage())
    _check_dependencies(packages, offered.python)
    main = main_script(manifest)
    _check_syntax(data_files(manifest), main, offered.python, context)
    scripts = layout.scripts(offered.python, manifest.name, main)
    return Application(offered.python, packages, scripts, main, record_of(manifest, plan.target))


def observed(
    subject: Subject, folder: Path, plan: Plan, app: Application, context: Context
) -> Iterator[Finding]:
    """What was built here is held to all that `crossarm wheel` asks of a wheel."""
    if names := [canonicalize_name(metadata.of_wheel(each.wheel).name) for each in app.built]:
        for name in names:
            owners = ((each, subject.inventory.owner_of(each)) for each in subject.modules)
            own = [module for module, owner in owners if owner and owner.key == name]
            yield from trial.unguarded_instructions(subject, own, portable=False)
        board = board_python(plan, context)
        yield from imports.import_findings(folder, names, board, context, every_extension=True)


def advised(report: Report, plan: Plan, setup: Setup, app: Application, context: Context) -> Report:
    """With a release that would pass in the fix of each package's failure."""
    from orchestrator.python import advice, auditing  # noqa: PLC0415 - slow to load

    terms = auditing.Terms(setup.toolchain.board_root, plan.toolchain.root, plan.manifest.waivers)
    built = {each.distribution.name: each.wheel for each in app.built}
    chosen = [each.distribution for each in app.packages]
    asked = packages_of(plan, context).of_stage.requirements
    return advice.advised(report, chosen, asked, app.python, context, built, terms)


def for_tests(plan: Plan, context: Context) -> list[Path]:
    """A prefix for each package that the tests need, and that the stage lacks."""
    offered = packages_of(plan, context)
    return [offered.installed(each, offered.of_tests).prefix for each in offered.for_tests()]


def board_python(plan: Plan, context: Context) -> Interpreter:
    assert plan.python
    return interpreter.install(plan.python, context, plan.toolchain.root)


def _check_dependencies(packages: tuple[Package, ...], python: Python) -> None:
    """What sources depend on was read without running them, and their build may say otherwise."""
    names = {each.distribution.name for each in packages}
    for package in (each for each in packages if not each.distribution.is_wheel):
        for needed in metadata.of_wheel(package.wheel).requires or ():
            if canonicalize_name(needed.name) not in names and holds(needed.marker, python):
                raise WorkError(
                    f"{package.wheel.name} needs {needed}, which its sources did not show",
                    f"add {needed.name} to python.requires",
                )


def _check_syntax(
    staged: Mapping[Path, Path], main: Path | None, python: Python, context: Context
) -> None:
    """Of the project's own modules. Nothing may ever import one that is not the main script."""
    modules = {file: place for place, file in staged.items() if place.suffix == ".py"}
    for file, (line, why) in interpreter.syntax_errors(modules, python.series, context).items():
        message = f"{modules[file]}:{line} is not valid in {python}: {why}"
        if modules[file] == main:
            raise WorkError(message, "mend it, or name a newer Python as python.version")
        context.progress.warning(message)
