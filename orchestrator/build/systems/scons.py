"""Building the user's SCons project."""

import json
from dataclasses import replace
from pathlib import Path

from orchestrator.binary.elf.reader import is_binary, read_elf
from orchestrator.binary.elf.records import Kind
from orchestrator.build.steps.runner import add_installed, arguments, copy_sources, run_step
from orchestrator.build.workspace import Built, Workspace
from orchestrator.config.context import Context
from orchestrator.host import environment
from orchestrator.host.tree import leaves_under
from orchestrator.toolchain import render

_INSTALL_FOLDERS = ("bin", "lib", "libexec", "share", "etc", "include")
_CONFIGURE_FOLDER = ".sconf_temp"


def build(workspace: Workspace, context: Context) -> Built:
    """SCons builds beside the sources, so each target gets a copy of them."""
    folder, plan = workspace.folder, workspace.plan
    copy_sources(workspace)
    record = plan.folder / "scons-record.json"
    env = {**workspace.env, "CROSSARM_SCONS_RECORD": str(record)}
    argv: list[str | Path] = [environment.own_program("scons"), f"-j{context.settings.jobs()}"]
    argv += [f"--site-dir={workspace.toolchain / render.SCONS_SITE}"]
    argv += ["--cache-disable"]  # a CacheDir knows only the inputs that are declared
    argv += arguments(plan.manifest.build.variables)
    run_step(replace(workspace, env=env), "compiling", argv, context.progress)
    report = json.loads(record.read_text(encoding="utf-8"))
    installed: dict[Path, Path] = {}
    for source, target in (map(Path, pair) for pair in report["installed"]):
        place = _install_place(source, target, folder)
        for file in filter(Path.exists, leaves_under(source) or [source]):
            add_installed(installed, place / file.relative_to(source), file)
    built = [Path(path) for path in sorted(report["built"])]
    binaries = [path for path in built if _CONFIGURE_FOLDER not in path.parts]
    folders = tuple(map(Path, dict.fromkeys(report["library_folders"])))
    return Built(installed, tuple(filter(is_binary, binaries)), folders)


def _install_place(source: Path, target: Path, folder: Path) -> Path:
    """SCons has no prefix, so it is taken to end where a usual folder name begins."""
    if target.is_relative_to(folder):
        target = target.relative_to(folder)
    for index in reversed(range(len(target.parts) - 1)):
        if target.parts[index] in _INSTALL_FOLDERS:
            return Path(*target.parts[index:])
    if not is_binary(source):
        return Path("share", target.name)
    return Path("bin" if read_elf(source).kind is Kind.EXECUTABLE else "lib", target.name)
