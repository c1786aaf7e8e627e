"""The main job, for one cell: resolve, install, build, stage and audit.

matrix.py takes many cells through it. unchanged.py answers for a build that has nothing to do.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.audit.findings import Report
from orchestrator.build import (
    adjustments,
    build_folder,
    install,
    models,
    presets,
    project,
    systems,
    vcpkg,
)
from orchestrator.build.adjustments import Adjustments
from orchestrator.build.plan import Plan, check_runtime_copies, make_plan
from orchestrator.build.stage import candidate
from orchestrator.build.stage.data import data_files
from orchestrator.build.workspace import Built, Workspace
from orchestrator.config.cells import Cell
from orchestrator.config.context import Context
from orchestrator.host import atomic, sharing
from orchestrator.host.errors import WorkError
from orchestrator.toolchain import render
from orchestrator.toolchain.providers import Request
from orchestrator.toolchain.wrappers import Setup

if TYPE_CHECKING:
    from orchestrator.build.application import Application

_SECONDS_OF_NO_WORK = 0.1


@dataclass(frozen=True)
class Outcome:
    workspace: Workspace
    built: Built
    report: Report
    folder: Path
    """The stage; or, when the audit refused it, a folder that nothing ships from."""
    application: "Application | None" = None

    @property
    def plan(self) -> Plan:
        return self.workspace.plan

    @property
    def setup(self) -> Setup:
        return self.workspace.setup

    @property
    def passed(self) -> bool:
        return self.folder == self.plan.stage


def resolve(cell: Cell, request: Request, context: Context) -> Plan:
    """The contract and the libraries, and every refusal that needs no toolchain."""
    plan = make_plan(cell.manifest, cell.target, context, request)
    render.check_path(plan.folder)
    sharing.check(context.settings)
    system, source = systems.find_build_system(plan.manifest)
    if system.has_presets:
        presets.report_unused(plan.manifest, source, context.progress)
    if not system.links_by_path:
        check_runtime_copies(plan, links_by_name=True)
    systems.report_unused(plan.manifest, context.progress)
    vcpkg.report_unused(plan, source, context.progress)
    data_files(plan.manifest, context.progress)
    models.check(plan, context.progress)
    return plan


def build(plan: Plan, context: Context, *, afresh: bool = False) -> Outcome:
    """`afresh` uses nothing that the cell's last build left."""
    with build_folder.held(plan, context):
        workspace, built = _install_and_build(plan, context, afresh=afresh)
        _prove_tailoring(workspace, context)
        application = _application(workspace, context)
        from orchestrator.build.stage.audit import audit  # noqa: PLC0415 - see _loading_the_audit

        with context.progress.step(f"Staging and auditing for {plan.title}"):
            staged = candidate.assemble(workspace, built, application, context)
            if staged.last_report is not None:
                return Outcome(workspace, built, staged.last_report, plan.stage, application)
            verdict = staged.last_verdict or audit(staged, context)
            folder = staged.publish(verdict, context)
            return Outcome(workspace, built, verdict.report, folder, application)


def install_dependencies(plan: Plan, context: Context) -> None:
    """Only the part of `build` that takes the package cache's lock."""
    with build_folder.held(plan, context):
        install.for_stage(plan, context)


def _install_and_build(asked: Plan, context: Context, *, afresh: bool) -> tuple[Workspace, Built]:
    """Once, unless the build shows that the project needs an adjustment."""
    needs = Adjustments() if afresh else adjustments.recall(asked)
    while True:
        plan = adjustments.apply(needs, asked, context)
        setup = install.for_stage(plan, context)
        with _loading_the_audit():
            result = project.build(plan, setup, needs, context, afresh=afresh)
        if not isinstance(result, Adjustments):
            return result
        needs = result


def _prove_tailoring(workspace: Workspace, context: Context) -> None:
    """As after a refusal by the audit, no earlier stage is left to be taken for this one."""
    if not (plan := workspace.plan).is_tailored:
        return
    from orchestrator.build.inference import proof  # noqa: PLC0415 - slow to load

    try:
        proof.prove(plan, workspace.setup, context)
    except WorkError:
        with build_folder.restaging(plan, context):
            atomic.discard(plan.stage)
        raise


def _application(workspace: Workspace, context: Context) -> "Application | None":
    if workspace.plan.python is None:
        return None
    from orchestrator.build import application  # noqa: PLC0415 - other projects are spared it

    return application.install(workspace.plan, context)


@contextmanager
def _loading_the_audit() -> Iterator[None]:
    """Its rules are slow to import, which is free while a compiler keeps this process waiting."""

    def load() -> None:
        import_module("orchestrator.build.stage.audit")
        import_module("orchestrator.audit.rule").all_rules()

    (timer := threading.Timer(_SECONDS_OF_NO_WORK, load)).start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
