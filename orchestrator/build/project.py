"""Setting up a cell's folder for its builder."""

from dataclasses import replace
from pathlib import Path

from orchestrator.build import install
from orchestrator.build.adjustments import Adjustments
from orchestrator.build.plan import Plan
from orchestrator.build.steps import beside, confinement, private_copy
from orchestrator.build.steps.private_copy import PrivateCopy
from orchestrator.build.systems import detect
from orchestrator.build.workspace import PREFIX, Workspace
from orchestrator.config.context import Context
from orchestrator.host import atomic, environment
from orchestrator.host.cache import empty_folder
from orchestrator.host.digest import digest
from orchestrator.toolchain import compile_keys, files, programs, render
from orchestrator.toolchain.wrappers import Setup

_ON_NINJA = ("cmake", "meson")
_COPY = "source"


def layout(plan: Plan, needs: Adjustments) -> tuple[PrivateCopy | None, Path]:
    """The copy to build from, and the prefix. Unwatched writes are taken for the worst."""
    system, source = detect.find_build_system(plan.manifest)
    is_blind, copy = not confinement.is_possible(), None
    if system in _ON_NINJA and (needs.written or is_blind):
        places = plan.manifest.folder.resolve(), source, plan.folder.resolve() / _COPY
        copy = private_copy.holding(map(Path, needs.written), *places)
    is_private = system == "cmake" and (needs.has_private_prefix or is_blind)
    return copy, plan.folder / "install" if is_private else PREFIX


def made(
    plan: Plan, setup: Setup, needs: Adjustments, context: Context, *, afresh: bool
) -> Workspace:
    system, source = detect.find_build_system(plan.manifest)
    copy, prefix = layout(plan, needs)
    if copy:
        setup = replace(setup, project_copy=copy.place_of(plan.manifest.folder.resolve()))
    env = _environment(plan, setup, system, context)
    rendered = install.project_files(setup, plan.toolchain_folder, context)
    has_libraries = setup.dependencies.packages or setup.toolchain.board_root
    if has_libraries and not environment.find_program("pkg-config"):
        rendered["bin/pkg-config"] = files.Link(programs.pkg_config(context))
    # Build systems do not notice that a compiler changed behind its name, so they start afresh.
    variables, copied = plan.manifest.build.variables, copy.copied if copy else ()
    inputs = digest(rendered, source, variables, environment.tool_folders(), copied, prefix)
    workspace = Workspace(plan, setup, system, source, env, copy, prefix, inputs)
    record = plan.folder / f"{system}-inputs"
    is_whole = workspace.folder.exists() and not workspace.unfinished_mark.exists()
    is_current = is_whole and record.exists() and record.read_bytes() == inputs.encode()
    if afresh or not is_current:
        record.unlink(missing_ok=True)
        _clear(workspace, afresh=afresh)
    if copy:
        with atomic.unfinished(workspace.unfinished_mark):
            if not copy.update(context.cache):
                empty_folder(workspace.folder)
    files.write(rendered, plan.toolchain_folder)
    if not record.exists():
        atomic.write(record, inputs)
    return workspace


def _clear(workspace: Workspace, *, afresh: bool) -> None:
    cell = workspace.plan.folder
    empty_folder(workspace.folder)
    beside.clear(cell)
    for left in (cell / _COPY, cell / "install", workspace.unfinished_mark):
        atomic.remove(left)
    if afresh:  # Bazel knows the toolchain as an input, but not what a rule reads undeclared
        atomic.discard(workspace.setup.cache.folder("bazel", digest(cell)))


def _environment(plan: Plan, setup: Setup, system: str, context: Context) -> dict[str, str]:
    path_first = render.path_folders(setup, plan.toolchain_folder)
    if system in ("autotools", "make"):
        path_first.append(programs.make(context).parent)
    env = compile_keys.without_outer_caches(
        environment.for_builds(path_first, context.settings.variables)
    )
    env |= render.build_variables(setup, plan.toolchain_folder)
    env["CMAKE_POLICY_VERSION_MINIMUM"] = "3.5"  # or CMake 4 refuses older projects
    if system in _ON_NINJA:  # they pass -MD, which spares ccache a preprocessor's run of its own
        env.setdefault("CCACHE_DEPEND", "1")
    return env
