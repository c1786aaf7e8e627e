"""The environment that build tools run in."""

import os
import re
import shutil
import sysconfig
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import ninja

from orchestrator.host import credentials
from orchestrator.host.errors import InputError, WorkError

DEFAULT_EPOCH = 315532800  # 1980, the first year that a zip file can hold
_LATEST_EPOCH = 0xFFFFFFFF

# Each of these would let the build machine's headers, libraries or flags into a build.
_LEAKS = frozenset(
    """
    AR AS ASFLAGS CC CFLAGS COMPILER_PATH CPATH CPLUS_INCLUDE_PATH CPP CPPFLAGS CXX CXXFLAGS
    C_INCLUDE_PATH DESTDIR GCC_EXEC_PREFIX LD LDFLAGS LD_RUN_PATH LIBRARY_PATH MAKEFLAGS MFLAGS
    NM OBJCOPY OBJDUMP RANLIB SCONSFLAGS STRIP
    CC_LD CONFIG_SITE CXX_LD GNUMAKEFLAGS LDLIBS LIBS MAKEFILES PKG_CONFIG LANGUAGE
    """.split()  # noqa: SIM905
)
_LEAKING_PREFIXES = ("CMAKE_", "CONAN_", "PKG_CONFIG_")


def for_builds(
    path_first: Iterable[Path] = (), variables: Mapping[str, str] = os.environ
) -> dict[str, str]:
    """The user's environment less what leaks, with crossarm's own build tools."""
    kept = {
        name: value
        for name, value in credentials.withheld(variables).items()
        if name not in _LEAKS and not name.startswith(_LEAKING_PREFIXES)
    }
    folders = [*path_first, *tool_folders(), variables.get("PATH", os.defpath)]
    fixed = {
        "PATH": os.pathsep.join(map(str, folders)),
        "LANG": "C.UTF-8",
        "LC_ALL": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONHASHSEED": "0",
        "SOURCE_DATE_EPOCH": str(source_date_epoch()),
    }
    return kept | fixed


def source_date_epoch() -> int:
    """The time that builds take for now."""
    chosen = os.environ.get("SOURCE_DATE_EPOCH", "").strip() or str(DEFAULT_EPOCH)
    if not re.fullmatch("[0-9]{1,10}", chosen) or int(chosen) > _LATEST_EPOCH:
        raise InputError(
            f'SOURCE_DATE_EPOCH cannot be "{chosen}"',
            "set it to seconds since 1970, as `git log -1 --format=%ct` prints, or unset it",
        )
    return int(chosen)


def tool_folders() -> list[Path]:
    folders = (_cmake_folder(), ninja.BIN_DIR, sysconfig.get_path("scripts"))
    return [Path(folder) for folder in dict.fromkeys(folders) if folder]


@cache
def _cmake_folder() -> str:
    spec = find_spec("cmake")
    if spec and spec.origin and (usual := Path(spec.origin).parent / "data/bin").is_dir():
        return str(usual.resolve())
    import cmake  # noqa: PLC0415 - slow, as it reads the list of its thousands of files

    return str(cmake.CMAKE_BIN_DIR)


def find_program(*names: str) -> Path | None:
    search = for_builds()["PATH"]
    return next((Path(path) for name in names if (path := shutil.which(name, path=search))), None)


def own_program(name: str) -> Path:
    """A program that one of crossarm's Python dependencies installs."""
    if (path := find_program(name)) is None:
        raise WorkError(f"{name}, which builds need, is not installed", "reinstall crossarm")
    return path
