"""The board's Python, ready to run here; and one of the same series for this machine.

Where the system's own packages can be had, it is the very Python that the board has. Otherwise
conda-forge's build stands in, over the libraries of the nearest Debian.
"""

import json
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.binary.loader.board_libraries import BoardLibraries
from orchestrator.config import pins
from orchestrator.config.context import Context
from orchestrator.config.lock import label
from orchestrator.config.sysroots import CopiedRoot, PackageRoot, debian_release_of
from orchestrator.contract.python import Python
from orchestrator.contract.target import Libc
from orchestrator.contract.version import Version
from orchestrator.host import process
from orchestrator.host.data import data_dir
from orchestrator.host.digest import digest
from orchestrator.host.errors import WorkError
from orchestrator.packages.sysroot import install as sysroots
from orchestrator.run.crash.recorder import Recorder
from orchestrator.run.launcher import (
    Launcher,
    Needs,
    launcher_for,
    launcher_on_root,
    nearest_debian,
)
from orchestrator.run.support_programs import can_record_crashes, compile_support_programs
from orchestrator.toolchain import pinned, providers

Root = PackageRoot | CopiedRoot

_NOT_RUN = shutil.ignore_patterns("__pycache__", "config-3.*", "test", "sitecustomize.py")


@dataclass(frozen=True)
class Interpreter:
    python: Python
    home: Path
    """Its sys.prefix, in the cache."""
    launcher: Launcher

    @property
    def program(self) -> Path:
        return self.home / "bin" / self.python.command

    def variables(self, prefix: Path) -> dict[str, str]:
        """With these it imports from a folder that site.py filled, before the system's packages,
        and nothing that this machine's own Python was set up with."""
        unset = ("PYTHONHOME", "PYTHONPATH", "PYTHONNOUSERSITE", "PYTHONPYCACHEPREFIX")
        return dict.fromkeys(unset, "") | {
            "PYTHONUSERBASE": str(prefix),
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def recorder(self, context: Context) -> Recorder:
        target = self.python.target
        if not can_record_crashes(target):
            return Recorder(target, self.launcher, None)
        toolchain = providers.default_setup(target, context).toolchain
        return Recorder(target, self.launcher, compile_support_programs(toolchain, context))


def install(python: Python, context: Context, project_root: Root | None = None) -> Interpreter:
    """`project_root` is the manifest's sysroot, whose libraries the board has too."""
    target, needs = python.target, Needs(starts_programs=True)
    if (root := root_for(python, project_root)) is None:
        launcher = launcher_for(target, target.system.glibc, [], context, needs)
        return Interpreter(python, stand_in(python, context), launcher)
    sysroot = sysroots.install(root, context, user=label(target))
    launcher = launcher_on_root(target, sysroot.folder, context, needs, sysroot.description)
    if launcher.emulator:  # for want of the loader's cache; the usual ones would beat a RUNPATH
        usual = {(sysroot.folder / name[1:]).resolve() for name in BoardLibraries(target).folders}
        others = (folder for folder in sysroot.library_folders if folder.resolve() not in usual)
        launcher = replace(launcher, library_folders=tuple(others))
    if (sysroot.folder / "usr" / "bin" / python.command).exists():
        return Interpreter(python, _with_bytecode(python, sysroot.folder, context), launcher)
    note = f"and conda-forge's Python {python.series} stands in for the board's"
    libraries = replace(launcher.libraries, description=f"{launcher.libraries.description}, {note}")
    return Interpreter(python, stand_in(python, context), replace(launcher, libraries=libraries))


def root_for(python: Python, project_root: Root | None = None) -> Root | None:
    """The libraries that it runs on, with the system's Python if that is the one. None for this
    machine's own."""
    target = python.target
    if target.libc is not Libc.GLIBC:
        raise WorkError(f"crossarm has no Python for {target.libc}", "choose a system with glibc")
    if isinstance(project_root, CopiedRoot) or (target.is_native and project_root is None):
        return project_root
    if project_root is None and debian_release_of(target) is None:
        return PackageRoot(target.arch, nearest_debian(target.system.glibc), ())
    root = project_root or PackageRoot(target.arch, debian_release_of(target), ())
    packages = {*root.packages, *["python3"] * python.is_systems}
    return replace(root, packages=tuple(sorted(packages)))


def is_packaged(python: Python) -> bool:
    """Whether it is Debian's own, which needs no stand-in."""
    target = python.target
    return python.is_systems and not target.is_native and debian_release_of(target) is not None


def can_run(python: Python, project_root: Root | None, context: Context) -> bool:
    """Packages can be chosen and audited for more Pythons than there are copies of."""
    offered = pins.pins_for_host(context.lock, python.target.arch)
    has_copy = is_packaged(python) or project_root or pin_name(python.series) in offered
    return python.target.libc is Libc.GLIBC and bool(has_copy)


def pin_name(series: Version) -> str:
    return f"python-{series}"


def native(series: Version, context: Context) -> Path | None:
    """The program, for this machine. None for a series that has no pin."""
    pin = pins.pins(context.lock).get(pin_name(series))
    return pinned.install(pin, context) / "bin" / f"python{series}" if pin else None


def compile_bytecode(folder: Path, prefix: Path, series: Version, context: Context) -> None:
    """Under QEMU, and on a small board, compiling takes longer than all the rest of an import.

    The files name no folder above `prefix` and no time. One that is not valid Python is left."""
    if program := native(series, context):
        options: process.Argv = ("-qq", "-f", "--invalidation-mode=checked-hash", "-s", prefix)
        argv = [program, "-B", "-S", "-m", "compileall", *options, folder]
        process.capture(argv, env={"PYTHONHASHSEED": "0"}, cwd=program.parent)


def syntax_errors(
    files: Iterable[Path], series: Version, context: Context
) -> dict[Path, tuple[int, str]]:
    """Each with its line and its message. None are known for a series that has no pin."""
    names = list(map(str, files))
    if not (names and (program := native(series, context))):
        return {}
    script = data_dir("templates") / "python" / "check_syntax.py"
    with tempfile.TemporaryFile() as listing:
        listing.write(json.dumps(names).encode())
        listing.seek(0)
        said = process.capture([program, "-I", "-S", script], env={}, stdin=listing).stdout
    return {Path(name): (line, why) for name, line, why in map(json.loads, said.splitlines())}


def stand_in(python: Python, context: Context) -> Path:
    offered = pins.pins_for_host(context.lock, python.target.arch)
    if pin := offered.get(pin_name(python.series)):
        return pinned.install(pin, context)
    prefix = pin_name(Version(()))
    known = sorted(Version.parse(n.removeprefix(prefix)) for n in offered if n.startswith(prefix))
    choice = f"one from {known[0]} to {known[-1]}" if known else "the Python of a Debian system"
    raise WorkError(
        f"crossarm has no copy of {python} to run",
        f"choose {choice}, or give a copy of the board's files as sysroot.path",
    )


def _with_bytecode(python: Python, root: Path, context: Context) -> Path:
    """Packages leave compiling to their install scripts, and nothing may be added to a root."""
    usr, library = root / "usr", Path("lib", python.command)

    def fill(home: Path) -> None:
        with context.progress.step(f"Preparing {python}"):
            (home / "bin").mkdir()
            shutil.copy(usr / "bin" / python.command, home / "bin")
            for name in ("python", "python3"):
                (home / "bin" / name).symlink_to(python.command)
            shutil.copytree(
                usr / library, home / library, ignore=_NOT_RUN, ignore_dangling_symlinks=True
            )
            compile_bytecode(home / library, home, python.series, context)
            for name in ("lib/python3", "lib64", "local", "share"):  # the system's other packages
                if (usr / name).exists():
                    (home / name).symlink_to(usr / name)

    home = context.cache.folder("tools", f"{python.command}-{digest(root)}")
    return context.cache.filled(home, str(python), context.progress, fill)
