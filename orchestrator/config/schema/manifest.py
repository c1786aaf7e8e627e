"""The schema of crossarm.yaml. Recipes and their options are left open: projects add their own."""

from collections.abc import Iterable

from orchestrator.config import (
    abi,
    archives,
    image,
    manifest,
    matrix,
    pins,
    prebuilts,
    requirements,
    sysroots,
    targets,
    toolchains,
    waivers,
)
from orchestrator.config.schema.shapes import (
    NOTHING,
    TEXT,
    Shape,
    choice,
    either,
    flag,
    listed,
    named,
    offering,
    per_target,
    record,
    whole,
)
from orchestrator.contract.flags import BUILD_TYPES
from orchestrator.contract.inputs import OnMismatch
from orchestrator.contract.model import Allocator, CxxRuntime, Sanitizer

_ONLY = listed(), "The architectures, boards or targets that it is for. Default: all."
_OPTIONS = named(listed()), "The recipe's options."
_SOURCE = {
    "path": (per_target(), "A folder or archive, from the manifest's folder."),
    "url": (per_target(), "An archive to download."),
    "wheel": (per_target(), "A Python wheel."),
    "debian": (per_target(), "A file in Debian's pool."),
    "sha256": (per_target(), "The checksum of the download."),
    "sha1": (per_target(), "How Debian's snapshot archive names the file."),
}


def manifest_schema() -> Shape:
    known = {
        "format": ({"enum": [manifest.FORMAT]}, "The format of this file."),
        "name": (TEXT, "The project, and the program that `run` starts."),
        "targets": (
            listed(offering(targets.shipped_board_names())),
            "BOARD, BOARD/SYSTEM or a target file. Default: native.",
        ),
        "abi": (_abi(), "Choices in the contract."),
        "requires": (_by_name("requirement"), "Libraries built from recipes."),
        "prebuilt": (_by_name("prebuilt"), "Libraries that somebody else compiled."),
        "toolchain": (per_target(_defined("toolchain")), "Which compiler builds."),
        "sysroot": (listed(_defined("sysroot")), "The board's own headers and libraries."),
        "build": (_build(), "How your own code is built."),
        "data": (listed(), "Files, folders or globs to stage."),
        "models": (listed(), "Models to check and stage."),
        "tests": (listed(listed()), "Commands that each begin with a staged program."),
        "audit": (_audit(), "How the stage is audited."),
        "matrix": (_matrix(), "The combinations to build and test."),
        "image": (_image(), "The Docker images to build in and to ship in."),
    }
    definitions = {
        "requirement": listed(either(TEXT, _requirement())),
        "prebuilt": either(TEXT, _prebuilt()),
        "toolchain": _toolchain(),
        "sysroot": _sysroot(),
        "cells": record(matrix.AXIS_KEYS, _axes()),
    }
    top = whole("A crossarm manifest", record(manifest.KEYS, known, ["name"]))
    return {**top, "definitions": definitions}


def _defined(name: str) -> Shape:
    return {"$ref": f"#/definitions/{name}"}


def _by_name(definition: str) -> Shape:
    return listed(either(TEXT, named(_defined(definition))))


def _abi() -> Shape:
    def or_auto(values: Iterable[str]) -> Shape:
        return choice(dict.fromkeys(["auto", *values]))

    defines = listed(either(TEXT, named(either(TEXT, NOTHING))))
    known = {
        "allocator": (or_auto(Allocator), "The one malloc of the process."),
        "cxx11_abi": (flag("auto"), "false, for the old std::string."),
        "cxx_runtime": (or_auto(CxxRuntime), "How libstdc++ is linked and shipped."),
        "debug_containers": (flag("auto"), "_GLIBCXX_DEBUG, everywhere."),
        "sanitizer": (or_auto(Sanitizer), "A sanitizer, for all code."),
        "libc_floor": (TEXT, "The oldest glibc to run on."),
        "compiler": (or_auto(pins.compiler_runtimes()), "Which pinned GCC."),
        "defines": (defines, "Macros that change layouts, given to all code."),
    }
    return record(abi.KEYS, known)


def _requirement() -> Shape:
    origin = {
        "url": (TEXT, "An archive to download."),
        "sha256": (TEXT, "The archive's checksum."),
        "git": (TEXT, "A repository."),
        "commit": (TEXT, "The commit's 40 digits."),
        "path": (TEXT, "A folder or archive, from the manifest's folder."),
        "folder": (TEXT, "The source's root within it."),
    }
    known = {
        "version": (TEXT, "Default: the recipe's own."),
        "options": _OPTIONS,
        "only": _ONLY,
        "build_type": (choice(BUILD_TYPES), "The library's own. Default: Release."),
        "source": (either(TEXT, record(archives.ORIGIN_KEYS, origin)), "In place of the recipe's."),
        "patches": (listed(), "Patch files to apply."),
        "programs": (listed(), "The recipe's programs to stage."),
    }
    return record(requirements.KEYS, known)


