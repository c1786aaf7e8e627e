"""Running one step of the user's build: logged, confined, and known to have finished."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from orchestrator.binary.elf.reader import is_binary, read_elf
from orchestrator.build.steps import beside, confinement
from orchestrator.build.steps.mirror import mirror
from orchestrator.build.workspace import Workspace
from orchestrator.host import atomic, logged, process
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress, Step
from orchestrator.host.write_guard import Rules


def arguments(variables: Mapping[str, str]) -> list[str]:
    return [
        name if name.startswith("--") and not value else f"{name}={value}"
        for name, value in variables.items()
    ]


def copy_sources(workspace: Workspace, *, by_times: bool = False) -> bool:
    """Into the build tree. Returns whether that is new."""
    if is_new := not mirror(
        workspace.source, workspace.folder, workspace.setup.cache, by_times=by_times
    ):
        beside.clear(workspace.plan.folder)
    return is_new


def run_step(
    workspace: Workspace,
    title: str,
    argv: process.Argv,
    progress: Progress,
    cwd: Path | None = None,
) -> None:
    plan = workspace.plan
    what = f"{title} {plan.manifest.name} for {plan.title}"
    # Ninja, SCons and Bazel know which outputs were finished; make and a configure step do not.
    resumes = title == "compiling" and not workspace.system.uses_make
    with (
        progress.step(what[0].upper() + what[1:]) as step,
        atomic.unfinished(workspace.unfinished_mark, survives_interrupt=resumes),
    ):
        rules = confinement.for_building(workspace)
        run_confined(workspace, what, argv, rules, cwd or workspace.folder, plan.log(title), step)


def run_confined(
    workspace: Workspace,
    what: str,
    argv: process.Argv,
    rules: Rules,
    cwd: Path,
    log: Path,
    step: Step,
) -> None:
    env = {**workspace.env, "PWD": str(cwd)}  # makefiles take it for their own folder
    with confinement.guarding(rules, what) as guard, beside.noting(workspace.plan.folder):
        try:
            command = workspace.command(argv)
            logged.run(what, command, under=guard, env=env, cwd=cwd, log=log, step=step)
        except WorkError as error:
            if workspace.copy:
                raise type(error)(
                    workspace.copy.with_originals(error.message), error.hint
                ) from None
            raise


def carried_library_folders(files: Iterable[Path], workspace: Workspace) -> tuple[Path, ...]:
    """The folders of those files that are shared libraries for the target."""
    libraries = (path for path in files if ".so" in path.suffixes and is_binary(path))
    arch = workspace.plan.target.arch
    return tuple(dict.fromkeys(path.parent for path in libraries if read_elf(path).arch is arch))
