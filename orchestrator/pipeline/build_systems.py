"""Running the user's own build, with CMake or SCons."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.binary.elf import is_elf, read_elf
from orchestrator.binary.elf_records import Kind
from orchestrator.host import cache, environment, logged, settings
from orchestrator.host.errors import InputError
from orchestrator.host.progress import Progress, Step
from orchestrator.pipeline.mirror import mirror
from orchestrator.pipeline.plan import Plan
from orchestrator.project.manifest import Manifest
from orchestrator.toolchain import render

_BUILD_FILES = {
    "cmake": ("CMakeLists.txt",),
    "scons": ("SConstruct", "Sconstruct", "sconstruct", "SConstruct.py"),
}
_INSTALL_FOLDERS = ("bin", "lib", "libexec", "share", "etc", "include")
_SCRATCH_FOLDERS = ("CMakeFiles", ".sconf_temp", "Testing")


@dataclass(frozen=True)
class Built:
    installed: Mapping[Path, Path]
    """What the project installs: each file, by its place under the prefix."""
    binaries: tuple[Path, ...]
    """Every program and shared library that the build made."""
    library_folders: tuple[Path, ...] = ()
    """Where the project told the linker to look, beyond what its binaries remember."""


@dataclass(frozen=True)
class Workspace:
    plan: Plan
    system: str
    source: Path
    env: Mapping[str, str]

    @property
    def toolchain(self) -> Path:
        return self.plan.folder / "toolchain"

    @property
    def folder(self) -> Path:
        return self.plan.folder / self.system

    @property
    def commands(self) -> Path:
        """The build system's own record of its compiler calls."""
        name = "compile_commands.json" if self.system == "cmake" else "crossarm_commands.json"
        return self.folder / name


def find_build_system(manifest: Manifest) -> tuple[str, Path]:
    """The build system, and the folder that holds its file."""
    source = manifest.path(manifest.build.source) if manifest.build.source else manifest.folder
    wanted = [manifest.build.system] if manifest.build.system else list(_BUILD_FILES)
    for system in wanted:
        if any((source / name).is_file() for name in _BUILD_FILES[system]):
            options = [name for name in manifest.build.variables if name.startswith("-")]
            if options and system == "cmake":
                raise InputError(f'"{options[0]}" cannot name a CMake variable', "drop the dashes")
            return system, source.resolve()
    names = " or ".join(_BUILD_FILES[system][0] for system in wanted)
    raise InputError(
        f"{source} has no {names}", "add one, or name its folder with build.source in crossarm.yaml"
    )


def run_build(workspace: Workspace, progress: Progress) -> Built:
    return (_cmake if workspace.system == "cmake" else _scons)(workspace, progress)


def _run(workspace: Workspace, title: str, argv: list[str | Path], progress: Progress) -> None:
    plan = workspace.plan
    what = f"{title} {plan.manifest.name} for {plan.target.name}"
    with progress.step(what[0].upper() + what[1:]) as step:
        logged.run(
            what, argv, env=workspace.env, cwd=workspace.folder, log=plan.log(title), step=step
        )


