"""One target's build, from its plan to an audited stage."""

import glob
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from orchestrator.audit.findings import Report
from orchestrator.build import (
    adjustments,
    build_folder,
    compile_commands,
    install,
    models,
    plugins,
    products,
    project,
    team,
)
from orchestrator.build.adjustments import Adjustments
from orchestrator.build.plan import Plan
from orchestrator.build.stage.data import data_files
from orchestrator.build.steps import beside
from orchestrator.build.steps.confinement import StrayWriteError
from orchestrator.build.systems import autotools, bazel, cmake, detect, make, meson, scons
from orchestrator.build.unchanged import Evidence
from orchestrator.build.workspace import Built, Workspace
from orchestrator.config.context import Context
from orchestrator.host import atomic, changes, sharing
from orchestrator.host.settings import Settings
from orchestrator.packages import further_inputs
from orchestrator.toolchain import render
from orchestrator.toolchain.wrappers import Setup

_SECONDS_OF_NO_WORK = 0.1
_BUILDERS = {
    "cmake": cmake.build,
    "scons": scons.build,
    "meson": meson.build,
    "bazel": bazel.build,
    "autotools": autotools.build,
    "make": make.build,
}


@dataclass(frozen=True)
class Outcome:
    workspace: Workspace
    setup: Setup
    report: Report
    folder: Path
    """The stage; or, when the audit refused it, a folder that nothing ships from."""
    evidence: Evidence | None = None

    @property
    def plan(self) -> Plan:
        return self.workspace.plan

    @property
    def passed(self) -> bool:
        return self.folder == self.plan.stage


def check(plan: Plan, context: Context) -> None:
    """What can be refused before a toolchain is installed."""
    render.check_path(plan.folder)
    sharing.check(context.settings)
    detect.find_build_system(plan.manifest)
    data_files(plan.manifest, context.progress)
    models.check(plan, context.progress)


def dependencies(plan: Plan, context: Context) -> None:
    """Do the part of `build` that takes the package cache's lock."""
    with _locked(plan, context):
        _prepared(plan, context)


def build(plan: Plan, context: Context, *, afresh: bool = False) -> Outcome:
    """For a plan that has passed `check`. `afresh` uses nothing that the cell's last build left."""
    _note_unopened_inputs(plan)
    with _locked(plan, context):
        workspace, built = _adjusted(plan, context, afresh=afresh)
        from orchestrator.build.stage import candidate  # noqa: PLC0415

        with context.progress.step(f"Staging and auditing for {plan.title}"):
            report, folder = candidate.staged(workspace, built, context)
        return Outcome(
            workspace,
            workspace.setup,
            report,
            folder,
            _evidence(workspace, built, context.settings),
        )


@contextmanager
def _locked(plan: Plan, context: Context) -> Iterator[None]:
    with context.cache.locked(plan.folder, f"the build of {plan.title}", context.progress):
        build_folder.claim(plan.folder)
        atomic.sweep(plan.folder)
        if aside := beside.recover(plan.folder):
            context.progress.note(
                f"the last build was killed; files that it may have made are in {aside}"
            )
        yield


def _prepared(plan: Plan, context: Context) -> Setup:
    setup = install.toolchain_setup(plan, context)
    setup = install.with_dependencies(plan, setup, plan.folder / "packages", context)
    # With debug information, the audit can compare the layouts that two sides have of a type.
    return replace(setup, for_stage=True, with_debug_information=True)


def _adjusted(asked: Plan, context: Context, *, afresh: bool) -> tuple[Workspace, Built]:
    """Builds until the project needs no further adjustment."""
    needs = Adjustments() if afresh else adjustments.read(asked)
    is_runtime_remembered = needs.has_static_runtime
    while True:
        adjustments.write(asked, needs)
        plan = plugins.with_static_runtime(asked, context) if needs.has_static_runtime else asked
        setup = _prepared(plan, context)
        try:
            with team.compiling(plan, setup, "project", context) as shared:
                workspace = project.made(plan, setup, needs, shared, afresh=afresh)
                built = _compiled(workspace, shared)
        except StrayWriteError as error:
            wider = needs.with_writes(error.paths)
            if project.layout(plan, wider) == project.layout(plan, needs):
                raise
            context.progress.note(
                f"the build would write {error.paths[0]}; it starts again, on a copy"
            )
            needs = wider
            continue
        if is_runtime_remembered and not plugins.may_need_static_runtime(built):
            needs, is_runtime_remembered = replace(needs, has_static_runtime=False), False
            continue
        built = products.under_contract(built, plan.contract, context.progress)
        if not plugins.need_static_runtime(workspace, built, context):
            return workspace, built
        context.progress.note(
            "a plugin's host will have the board's libstdc++, so a newer is linked in"
        )
        needs = replace(needs, has_static_runtime=True)


def _compiled(workspace: Workspace, context: Context) -> Built:
    """While a compiler keeps this process waiting, it loads what comes next."""
    (loading := threading.Timer(_SECONDS_OF_NO_WORK, _load_audit)).start()
    try:
        return products.kept_sound(workspace, _BUILDERS[workspace.system], context)
    finally:
        loading.cancel()
        loading.join()
        compile_commands.write_compile_commands(workspace)


def _load_audit() -> None:
    import_module("orchestrator.build.stage.candidate")
    import_module("orchestrator.audit.rule").all_rules()


def _note_unopened_inputs(plan: Plan) -> None:
    """Those that git lists, or that are only tested for."""
    for origin in filter(None, (each.origin for each in plan.requirements)):
        if isinstance(origin.location, Path):
            changes.note_tree(origin.location)
    for node in (*plan.manifest.data, *plan.manifest.models):
        pattern = Path(node.text().replace("\\", "/"))
        for parent in map(str, pattern.parents if glob.has_magic(str(pattern)) else ()):
            for name in glob.iglob(parent, root_dir=plan.manifest.folder, recursive=True):  # noqa: PTH207
                changes.note(plan.manifest.folder / name)


def _evidence(workspace: Workspace, built: Built, settings: Settings) -> Evidence | None:
    if built.evidence is None or not changes.is_started():
        return None
    # Only running a compiler that is not pinned shows it unchanged, and an upload may be due.
    if workspace.plan.toolchain.unpinned or (
        (at := sharing.conan_remote(settings)) and at.takes_uploads
    ):
        return None
    if any(further_inputs.reaches_outside(each.recipe) for each in workspace.plan.requirements):
        return None
    toolchain = workspace.setup.toolchain
    tools = changes.signatures([*toolchain.programs.values(), toolchain.sysroot])
    files = tools | changes.under(workspace.plan.folder) | built.evidence.files
    return replace(built.evidence, files=files)
