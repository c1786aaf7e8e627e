"""The files that each build system reads. All lead to the wrappers, which hold the flags."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.contract import flags, guards
from orchestrator.contract.dependencies import Package
from orchestrator.contract.target import Arch
from orchestrator.host import credentials, environment, machine, templates
from orchestrator.host.errors import InputError
from orchestrator.packages.conan_home import CONAN_ARCHS
from orchestrator.toolchain import bazel_files, native, stable_paths, wrappers
from orchestrator.toolchain.files import Files, Script
from orchestrator.toolchain.wrappers import Setup

CMAKE_TOOLCHAIN = "toolchain.cmake"
MESON_FILE = "meson.ini"
AUTOCONF_SITE = "config.site"
SCONS_SITE = "site_scons"
HOST_PROFILE = "conan/host.profile"
BUILD_PROFILE = "conan/build.profile"
RUN_SCRIPT = "bin/crossarm-run"
DEBUGGER_SETTINGS = "gdbinit"
REDIRECTOR = "to_gate.so"
NATIVE_TREES = "native-trees"
"""Beside the toolchain's folder. Lists the nested build trees that are for this machine."""


_PROJECT_FILES = (
    CMAKE_TOOLCHAIN,
    "CMakePresets.json",
    MESON_FILE,
    "toolchain.mk",
    AUTOCONF_SITE,
    "env.sh",
    f"{SCONS_SITE}/site_init.py",
    f"{SCONS_SITE}/site_tools/crossarm.py",
)
_PACKAGE_GENERATION = 2
"""In every package id. Raise it when packages built by an earlier crossarm may be wrong."""
MESON_BUILD_TYPES = {
    "Release": "release",
    "Debug": "debug",
    "RelWithDebInfo": "debugoptimized",
    "MinSizeRel": "minsize",
}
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


def project_files(
    setup: Setup,
    folder: Path,
    launcher: Sequence[str],
    cache_variables: Mapping[str, str] | None = None,
) -> Files:
    """For the user's code, to be written to `folder`. `launcher` goes before a program to run."""
    values = _values(setup, folder, "bin", exact=True) | {
        "run_script": folder / RUN_SCRIPT,
        "launcher": _cut_at_library_path(launcher),
        "redirector": setup.nested_folder and setup.nested_folder / REDIRECTOR,
        "nested_variables": nested_variables(setup),
        "cache_variables": _for_preset(setup, cache_variables or {}),
        "build_types": flags.BUILD_TYPES,
        "meson_build_type": MESON_BUILD_TYPES[setup.build_type],
        "variables": build_variables(setup, folder),
        "make_overrides": make_overrides(setup, folder),
        "into_root": _into_root(setup.toolchain.sysroot),
    }
    files: Files = {name: _render(Path(name).name, setup, values) for name in _PROJECT_FILES}
    files[RUN_SCRIPT] = Script(_render("run.sh", setup, values))
    files[f"bin/{setup.triplet}-pkg-config"] = Script(_render("pkg-config.sh", setup, values))
    if setup.for_stage:
        setup = replace(setup, build_folder=folder.parent)
        files[DEBUGGER_SETTINGS] = stable_paths.debugger_settings(
            setup.dependencies, folder.parent, setup.cache
        )
    tools = wrappers.tool_files(setup, "bin", exact=True)
    return files | tools | bazel_files.bazel_files(setup, values, tools)


def nested_site(setup: Setup, folder: Path) -> str:
    return _render("nested.site", setup, _values(setup, folder, "bin", exact=True))


def conan_files(host: Setup, build: Setup | None, folder: Path) -> Files:
    """For recipes. Without `build`, the build profile can run tools but not compile them."""
    files = _context_files(host, folder, "host")
    if build:
        return files | _context_files(build, folder, "build")
    values = {"conan_arch": CONAN_ARCHS[Arch(machine.architecture())]}
    return files | {BUILD_PROFILE: _render("machine.profile", host, values)}


