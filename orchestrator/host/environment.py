"""The environment that build tools run in."""

import os
import shutil
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from orchestrator.host.errors import WorkError

# Each of these would let the build machine's headers, libraries or flags into a build.
_LEAKS = frozenset(
    """
    AR AS ASFLAGS CC CFLAGS COMPILER_PATH CPATH CPLUS_INCLUDE_PATH CPP CPPFLAGS CXX CXXFLAGS
    C_INCLUDE_PATH DESTDIR GCC_EXEC_PREFIX LD LDFLAGS LD_RUN_PATH LIBRARY_PATH MAKEFLAGS MFLAGS
    NM OBJCOPY OBJDUMP RANLIB SCONSFLAGS STRIP
    CC_LD CONFIG_SITE CXX_LD GNUMAKEFLAGS LDLIBS LIBS MAKEFILES PKG_CONFIG
    """.split()  # noqa: SIM905
)
_LEAKING_PREFIXES = ("CMAKE_", "CONAN_", "PKG_CONFIG_")


def for_builds(path_first: Iterable[Path] = ()) -> dict[str, str]:
    """The user's environment less what leaks, with crossarm's own build tools."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name not in _LEAKS and not name.startswith(_LEAKING_PREFIXES)
    }
    folders = [*path_first, *tool_folders(), os.environ.get("PATH", os.defpath)]
    return kept | {"PATH": os.pathsep.join(map(str, folders)), "LC_ALL": "C.UTF-8"}


def tool_folders() -> list[Path]:
    import cmake
    import ninja

    folders = (cmake.CMAKE_BIN_DIR, ninja.BIN_DIR, sysconfig.get_path("scripts"))
    return [Path(folder) for folder in dict.fromkeys(folders) if folder]


def find_program(*names: str) -> Path | None:
    search = for_builds()["PATH"]
    return next((Path(path) for name in names if (path := shutil.which(name, path=search))), None)


def own_program(name: str) -> Path:
    """A program that one of crossarm's Python dependencies installs."""
    if (path := find_program(name)) is None:
        raise WorkError(f"{name}, which builds need, is not installed", "reinstall crossarm")
    return path
