"""What the user's own build needs and yields, whether by CMake or SCons."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator.binary.elf import is_elf, read_elf
from orchestrator.binary.elf_records import Kind
from orchestrator.host import logged
from orchestrator.host.errors import InputError
from orchestrator.host.progress import Progress
from orchestrator.pipeline.plan import Plan
from orchestrator.project.manifest import Manifest

_BUILD_FILES = {
    "cmake": ("CMakeLists.txt",),
    "scons": ("SConstruct", "Sconstruct", "sconstruct", "SConstruct.py"),
}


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


def run_step(workspace: Workspace, title: str, argv: list[str | Path], progress: Progress) -> None:
    plan = workspace.plan
    what = f"{title} {plan.manifest.name} for {plan.target.name}"
    with progress.step(what[0].upper() + what[1:]) as step:
        logged.run(
            what, argv, env=workspace.env, cwd=workspace.folder, log=plan.log(title), step=step
        )


def is_binary(path: Path) -> bool:
    return is_elf(path) and read_elf(path).kind in (Kind.EXECUTABLE, Kind.SHARED)


def files_under(root: Path) -> list[Path]:
    return [path for path in sorted(root.rglob("*")) if path.is_symlink() or path.is_file()]