def entry_points(setup: Setup) -> list[str]:
    compilers = [f"bin/{setup.triplet}-{name}" for name in ("gcc", "g++")]
    return [
        *_PROJECT_FILES,
        bazel_files.SETTINGS,
        HOST_PROFILE,
        BUILD_PROFILE,
        *compilers,
        RUN_SCRIPT,
    ]


def path_folders(setup: Setup, folder: Path) -> list[Path]:
    """What goes first on a build's PATH."""
    return [folder / "bin", *setup.dependencies.tool_folders]


def build_variables(setup: Setup, folder: Path) -> dict[str, str]:
    """The environment in which nested builds find the same toolchain."""
    own = {"PKG_CONFIG": _tool(setup, folder, "pkg-config")} | native.variables(setup.native_tools)
    return _recipe_variables(setup, folder) | own


def nested_variables(setup: Setup) -> dict[str, str]:
    """By these a nested build gets the right machine, and any program can start the board's."""
    if not (nested := setup.nested_folder):
        return {}
    return {
        "CROSSARM_NESTED": "yes",
        "CONFIG_SITE": str(nested / AUTOCONF_SITE),
        "LD_PRELOAD": str(nested / REDIRECTOR),
    }


def make_overrides(setup: Setup, folder: Path) -> dict[str, str]:
    """What a makefile may not set. Flags go with the compilers, so that its CFLAGS stay its own.
    AR and LD are left, as makefiles often give them arguments or another meaning."""
    words = shlex.join([*flags.BUILD_TYPES[setup.build_type], *_package_compile_flags(setup)])
    tools = build_variables(setup, folder)
    compilers = {name: f"{tools[name]} {words}" for name in ("CC", "CXX")}
    others = ("OBJCOPY", "STRIP", "PKG_CONFIG", *native.OVERRIDDEN)
    return compilers | {name: tools[name] for name in others if name in tools}


def _cut_at_library_path(launcher: Sequence[str]) -> list[list[str]]:
    """Each word in parts, between which the caller's own folders go."""
    start, cut = "LD_LIBRARY_PATH=", []
    for before, word in zip(("", *launcher), launcher, strict=False):
        if word.startswith(start):
            cut.append([start, word.removeprefix(start)])
        else:
            cut.append(["", word] if before == "--library-path" else [word])
    return cut