def _cmake(workspace: Workspace, progress: Progress) -> Built:
    cmake, folder = environment.own_program("cmake"), workspace.folder
    wanted = workspace.plan.manifest.build
    prefix = workspace.plan.folder / "install"
    variables = {
        "CMAKE_BUILD_TYPE": wanted.type,
        "CMAKE_TOOLCHAIN_FILE": workspace.toolchain / render.CMAKE_TOOLCHAIN,
        "CMAKE_MAKE_PROGRAM": environment.own_program("ninja"),
        "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
        "CMAKE_INSTALL_PREFIX": prefix,
        "CMAKE_INSTALL_LIBDIR": "lib",
        "CMAKE_CXX_SCAN_FOR_MODULES": "OFF",  # its flags defeat ccache and editors
        **wanted.variables,
    }
    if not (folder / "build.ninja").exists():
        (folder / ".cmake/api/v1/query").mkdir(parents=True, exist_ok=True)
        (folder / ".cmake/api/v1/query/codemodel-v2").touch()
        argv: list[str | Path] = [cmake, "-S", workspace.source, "-B", ".", "-G", "Ninja"]
        argv += [
            "--no-warn-unused-cli",
            *(f"-D{name}={value}" for name, value in variables.items()),
        ]
        _run(workspace, "configuring", argv, progress)
    _run(workspace, "compiling", [cmake, "--build", ".", f"-j{settings.jobs()}"], progress)
    cache.empty(prefix)
    # Under DESTDIR, even an absolute DESTINATION stays inside the build folder.
    logged.run(
        f"installing {workspace.plan.manifest.name}",
        [cmake, "--install", folder, "--prefix", "/"],
        env={**workspace.env, "DESTDIR": str(prefix)},
        log=workspace.plan.log("installing"),
        step=Step(),
    )
    installed = {_under_prefix(path.relative_to(prefix), prefix): path for path in _files(prefix)}
    return Built(installed, _cmake_binaries(folder))


def _under_prefix(installed: Path, prefix: Path) -> Path:
    """Without the prefix that a full DESTINATION, or GNUInstallDirs, put in front."""
    for head in (prefix.relative_to("/"), Path("usr/local"), Path("usr")):
        if installed.is_relative_to(head):
            return installed.relative_to(head)
    return installed


def _cmake_binaries(folder: Path) -> tuple[Path, ...]:
    """As CMake lists them, so that outputs elsewhere count and those of removed targets do not."""
    replies = folder / ".cmake/api/v1/reply"
    found = []
    for reply in sorted(replies.glob("target-*.json")):
        target = json.loads(reply.read_bytes())
        if not target.get("imported"):
            found += [folder / artifact["path"] for artifact in target.get("artifacts", ())]
    return tuple(filter(_is_binary, found))


def _scons(workspace: Workspace, progress: Progress) -> Built:
    """SCons builds beside the sources, so each target gets a copy of them."""
    folder, plan = workspace.folder, workspace.plan
    mirror(workspace.source, folder)
    record = plan.folder / "scons-record.json"
    env = {**workspace.env, "CROSSARM_SCONS_RECORD": str(record)}
    argv: list[str | Path] = [environment.own_program("scons"), f"-j{settings.jobs()}"]
    argv += [f"--site-dir={workspace.toolchain / render.SCONS_SITE}"]
    argv += [
        name if name.startswith("--") and not value else f"{name}={value}"
        for name, value in plan.manifest.build.variables.items()
    ]
    _run(replace(workspace, env=env), "compiling", argv, progress)
    report = json.loads(record.read_text(encoding="utf-8"))
    installed: dict[Path, Path] = {}
    for source, target in (map(Path, pair) for pair in report["installed"]):
        place = _install_place(source, target)
        files = _files(source) if source.is_dir() else [source]
        installed |= {place / file.relative_to(source): file for file in files if file.is_file()}
    built = [Path(path) for path in sorted(report["built"])]
    binaries = [path for path in built if not set(_SCRATCH_FOLDERS) & set(path.parts)]
    folders = tuple(map(Path, dict.fromkeys(report["library_folders"])))
    return Built(installed, tuple(filter(_is_binary, binaries)), folders)


def _install_place(source: Path, target: Path) -> Path:
    """SCons has no prefix, so it is taken to end where a usual folder name begins."""
    for index in reversed(range(len(target.parts) - 1)):
        if target.parts[index] in _INSTALL_FOLDERS:
            return Path(*target.parts[index:])
    if not _is_binary(source):
        return Path("share", target.name)
    return Path("bin" if read_elf(source).kind is Kind.EXECUTABLE else "lib", target.name)


def _is_binary(path: Path) -> bool:
    return is_elf(path) and read_elf(path).kind in (Kind.EXECUTABLE, Kind.SHARED)


def _files(root: Path) -> list[Path]:
    return [path for path in sorted(root.rglob("*")) if path.is_symlink() or path.is_file()]
