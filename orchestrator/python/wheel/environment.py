"""A virtual environment of this machine whose Python describes itself as the board's.

Backends, CMake and Meson all learn what to build for by asking the interpreter.
"""

import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.utils import parse_wheel_filename

from orchestrator.config.context import Context
from orchestrator.config.targets import find_target
from orchestrator.contract import flags
from orchestrator.contract.python import Python
from orchestrator.contract.target import NATIVE, Arch
from orchestrator.host import atomic, machine, templates
from orchestrator.host.errors import WorkError
from orchestrator.python import interpreter, site
from orchestrator.python.wheel.development import DevelopmentFiles
from orchestrator.toolchain import files
from orchestrator.toolchain.files import Link, Script

Obtain = Callable[[Sequence[str], Python], Sequence[Path]]
"""The wheels that meet these requirements."""

_PATCH = "_crossarm_board"
_NUMPY_SIZES_ON_ARM = {
    **dict.fromkeys(("LONG", "INTP", "UINTP", "PY_INTPTR_T"), 4),
    "LONGDOUBLE": 8,
    "COMPLEX_LONGDOUBLE": 16,
}


@dataclass(frozen=True)
class BuildEnvironment:
    python: Python
    """The board's."""
    folder: Path
    board_prefix: Path
    """Holds the headers and the sysconfig data."""

    @property
    def scripts(self) -> Path:
        return self.folder / "bin"

    @property
    def program(self) -> Path:
        return self.scripts / "python"

    @property
    def site_packages(self) -> Path:
        return self.folder / self.python.site_packages

    def version_of(self, name: str) -> str | None:
        found = self.site_packages.glob(f"{name.replace('-', '_')}-*.dist-info")
        return next((each.stem.partition("-")[2] for each in found), None)


def build_python(python: Python) -> Python:
    """The one that build requirements are chosen for."""
    return Python(find_target(NATIVE), python.series)


def native_program(python: Python, context: Context) -> Path:
    if (program := interpreter.native(python.series, context)) is None:
        raise WorkError(
            f"crossarm has no Python {python.series} for this machine, to build for {python} with",
            "install a newer Python on the board, and name it with --python",
        )
    return program


def create(
    place: BuildEnvironment,
    development: DevelopmentFiles,
    tools: Mapping[str, str],
    build_type: str,
    context: Context,
) -> None:
    """With no packages yet. `tools` has CC and its kin."""
    python, prefix = place.python, place.board_prefix
    program = native_program(python, context)
    library = program.parents[1] / "lib" / python.command
    data = development.lay_out(prefix) | _locations(place) | _commands(tools, build_type)
    data.pop("LIBPC", None)  # it names the board's /usr
    patch = templates.render(
        "python/wheel/board.py.j2",
        context.cache,
        python=python,
        data=data,
        is_narrow=python.target.arch is Arch.ARM,
    )
    script = next(library.glob("config-*/python-config.py")).read_text("utf-8")
    config = Script(f"#!{place.program}\n{script}")
    names = ("python", "python3", python.command)
    contents: files.Files = {
        "pyvenv.cfg": f"home = {program.parent}\ninclude-system-site-packages = false\n",
        **{f"bin/{name}": Link(program) for name in names},
        **{f"bin/{name}-config": config for name in names},
        f"{python.site_packages}/{_PATCH}.py": patch,
        f"{python.site_packages}/{_PATCH}.pth": f"import {_PATCH}\n",
    }
    files.write(contents, place.folder)
    for_pyo3 = f"lib/_sysconfigdata__linux_{python.multiarch}.py"
    files.write({for_pyo3: f"build_time_vars = {data!a}\n"}, prefix)


def install(
    place: BuildEnvironment, requirements: Sequence[str], obtain: Obtain, context: Context
) -> None:
    """In place of what it had."""
    native = build_python(place.python)
    wheels = obtain(requirements, native)
    for old in place.site_packages.iterdir():
        if old.stem != _PATCH:
            atomic.remove(old)
    site.install(wheels, place.folder, native, context)
    version = place.version_of("numpy")
    if version and place.python.target.arch != machine.architecture():
        _fit_numpy(place, version, obtain, context)


def _fit_numpy(place: BuildEnvironment, version: str, obtain: Obtain, context: Context) -> None:
    """It must import here, while its headers and static libraries are the board's."""
    python, package = place.python, place.site_packages / "numpy"
    for archive in package.rglob("*.a"):
        archive.unlink()
    if python.target.arch is Arch.ARM:  # numpy publishes no wheel for it
        for header in package.rglob("_numpyconfig.h"):
            text = header.read_text("utf-8")
            for name, size in _NUMPY_SIZES_ON_ARM.items():
                text = re.sub(rf"(#define NPY_SIZEOF_{name}) \d+", rf"\1 {size}", text)
            header.write_text(text, "utf-8")
        return
    for wheel in obtain([f"numpy=={version}"], python):
        if parse_wheel_filename(wheel.name)[0] == "numpy":
            boards = site.installed(wheel, python, context) / python.site_packages / "numpy"
            for path in (*boards.rglob("*.a"), *boards.rglob("_numpyconfig.h")):
                shutil.copy(path, package / path.relative_to(boards))


def _locations(place: BuildEnvironment) -> dict[str, Any]:
    prefix, name = place.board_prefix, place.python.command
    folders = {
        **dict.fromkeys(("INCLUDEPY", "CONFINCLUDEPY"), prefix / "include" / name),
        **dict.fromkeys(("INCLUDEDIR", "CONFINCLUDEDIR"), prefix / "include"),
        **dict.fromkeys(("LIBDIR", "LIBPL"), prefix / "lib"),
        **dict.fromkeys(("prefix", "exec_prefix"), place.folder),
        "BINDIR": place.scripts,
    }
    libraries = {"LDLIBRARY": f"lib{name}.so", "LIBPYTHON": "", "multiarchsubdir": ""}
    return {name: str(folder) for name, folder in folders.items()} | libraries


def _commands(tools: Mapping[str, str], build_type: str) -> dict[str, Any]:
    """The board's name its own compiler's flags and folders. The wrappers have the contract's."""
    options = " ".join(["-fwrapv", "-Wall", *flags.BUILD_TYPES[build_type]])
    cleared = ("CPPFLAGS", "LDFLAGS", "BASECFLAGS", "PY_CFLAGS", "PY_LDFLAGS", "PY_CPPFLAGS")
    return dict.fromkeys(cleared, "") | {
        **{name: tools[name] for name in ("CC", "CXX", "AR")},
        **dict.fromkeys(("CFLAGS", "OPT"), options),
        **dict.fromkeys(("LDSHARED", "BLDSHARED"), f"{tools['CC']} -shared"),
        "LDCXXSHARED": f"{tools['CXX']} -shared",
        "LINKCC": tools["CC"],
    }