def _for_preset(setup: Setup, wanted: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """The type and the value of each. A secret is left to the environment that it came from."""
    found = {}
    usual = {"CMAKE_BUILD_TYPE": setup.build_type, "CMAKE_EXPORT_COMPILE_COMMANDS": "ON"}
    if setup.nested_folder:  # whichever compiler an editor names
        usual["CROSSARM_NATIVE"] = "OFF"
    for typed, value in (usual | dict(wanted)).items():
        name, _, kind = typed.partition(":")
        lead = f"{typed}="  # a short secret is known by it
        hidden = credentials.with_names(lead + value.replace("${", "\0")).removeprefix(lead)
        parts = re.split(r"\$\{(\w+)\}", hidden)
        parts[::2] = (part.replace("\0", "${").replace("$", "${dollar}") for part in parts[::2])
        parts[1::2] = (f"$penv{{{variable}}}" for variable in parts[1::2])
        found[name] = kind, "".join(parts)
    return found


def _recipe_variables(setup: Setup, folder: Path) -> dict[str, str]:
    return {variable: _tool(setup, folder, name) for variable, name in _TOOL_VARIABLES.items()} | {
        "CMAKE_TOOLCHAIN_FILE": str(folder / CMAKE_TOOLCHAIN),
        "PKG_CONFIG_LIBDIR": ":".join(map(str, _pkg_config_folders(setup))),
        "CROSSARM_RUN": str(folder / RUN_SCRIPT),
    }


def _tool(setup: Setup, folder: Path, name: str) -> str:
    """Makefiles split CC and its kin at spaces, so such a folder is left to PATH."""
    path = folder / "bin" / f"{setup.triplet}-{name}"
    return str(path) if shlex.quote(str(path.parent)) == str(path.parent) else path.name


def _multiarch(setup: Setup) -> str | None:
    root = setup.toolchain.board_root
    return setup.triplet if root and (root / "usr/lib" / setup.triplet).is_dir() else None


def _pkg_config_folders(setup: Setup) -> list[Path]:
    """The dependencies' before the board's. Never none, which would mean this machine's."""
    found = [setup.dependencies.config_folder] if setup.dependencies.config_folder else []
    if root := setup.toolchain.board_root:
        places = (f"lib/{setup.triplet}", "lib64", "lib", "share")
        folders = (
            root / top / each / "pkgconfig" for top in ("usr/local", "usr") for each in places
        )
        found += filter(Path.is_dir, folders)
    return found or [setup.toolchain.sysroot / "usr/lib/pkgconfig"]


def _into_root(root: Path) -> str:
    """A sed command that moves the board's folders, in pkg-config's flags, into the root."""
    folders = "|".join((*guards.HOST_FOLDERS, "/usr/share"))
    escaped = re.sub(r"[\\&#]", r"\\\g<0>", shlex.quote(str(root)))
    return rf"s#(^| )(-I|-L|-isystem ?)({folders})\b#\1\2{escaped}\3#g"


def _linked_packages(setup: Setup) -> list[Package]:
    allocator = setup.contract.process.allocator
    return [package for package in setup.dependencies.packages if package.name != allocator]


def _package_compile_flags(setup: Setup) -> list[str]:
    return [f"-D{define}" for package in _linked_packages(setup) for define in package.defines]


def _context_files(setup: Setup, folder: Path, context: str) -> Files:
    files: Files = {}
    for cpu in ("exact", "baseline"):
        place = f"conan/{context}-{cpu}"
        values = _values(setup, folder, f"{place}/bin", exact=cpu == "exact")
        files |= wrappers.tool_files(setup, f"{place}/bin", exact=cpu == "exact")
        files[f"{place}/{CMAKE_TOOLCHAIN}"] = _render(
            CMAKE_TOOLCHAIN, setup, values | {"run_script": None}
        )
    exact = folder / "conan" / f"{context}-exact"
    values = _values(setup, exact, "bin", exact=True) | {
        "conan_arch": CONAN_ARCHS[setup.contract.abi.arch],
        "package_generation": _PACKAGE_GENERATION,
        "default_epoch": environment.DEFAULT_EPOCH,
        "baseline_folder": folder / "conan" / f"{context}-baseline",
    }
    return files | {f"conan/{context}.profile": _render("conan.profile", setup, values)}


def _values(setup: Setup, folder: Path, tools: str, *, exact: bool) -> dict[str, object]:
    packages, arch = _linked_packages(setup), setup.contract.abi.arch
    named = [name for each in packages for name in (*each.libraries, *each.system_libraries)]
    return {
        "setup": setup,
        "contract": setup.contract,
        "is_cross": setup.is_cross,
        "processor": "armv7l" if arch is Arch.ARM else arch,
        "target": setup.contract.target,
        "folder": folder,
        "native_trees": folder.parent / NATIVE_TREES,
        "tools": folder / tools,
        "tool_prefix": f"{folder / tools}/{setup.triplet}-",
        "triplet": setup.triplet,
        "path_folders": path_folders(setup, folder),
        "variables": _recipe_variables(setup, folder),
        "sysroot": setup.toolchain.sysroot,
        "board_root": setup.toolchain.board_root,
        "multiarch": _multiarch(setup),
        "pkg_config_folders": _pkg_config_folders(setup),
        "build_type": setup.build_type,
        "compile_flags": setup.compile_flags(exact=exact),
        "link_flags": setup.link_flags(),
        "packages": setup.dependencies.packages,
        "package_compile_flags": _package_compile_flags(setup),
        "package_link_flags": [
            *(flag for package in packages for flag in package.link_flags),
            *flags.if_needed([f"-l{name}" for name in named]),
        ],
        "config_folder": setup.dependencies.config_folder,
    }


def _render(name: str, setup: Setup, values: Mapping[str, object]) -> str:
    return templates.render(f"toolchain/{name}.j2", setup.cache, **values)
