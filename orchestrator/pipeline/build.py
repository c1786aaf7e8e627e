"""One target's build, from its plan to an audited stage."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.audit.engine import audit_paths
from orchestrator.audit.findings import Report
from orchestrator.contract.flags import keeps_debug_information
from orchestrator.host import cache, environment
from orchestrator.host.digest import digest
from orchestrator.host.progress import Progress
from orchestrator.host.tree import BUILD_FOLDER_MARK
from orchestrator.pipeline import (
    autotools_build,
    bazel_build,
    build_systems,
    cmake_build,
    editor,
    make_build,
    meson_build,
    models,
    prepare,
    scons_build,
)
from orchestrator.pipeline.build_systems import Workspace
from orchestrator.pipeline.data import data_files
from orchestrator.pipeline.plan import Plan
from orchestrator.pipeline.products import under_contract
from orchestrator.pipeline.stage import Stager
from orchestrator.toolchain import files, programs, render
from orchestrator.toolchain.wrappers import Setup

_BUILDERS = {
    "cmake": cmake_build.build,
    "scons": scons_build.build,
    "meson": meson_build.build,
    "bazel": bazel_build.build,
    "autotools": autotools_build.build,
    "make": make_build.build,
}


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


def check(plan: Plan, progress: Progress | None = None) -> None:
    """What can be refused before a toolchain is installed."""
    render.check_path(plan.folder)
    build_systems.find_build_system(plan.manifest)
    data_files(plan.manifest)
    models.check(plan, progress or Progress())


def build(plan: Plan, progress: Progress) -> Outcome:
    """For a plan that has passed `check`."""
    setup = prepare.toolchain_setup(plan, progress)
    with cache.locked(plan.folder, f"the build of {plan.target.name}", progress):
        plan.folder.mkdir(exist_ok=True)
        (plan.folder / BUILD_FOLDER_MARK).touch()
        setup = prepare.with_dependencies(plan, setup, plan.folder / "packages", progress)
        # With debug information, the audit can compare the layouts that two sides have of a type.
        setup = replace(setup, for_stage=True, with_debug_information=True)
        workspace = _workspace(plan, setup, progress)
        try:
            built = _BUILDERS[workspace.system](workspace, progress)
        finally:
            editor.write_compile_commands(workspace)
        built = under_contract(built, plan.contract, progress)
        candidate = plan.folder / "refused"
        with progress.step(f"Staging and auditing for {plan.target.name}"):
            stager = Stager(candidate, setup, programs.patchelf(progress))
            stager.assemble(built, data_files(plan.manifest))
            report = audit_paths(
                [candidate],
                plan.target,
                sysroot=setup.toolchain.board_root,
                models=models.scope(plan),
                waivers=plan.manifest.waivers,
            )
        shutil.rmtree(plan.stage, ignore_errors=True)
        if report.failed(plan.manifest.strict_audit):
            return Outcome(workspace, setup, report, candidate)
        if not keeps_debug_information(plan.manifest.build.type):
            stager.strip(built)
        return Outcome(workspace, setup, report, candidate.rename(plan.stage))


def _workspace(plan: Plan, setup: Setup, progress: Progress) -> Workspace:
    system, source = build_systems.find_build_system(plan.manifest)
    folder = plan.folder / "toolchain"
    path_first = render.path_folders(setup, folder)
    if system in ("autotools", "make"):
        path_first.append(programs.make(progress).parent)
    env = environment.for_builds(path_first) | render.build_variables(setup, folder)
    env["CMAKE_POLICY_VERSION_MINIMUM"] = "3.5"  # or CMake 4 refuses older projects
    workspace = Workspace(plan, setup, system, source, env)
    rendered = prepare.project_files(setup, folder, progress)
    has_libraries = setup.dependencies.packages or setup.toolchain.board_root
    if has_libraries and not environment.find_program("pkg-config"):
        rendered["bin/pkg-config"] = files.Link(programs.pkg_config(progress))
    # Build systems do not notice that a compiler changed behind its name, so they start afresh.
    inputs = digest(rendered, source, plan.manifest.build.variables, environment.tool_folders())
    record = plan.folder / f"{system}-inputs"
    if not (workspace.folder.exists() and record.exists() and record.read_text() == inputs):
        cache.empty(workspace.folder)
    files.write(rendered, folder)
    record.write_text(inputs)
    return workspace
