"""The files that each build system reads. All lead to the wrappers, which hold the flags."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from orchestrator.contract import flags
from orchestrator.contract.target import Arch
from orchestrator.host import machine, templates
from orchestrator.host.errors import InputError
from orchestrator.toolchain import wrappers
from orchestrator.toolchain.files import Files, Script
from orchestrator.toolchain.wrappers import Setup

CMAKE_TOOLCHAIN = "toolchain.cmake"
SCONS_SITE = "site_scons"
HOST_PROFILE = "conan/host.profile"
BUILD_PROFILE = "conan/build.profile"
RUN_SCRIPT = "bin/crossarm-run"

_PROJECT_FILES = (
    CMAKE_TOOLCHAIN,
    "CMakePresets.json",
    "env.sh",
    f"{SCONS_SITE}/site_init.py",
    f"{SCONS_SITE}/site_tools/crossarm.py",
)
_CONAN_ARCHS = {Arch.AARCH64: "armv8", Arch.X86_64: "x86_64"}
_TOOL_VARIABLES = {
    "CC": "gcc",
    "CXX": "g++",
    "AR": "gcc-ar",
    "RANLIB": "gcc-ranlib",
    "NM": "gcc-nm",
    "AS": "as",
    "LD": "ld",
    "OBJCOPY": "objcopy",
    "OBJDUMP": "objdump",
    "READELF": "readelf",
    "STRIP": "strip",
}


def check_path(folder: Path) -> None:
    """Refuse what CMake, Ninja, SCons or the linker would split or expand in a path."""
    if unsafe := re.search(r"""[\x00-\x1f\ud800-\udfff"`$;:,#|<>\[\]\\]""", str(folder)):
        raise InputError(
            f"the path {folder} holds {unsafe[0]!r}, at which build tools split or expand paths",
            "rename that folder; spaces and accents are fine",
        )


def project_files(setup: Setup, folder: Path, launcher: Sequence[str]) -> Files:
    """For the user's code, to be written to `folder`. `launcher` goes before a program to run."""
    values = _values(setup, folder, "bin", exact=True) | {
        "run_script": folder / RUN_SCRIPT,
        "launcher": launcher,
        "build_types": flags.BUILD_TYPES,
    }
    files: Files = {name: _render(Path(name).name, values) for name in _PROJECT_FILES}
    files[RUN_SCRIPT] = Script(_render("run.sh", values))
    return files | wrappers.tool_files(setup, "bin", exact=True)


def conan_files(host: Setup, build: Setup | None, folder: Path) -> Files:
    """For recipes. Without `build`, the build profile can run tools but not compile them."""
    files = _context_files(host, folder, "host")
    if build:
        return files | _context_files(build, folder, "build")
    values = {"conan_arch": _CONAN_ARCHS[Arch(machine.architecture())]}
    return files | {BUILD_PROFILE: _render("machine.profile", values)}


def entry_points(setup: Setup) -> list[str]:
    compilers = [f"bin/{setup.triplet}-{name}" for name in ("gcc", "g++")]
    return [*_PROJECT_FILES, HOST_PROFILE, BUILD_PROFILE, *compilers, RUN_SCRIPT]


def _tool_variables(setup: Setup, tools: Path) -> dict[str, str]:
    """CC and its kin. Makefiles split them at spaces, so such a folder is left to PATH."""
    plain = shlex.quote(str(tools)) == str(tools)
    return {
        variable: str(tools / f"{setup.triplet}-{name}") if plain else f"{setup.triplet}-{name}"
        for variable, name in _TOOL_VARIABLES.items()
    }


def build_variables(setup: Setup, folder: Path) -> dict[str, str]:
    """The environment in which nested builds find the same toolchain."""
    search = setup.dependencies.config_folder or setup.toolchain.sysroot / "usr/lib/pkgconfig"
    return _tool_variables(setup, folder / "bin") | {
        "CMAKE_TOOLCHAIN_FILE": str(folder / CMAKE_TOOLCHAIN),
        "PKG_CONFIG_LIBDIR": str(search),
        "CROSSARM_RUN": str(folder / RUN_SCRIPT),
    }


def _context_files(setup: Setup, folder: Path, context: str) -> Files:
    files: Files = {}
    for cpu in ("exact", "baseline"):
        place = f"conan/{context}-{cpu}"
        values = _values(setup, folder, f"{place}/bin", exact=cpu == "exact")
        files |= wrappers.tool_files(setup, f"{place}/bin", exact=cpu == "exact")
        files[f"{place}/{CMAKE_TOOLCHAIN}"] = _render(
            CMAKE_TOOLCHAIN, values | {"run_script": None}
        )
    exact = folder / "conan" / f"{context}-exact"
    values = _values(setup, exact, "bin", exact=True) | {
        "conan_arch": _CONAN_ARCHS[setup.contract.abi.arch],
        "baseline_folder": folder / "conan" / f"{context}-baseline",
    }
    return files | {f"conan/{context}.profile": _render("conan.profile", values)}


def _values(setup: Setup, folder: Path, tools: str, *, exact: bool) -> dict[str, object]:
    packages = [
        package
        for package in setup.dependencies.packages
        if package.name != setup.contract.process.allocator
    ]
    named = [name for each in packages for name in (*each.libraries, *each.system_libraries)]
    return {
        "contract": setup.contract,
        "target": setup.contract.target,
        "folder": folder,
        "tools": folder / tools,
        "tool_prefix": f"{folder / tools}/{setup.triplet}-",
        "triplet": setup.triplet,
        "variables": build_variables(setup, folder),
        "sysroot": setup.toolchain.sysroot,
        "build_type": setup.build_type,
        "compile_flags": setup.compile_flags(exact=exact),
        "link_flags": setup.link_flags(),
        "packages": setup.dependencies.packages,
        "package_compile_flags": [f"-D{define}" for each in packages for define in each.defines],
        "package_link_flags": [
            *(flag for package in packages for flag in package.link_flags),
            *flags.if_needed([f"-l{name}" for name in named]),
        ],
        "config_folder": setup.dependencies.config_folder,
    }


def _render(name: str, values: Mapping[str, object]) -> str:
    return templates.render(f"toolchain/{name}.j2", **values)
