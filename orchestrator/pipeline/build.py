"""One target's build, from its plan to an audited stage."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from orchestrator.audit.engine import Report, audit_paths
from orchestrator.host import cache, environment
from orchestrator.host.digest import digest
from orchestrator.host.progress import Progress
from orchestrator.pipeline import build_systems, editor, prepare, stage
from orchestrator.pipeline.build_systems import Workspace
from orchestrator.pipeline.plan import Plan
from orchestrator.toolchain import files, programs, render
from orchestrator.toolchain.wrappers import Setup


@dataclass(frozen=True)
class Outcome:
    workspace: Workspace
    setup: Setup
    report: Report
    folder: Path
    """The stage; or, when the audit refused it, a folder that nothing ships from."""

    @property
    def plan(self) -> Plan:
        return self.workspace.plan

    @property
    def passed(self) -> bool:
        return self.folder == self.plan.stage


def check(plan: Plan) -> None:
    """What can be refused before a toolchain is installed."""
    render.check_path(plan.folder)
    build_systems.find_build_system(plan.manifest)
    stage.data_files(plan.manifest)


def build(plan: Plan, progress: Progress) -> Outcome:
    check(plan)
    setup = prepare.toolchain_setup(plan, progress)
    with cache.locked(plan.folder, f"the build of {plan.target.name}", progress):
        setup = prepare.with_dependencies(plan, setup, plan.folder / "packages", progress)
        workspace = _workspace(plan, setup, progress)
        try:
            built = build_systems.run_build(workspace, progress)
        finally:
            _serve_editors(workspace, setup)
        candidate = plan.folder / "refused"
        with progress.step(f"Staging and auditing for {plan.target.name}"):
            data = stage.data_files(plan.manifest)
            stage.assemble(candidate, built, data, setup, programs.patchelf(progress))
            report = audit_paths([candidate], plan.target, waivers=plan.manifest.waivers)
        shutil.rmtree(plan.stage, ignore_errors=True)
        if report.failed(plan.manifest.strict_audit):
            return Outcome(workspace, setup, report, candidate)
        return Outcome(workspace, setup, report, candidate.rename(plan.stage))


def _workspace(plan: Plan, setup: Setup, progress: Progress) -> Workspace:
    system, source = build_systems.find_build_system(plan.manifest)
    folder = plan.folder / "toolchain"
    env = environment.for_builds([folder / "bin"]) | render.build_variables(setup, folder)
    env["CMAKE_POLICY_VERSION_MINIMUM"] = "3.5"  # or CMake 4 refuses older projects
    workspace = Workspace(plan, system, source, env)
    rendered = prepare.project_files(setup, folder, progress)
    # Build systems do not notice that a compiler changed behind its name, so they start afresh.
    inputs = digest(rendered, source, plan.manifest.build.variables, environment.tool_folders())
    record = workspace.folder / ".crossarm-inputs"
    if not record.exists() or record.read_text() != inputs:
        cache.empty(workspace.folder)
    files.write(rendered, folder)
    record.write_text(inputs)
    return workspace


def _serve_editors(workspace: Workspace, setup: Setup) -> None:
    """Editors look in build/, which follows the target that was built last."""
    folder = workspace.plan.folder
    destinations = [place / "compile_commands.json" for place in (folder, folder.parent)]
    editor.write_compile_commands(workspace.commands, setup, destinations)
