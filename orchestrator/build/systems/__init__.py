"""The build systems. Each file here defines one as `SYSTEM`, and has the name that a manifest's
`build.system` gives it. Nothing else in crossarm tells them apart."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from orchestrator.build.workspace import BuildSystem
from orchestrator.config.manifest import BUILD_SYSTEMS, NO_BUILD_SYSTEM, Manifest
from orchestrator.host.errors import InputError
from orchestrator.host.progress import Progress

_FOR_CHORES = "make"
"""Beside Python, a makefile mostly lints and tests."""


def build_system(name: str) -> BuildSystem:
    system: BuildSystem = import_module(f"{__name__}.{name}").SYSTEM
    return system


def find_build_system(manifest: Manifest) -> tuple[BuildSystem, Path]:
    """The first in `BUILD_SYSTEMS` that has its file, and the folder that holds that."""
    source = manifest.build.source.path if manifest.build.source else manifest.folder
    wanted = _candidates(manifest, source)
    for system in map(build_system, wanted):
        if any((source / name).is_file() for name in system.build_files):
            options = [name for name in manifest.build.variables if name.startswith("-")]
            if options and (noun := system.variable_noun):
                raise InputError(f'"{options[0]}" cannot name a {noun}', "drop the dashes")
            if (preset := manifest.build.preset) and not system.has_presets:
                raise preset.error(
                    f"presets are CMake's, and this is a {system.name} project", "remove the key"
                )
            return system, source.resolve()
    if NO_BUILD_SYSTEM in wanted:
        _check_without_build_system(manifest)
        return build_system(NO_BUILD_SYSTEM), source.resolve()
    *others, last = (build_system(name).build_files[0] for name in wanted)
    names = f"{', '.join(others)} or {last}" if others else last
    raise InputError(
        f"{source} has no {names}", "add one, or name its folder with build.source in crossarm.yaml"
    )


def report_unused(manifest: Manifest, progress: Progress) -> None:
    system, source = find_build_system(manifest)
    if system.name == NO_BUILD_SYSTEM and not manifest.build.system:
        for name in build_system(_FOR_CHORES).build_files:
            if (source / name).is_file():
                progress.note(f"{name} is not used: to build with it, set build.system to make")


def _candidates(manifest: Manifest, source: Path) -> Sequence[str]:
    if manifest.build.system:
        return [manifest.build.system]
    if manifest.build.source:
        return BUILD_SYSTEMS
    if manifest.python is None:
        return [*BUILD_SYSTEMS, NO_BUILD_SYSTEM] if _has_programs(manifest) else BUILD_SYSTEMS
    from orchestrator.python.application import request  # noqa: PLC0415 - others are spared it

    if request.builds_folder(manifest.python, source):  # its build file is its backend's
        return [NO_BUILD_SYSTEM]
    return [*(name for name in BUILD_SYSTEMS if name != _FOR_CHORES), NO_BUILD_SYSTEM]


def _has_programs(manifest: Manifest) -> bool:
    return any(each.programs for each in manifest.requirements)


def _check_without_build_system(manifest: Manifest) -> None:
    build = manifest.build
    if manifest.python is None and not _has_programs(manifest):
        raise build.place_of("system").error(
            "there is neither a build system nor a key python",
            "add `python:` or a recipe's `programs`, or remove this line",
        )
    for key in filter(build.has, ("preset", "targets", "variables")):
        if manifest.python is None:
            raise build.place_of(key).error(
                f"build.{key} is for a build system, and the project has no build file",
                "add one, or remove the key; a recipe is built with its options",
            )
        raise build.place_of(key).error(
            f"build.{key} is for a build system, and the project has Python alone",
            "packages are built with python.variables and python.config_settings",
        )
