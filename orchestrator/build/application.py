"""A project's Python packages: chosen, fetched or built, and installed for the stage."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator.build.plan import Plan
from orchestrator.build.stage.data import main_script
from orchestrator.config.context import Context
from orchestrator.contract.python import Python
from orchestrator.python import interpreter, resolution, site
from orchestrator.python.application import layout, request
from orchestrator.python.application.layout import Package
from orchestrator.python.interpreter import Interpreter
from orchestrator.toolchain.wrappers import Setup


@dataclass(frozen=True)
class Application:
    python: Python
    packages: tuple[Package, ...]
    scripts: Mapping[Path, str]
    """By their places in the stage."""
    main: Path | None
    """The place of `python.main`."""

    @property
    def files(self) -> dict[Path, Path]:
        return layout.files_of(self.packages)


def install(plan: Plan, setup: Setup, context: Context) -> Application:
    manifest, python = plan.manifest, plan.python
    assert manifest.python
    assert python
    asked, packages = request.of_stage(manifest.python, manifest.folder), []
    for each in resolution.resolve(asked, python, context):
        wheel = resolution.fetch(each, asked, python, context)
        packages.append(Package(each, wheel, site.installed(wheel, python, context)))
    main = main_script(manifest)
    return Application(python, tuple(packages), layout.scripts(python, manifest.name, main), main)


def for_tests(plan: Plan, setup: Setup, application: Application, context: Context) -> list[Path]:
    """A prefix for each package that the tests need, and that the stage lacks."""
    manifest, python = plan.manifest, application.python
    assert manifest.python
    asked = request.of_tests(manifest.python, manifest.folder)
    staged = {each.distribution.name for each in application.packages}
    return [
        site.installed(resolution.fetch(each, asked, python, context), python, context)
        for each in resolution.resolve(asked, python, context)
        if each.name not in staged
    ]


def board_python(plan: Plan, context: Context) -> Interpreter:
    assert plan.python
    return interpreter.install(plan.python, context, plan.toolchain.root)
