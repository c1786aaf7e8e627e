"""What the builders of all build systems share."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from orchestrator.binary.elf.reader import is_binary, read_elf
from orchestrator.build.stage.clashes import clash, is_same
from orchestrator.build.steps import beside, confinement
from orchestrator.build.steps.confinement import StrayWriteError
from orchestrator.build.steps.destdir import relocate, without_own_folders
from orchestrator.build.steps.mirror import mirror
from orchestrator.build.workspace import PREFIX, Workspace
from orchestrator.host import atomic, logged, process
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress, Step
from orchestrator.host.tree import files_under, leaves_under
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
    resumes = title == "compiling" and workspace.system not in ("make", "autotools")
    with (
        progress.step(what[0].upper() + what[1:]) as step,
        atomic.unfinished(workspace.unfinished_mark, survives_interrupt=resumes),
    ):
        rules = confinement.for_building(workspace)
        _run(workspace, what, argv, rules, cwd or workspace.folder, plan.log(title), step)


def install(
    workspace: Workspace,
    command: Callable[[Path], process.Argv],
    prefix: str | Path,
    progress: Progress,
) -> dict[Path, Path]:
    """Run the project's installation under a DESTDIR, which `command` is given. So even an
    absolute destination ends up in the build folder."""
    plan, kept = workspace.plan, workspace.plan.folder / "install"
    atomic.remove(kept)
    # Not in the build folder, whose path may hold spaces: few makefiles quote DESTDIR.
    with tempfile.TemporaryDirectory(
        dir=workspace.setup.cache.folder(), prefix=".install-"
    ) as scratch:
        (folder := Path(scratch, "root")).mkdir()
        (temporary := Path(scratch, "tmp")).mkdir()
        env = {**workspace.env, "DESTDIR": str(folder), "TMPDIR": str(temporary)}
        # It would index this machine's libraries.
        atomic.write(Path(scratch, "ldconfig"), "#!/bin/sh\n", executable=True)
        env["PATH"] = f"{scratch}:{env['PATH']}"
        within, what = replace(workspace, env=env), f"installing {plan.manifest.name}"
        rules = confinement.for_installing(workspace, folder, temporary)
        try:
            log = plan.log("installing")
            _run(within, what, command(folder), rules, workspace.folder, log, Step())
        except StrayWriteError as error:
            if error.__cause__ or any(p.is_relative_to(workspace.original) for p in error.paths):
                raise
            progress.warning(f"{error.message}; it went on without that")  # as for ldconfig
        shutil.move(folder, kept)
    for link in (path for path in files_under(kept) if path.is_symlink()):
        _make_portable(link, kept, prefix, workspace)
    installed: dict[Path, Path] = {}
    for path in leaves_under(kept):
        add_installed(installed, _under_prefix(path.relative_to(kept), prefix, workspace), path)
    is_private = Path(prefix) == PREFIX or Path(prefix).is_relative_to(plan.folder)
    tools = workspace.toolchain / "bin"
    without_own_folders(installed.values(), workspace.setup, tools, Path(prefix))
    relocate(installed, Path(prefix), is_private=is_private)
    return installed


def _make_portable(link: Path, root: Path, prefix: str | Path, workspace: Workspace) -> None:
    """A whole path leads to an installed file, to one of the build's, or else to the board's."""
    if not (target := link.readlink()).is_absolute():
        return
    builds = (workspace.plan.manifest.folder, workspace.plan.folder, workspace.setup.cache.folder())
    place = _under_prefix(target.relative_to("/"), prefix, workspace)
    if os.path.lexists(root / target.relative_to("/")) or os.path.lexists(root / place):
        link.unlink()
        link.symlink_to(
            os.path.relpath(place, _under_prefix(link.relative_to(root), prefix, workspace).parent)
        )
    elif target.is_file() and any(map(target.is_relative_to, (*builds, workspace.original))):
        link.unlink()
        shutil.copy(target, link)


def add_installed(installed: dict[Path, Path], place: Path, path: Path) -> None:
    if place != Path() and not is_same(installed.setdefault(place, path), path):
        raise clash(place, installed[place], path)


def _run(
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


def _under_prefix(installed: Path, prefix: str | Path, workspace: Workspace) -> Path:
    """Without the prefix, or the folder that a full destination or GNUInstallDirs put in front."""
    project = workspace.plan.manifest.folder.resolve()
    own = (workspace.folder, workspace.source, workspace.setup.project_copy or project)
    for head in (str(each).lstrip("/") for each in (prefix, *own, "usr/local", "usr")):
        if head and installed.is_relative_to(head):
            return installed.relative_to(head)
    return installed


def carried_library_folders(files: Iterable[Path], workspace: Workspace) -> tuple[Path, ...]:
    """The folders of those files that are shared libraries for the target."""
    libraries = (path for path in files if ".so" in path.suffixes and is_binary(path))
    arch = workspace.plan.target.arch
    return tuple(dict.fromkeys(path.parent for path in libraries if read_elf(path).arch is arch))
