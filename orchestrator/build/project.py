"""Building the user's project: its build tree, its build system's run, and what that made."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from orchestrator.build import compile_commands, plugins, presets, products, team, toolchain_files
from orchestrator.build.adjustments import Adjustments
from orchestrator.build.plan import Plan
from orchestrator.build.steps import beside, confinement, ninja, private_copy
from orchestrator.build.steps.confinement import StrayWriteError
from orchestrator.build.steps.private_copy import PrivateCopy
from orchestrator.build.systems import find_build_system
from orchestrator.build.workspace import PREFIX, Built, Workspace
from orchestrator.config.context import Context
from orchestrator.host import atomic, changes, environment
from orchestrator.host.cache import empty_folder
from orchestrator.host.changes import Memo
from orchestrator.host.digest import digest
from orchestrator.toolchain import files, render
from orchestrator.toolchain.wrappers import Setup

_COPY, _PRIVATE_PREFIX = "source", "prefix"
_PRODUCTS = ".crossarm-products.json"
_LINKED_LATER = (".o", ".os", ".a")


def build(
    plan: Plan, setup: Setup, needs: Adjustments, context: Context, *, afresh: bool
) -> tuple[Workspace, Built] | Adjustments:
    """What it made; or else the adjustments with which it must be built again."""
    progress = context.progress
    try:
        with team.compiling(plan, setup, "project", context) as sharing:
            workspace = _workspace(plan, setup, needs, sharing, afresh=afresh)
            alone = replace(
                sharing, settings=replace(sharing.settings, job_share=1, worker_slots=0)
            )
            built = _run_build_system(workspace, sharing if plan.manifest.build.parallel else alone)
    except StrayWriteError as error:
        wider = needs.with_writes(error.paths)
        if layout(plan, wider) == layout(plan, needs):
            raise
        progress.note(f"the build would write {error.paths[0]}; it starts again, on a copy")
        return wider
    if needs.is_runtime_recalled and not plugins.may_need_static_runtime(built):
        return replace(needs, has_static_runtime=False, is_runtime_recalled=False)
    built = products.under_contract(built, workspace.setup, progress)
    if plugins.need_static_runtime(workspace, built, context):
        progress.note("a plugin's host will have the board's libstdc++, so a newer is linked in")
        return replace(needs, has_static_runtime=True)
    return workspace, built


def layout(plan: Plan, needs: Adjustments) -> tuple[PrivateCopy | None, Path]:
    """The copy to build from, and the prefix. Unwatched writes are taken for the worst."""
    system, source = find_build_system(plan.manifest)
    is_blind, copy = not confinement.is_possible(), None
    if system.builds_on_copy or (system.uses_ninja and (needs.written or is_blind)):
        places = plan.manifest.folder.resolve(), source, plan.folder.resolve() / _COPY
        copy = private_copy.holding(map(Path, needs.written), *places)
    is_private = system.takes_prefix and (needs.has_private_prefix or is_blind)
    return copy, plan.folder / _PRIVATE_PREFIX if is_private else PREFIX


def _workspace(
    plan: Plan, setup: Setup, needs: Adjustments, context: Context, *, afresh: bool
) -> Workspace:
    system, source = find_build_system(plan.manifest)
    copy, prefix = layout(plan, needs)
    if copy:
        setup = replace(setup, project_copy=copy.place_of(plan.manifest.folder.resolve()))
    setup = toolchain_files.for_nested_builds(setup, plan.toolchain_folder, context)
    env = toolchain_files.build_environment(
        setup,
        plan.toolchain_folder,
        context,
        uses_make=system.uses_make,
        uses_ninja=system.uses_ninja,
    )
    wanted = plan.manifest.build
    variables = presets.cache_variables(
        plan.manifest, source, copy.place_of(source) if copy else None
    )
    for_cmake = variables if system.has_presets else None
    rendered = toolchain_files.rendered(setup, plan.toolchain_folder, context, for_cmake)
    rendered |= toolchain_files.missing_tools(setup, context)
    # Build systems do not notice that a compiler changed behind its name, so they start afresh.
    settings = variables, wanted.targets, copy.copied if copy else (), prefix
    configuration = digest(rendered, source, environment.tool_folders(), settings)
    workspace = Workspace(plan, setup, system, source, env, variables, copy, prefix, configuration)
    memo = Memo(plan.folder / f"{system.name}-inputs", configuration)
    is_whole = workspace.folder.exists() and not workspace.unfinished_mark.exists()
    if afresh or not (is_whole and memo.recall()):
        memo.forget()
        _clear(workspace, afresh=afresh)
    if copy:
        with atomic.unfinished(workspace.unfinished_mark):
            if not copy.update(context.cache, system.not_sources(source)):
                empty_folder(workspace.folder)
    files.write(rendered, plan.toolchain_folder)
    memo.keep(True)
    return workspace


def _clear(workspace: Workspace, *, afresh: bool) -> None:
    cell = workspace.plan.folder
    empty_folder(workspace.folder)
    beside.clear(cell)
    for left in (_COPY, _PRIVATE_PREFIX, "install", render.NATIVE_TREES, workspace.unfinished_mark):
        atomic.remove(cell / left)
    # Bazel knows the toolchain as an input, but not what a rule reads undeclared.
    if afresh and workspace.system.state_folder:
        atomic.discard(workspace.system.state_folder(workspace))


def _run_build_system(workspace: Workspace, context: Context) -> Built:
    """Build tools take an output that was overwritten for up to date, so it is removed first."""
    folder, memo = workspace.folder, Memo(workspace.folder / _PRODUCTS)
    _, before = memo.last()
    if altered := set(filter(Path.is_file, map(Path, changes.changed(before)))):
        if (folder / ninja.RULES).exists():
            ninja.remove_outputs(folder, {str(path.relative_to(folder)) for path in altered})
        else:
            empty_folder(folder)  # a file that a step downloaded might not be fetched again
    binaries = tuple(map(Path, before))
    try:
        built = workspace.system.build(workspace, context)
        binaries = built.binaries
    finally:
        with suppress(OSError):
            objects = (Path(path) for path in changes.tree(folder) if path.endswith(_LINKED_LATER))
            inside = (path for path in (*binaries, *objects) if path.is_relative_to(folder))
            memo.keep(None, changes.snapshot(inside))
        compile_commands.write_compile_commands(workspace)
    return built
