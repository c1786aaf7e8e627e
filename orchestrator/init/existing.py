"""Whose folder this is: a project that crossarm can adopt, somebody's other code, or nobody's."""

import os
from collections.abc import Container, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from orchestrator.build.systems import build_system, find_build_system
from orchestrator.config.manifest import BUILD_SYSTEMS, Manifest
from orchestrator.host.errors import InputError
from orchestrator.host.tree import BUILD_FOLDER_MARK

# For each kind of project: the files that describe one, and the endings of its sources.
_KINDS = {
    "Python": ("setup.py setup.cfg pyproject.toml requirements.txt Pipfile", "py pyx ipynb"),
    "Go": ("go.mod go.work", "go"),
    "Rust": ("", "rs"),
    "JavaScript": ("package.json binding.gyp", "js mjs ts jsx tsx"),
    "Java or Kotlin": ("pom.xml build.gradle build.gradle.kts", "java kt"),
    ".NET": ("*.csproj *.sln", "cs fs"),
    "Swift": ("Package.swift", "swift"),
    "Zig": ("build.zig", "zig"),
    "Ruby": ("Gemfile *.gemspec", "rb"),
    "Haskell": ("*.cabal stack.yaml", "hs"),
    "Elixir or Erlang": ("mix.exs rebar.config", "ex erl"),
    "Dart": ("pubspec.yaml", "dart"),
    "qmake": ("*.pro", ""),
    "PlatformIO or Arduino": ("platformio.ini", "ino"),
    "C or C++": (
        "*.vcxproj xmake.lua premake5.lua wscript BUILD.gn build.ninja conanfile.txt vcpkg.json",
        "c cc cpp cxx c++ h hh hpp hxx cu s asm",
    ),
    "Fortran": ("fpm.toml", "f f90"),
    "source": ("", "ada adb d jl lua m ml mm nim pas php pl r scala"),
}
_COMPILED = ("C or C++", "Fortran", "Go", "Rust", "Zig")


@dataclass(frozen=True)
class Code:
    kind: str
    file: Path
    """What shows it, from the folder."""
    is_buildable: bool = False


def build_system_in(folder: Path) -> tuple[str, bool] | None:
    """Its name, and whether a manifest must say so."""
    try:
        name = find_build_system(Manifest(name="", folder=folder))[0].name
    except InputError:
        return None
    # Beside a Rust program, a makefile holds shortcuts for Cargo.
    if name == "make" and (folder / "Cargo.toml").is_file() and _has_rust_program(folder):
        return "cargo", True
    return name, False


def has_compiled_sources(folder: Path) -> bool:
    endings = {each for kind in _COMPILED for each in _KINDS[kind][1].split()}
    return any(file.suffix[1:].lower() in endings for file in _files(folder))


def _has_rust_program(folder: Path) -> bool:
    packages = ("", "*/", "*/*/")
    patterns = (f"{at}src/{name}" for at in packages for name in ("main.rs", "bin/*.rs"))
    return any(any(folder.glob(pattern)) for pattern in patterns)


def code_in(folder: Path, passed_over: Container[Path] = ()) -> Code | None:
    """The project file that is nearest to the top, or else the nearest source file."""
    systems = {file: name for name in BUILD_SYSTEMS for file in build_system(name).build_files}
    source = None
    for file in (each for each in _files(folder) if each not in passed_over):
        if file.name in systems:
            return Code(systems[file.name], file, is_buildable=True)
        for kind, (markers, endings) in _KINDS.items():
            if any(fnmatchcase(file.name, marker) for marker in markers.split()):
                return Code(kind, file)
            if source is None and file.suffix[1:].lower() in endings.split():
                source = Code(kind, file)
    return source


def _files(folder: Path) -> Iterator[Path]:
    """Level by level. Hidden folders, virtual environments and crossarm's builds are no code."""
    waiting = [Path()]
    for relative in waiting:
        _, folders, files = next(os.walk(folder / relative), ("", [], []))
        if {"pyvenv.cfg", "CACHEDIR.TAG", BUILD_FOLDER_MARK}.isdisjoint(files):
            yield from (relative / name for name in sorted(files) if not name.startswith("."))
            inner = (relative / name for name in sorted(folders) if not name.startswith("."))
            waiting += (each for each in inner if not (folder / each).is_symlink())
