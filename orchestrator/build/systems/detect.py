"""Which build system a project has."""

from pathlib import Path

from orchestrator.config.manifest import Manifest
from orchestrator.host.errors import InputError

BAZEL_FILES = ("MODULE.bazel", "WORKSPACE.bazel", "WORKSPACE")

_BUILD_FILES = {
    "cmake": ("CMakeLists.txt",),
    "scons": ("SConstruct", "Sconstruct", "sconstruct", "SConstruct.py"),
    "meson": ("meson.build",),
    "bazel": BAZEL_FILES,
    "autotools": ("configure", "configure.ac"),
    "make": ("Makefile", "makefile", "GNUmakefile"),
}
"""In order of preference. A Makefile is often only a front for one of the others."""
_CONFIGURED_BY_NAME = {"cmake": "CMake variable", "meson": "Meson option"}


def find_build_system(manifest: Manifest) -> tuple[str, Path]:
    """The build system, and the folder that holds its file."""
    source = manifest.path(manifest.build.source) if manifest.build.source else manifest.folder
    wanted = [manifest.build.system] if manifest.build.system else list(_BUILD_FILES)
    for system in wanted:
        if any((source / name).is_file() for name in _BUILD_FILES[system]):
            options = [name for name in manifest.build.variables if name.startswith("-")]
            if options and (noun := _CONFIGURED_BY_NAME.get(system)):
                raise InputError(f'"{options[0]}" cannot name a {noun}', "drop the dashes")
            return system, source.resolve()
    *others, last = (_BUILD_FILES[system][0] for system in wanted)
    names = f"{', '.join(others)} or {last}" if others else last
    raise InputError(
        f"{source} has no {names}", "add one, or name its folder with build.source in crossarm.yaml"
    )