def _prebuilt() -> Shape:
    release = {"recipe": (TEXT, "A recipe's name."), "version": (TEXT, "The recipe's release.")}
    headers = _SOURCE | release
    headers["folders"] = listed(), "The folders that hold them."
    headers["files"] = listed(), "Single headers."
    rebuild = record(prebuilts.REBUILD_KEYS, release | {"options": _OPTIONS})
    known = _SOURCE | {
        "release": (TEXT, "A release from the catalogue."),
        "with": (listed(either(TEXT, record(prebuilts.SOURCE_KEYS, _SOURCE))), "Further parts."),
        "libraries": (listed(), "The libraries to link."),
        "plugins": (listed(), "Libraries to ship, which are opened at run time."),
        "flavour": (per_target(), "Which of several builds to take."),
        "headers": (either(TEXT, record(prebuilts.HEADER_KEYS, headers)), "Where they are."),
        "cmake_aliases": (listed(), "Further names for its CMake target."),
        "whole_archive": (flag("auto"), "Link every member of its archives."),
        "always_link": (listed(), "Libraries to link even if nothing refers to them."),
        "on_mismatch": (choice(OnMismatch), "What to do when its ABI differs."),
        "rebuild": (rebuild, "How to build it from source instead."),
        "note": (TEXT, "Shown when it is used."),
        "only": _ONLY,
    }
    return record(prebuilts.KEYS, known)


def _toolchain() -> Shape:
    known = {
        "provider": (choice(toolchains.Provider), "Where the compiler comes from."),
        "path": (TEXT, "A compiler, a vendor's folder or an SDK's environment script."),
        "flags": (listed(), "Flags that this compiler always needs."),
    }
    return either(offering(toolchains.Provider), record(toolchains.KEYS, known))


def _sysroot() -> Shape:
    repository = {
        "url": (TEXT, "The repository's address."),
        "key": (TEXT, "The file of its public key."),
        "suite": (per_target(), "Default: the Debian release's."),
        "components": (listed(), "Default: main."),
        "only": _ONLY,
    }
    repositories = listed(record(sysroots.REPOSITORY_KEYS, repository, ["url", "key"]))
    known = {
        "packages": (per_target(listed()), "NAME or NAME=VERSION."),
        "repositories": (repositories, "Further apt repositories."),
        "debian": (TEXT, "The Debian release to start from, or none."),
        "path": (per_target(), "A copy of the board's root folder."),
        "only": _ONLY,
    }
    return record(sysroots.KEYS, known)


def _build() -> Shape:
    known = {
        "system": (choice(manifest.BUILD_SYSTEMS), "Default: whichever has its file."),
        "type": (choice(BUILD_TYPES), "Default: Release."),
        "source": (TEXT, "The folder with the build file."),
        "variables": (named(either(TEXT, NOTHING)), "Given to the build system."),
    }
    return record(manifest.BUILD_KEYS, known)


def _axes() -> dict[str, tuple[Shape, str]]:
    return {
        "target": (listed(offering(targets.shipped_board_names())), "Default: the manifest's."),
        "build_type": (listed(choice(BUILD_TYPES)), "Default: build.type."),
        "allocator": (listed(choice(Allocator)), "Default: abi.allocator."),
        "options": (named(named(listed(listed()))), "The values of each recipe's options."),
    }


def _matrix() -> Shape:
    known = _axes() | {
        "include": (listed(_defined("cells")), "Further cells."),
        "exclude": (listed(_defined("cells")), "Combinations of the axes to leave out."),
    }
    return record(matrix.KEYS, known)


def _image() -> Shape:
    known = {
        "base": (TEXT, "The base of the build image."),
        "runtime_base": (per_target(), "The base of `bundle --image`."),
        "mounts": (listed(), "Paths outside the project that a build in Docker may read."),
    }
    return record(image.KEYS, known)


def _audit() -> Shape:
    waiver = {
        "rule": (TEXT, "The rule whose finding is accepted."),
        "file": (TEXT, "A glob over the names in findings."),
        "reason": (TEXT, "Why it is safe."),
    }
    known = {
        "strict": (flag(), "Fail on warnings too."),
        "waivers": (listed(record(waiver, waiver, waiver)), "Findings that you accept."),
    }
    return record(waivers.AUDIT_KEYS, known)
