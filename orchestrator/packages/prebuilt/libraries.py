"""The libraries in a prebuilt's tree, and those that the manifest selects."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from orchestrator.binary.elf import archive, reader
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.elf.records import Kind
from orchestrator.binary.file_formats import describe_other_file
from orchestrator.config.prebuilts import Prebuilt
from orchestrator.config.values import Text
from orchestrator.contract.conflicts import RefusalError
from orchestrator.contract.model import Allocator
from orchestrator.contract.target import Target
from orchestrator.host.errors import InputError, suggest
from orchestrator.packages.prebuilt.sources import Tree

# Wheels add a hash to the libraries that they carry: libgomp-24e2ab19.so.1.0.0
_FILE_NAME = re.compile(
    r"(?:lib)?(?P<name>.+?)(?:-[0-9a-f]{8})*(?:\.so(?:\.[0-9][\w.]*)?|(?P<static>\.a))"
)
_PYTHON_MODULE = re.compile(r"\.(cpython-|abi3\.)")

# The process gets one of each from the board or the toolchain, never from a prebuilt.
PLATFORM_LIBRARIES = frozenset({"c", "m", "dl", "rt", "pthread", "util", "stdc++", "gcc_s"})
OPENMP_RUNTIMES = frozenset({"gomp", "omp", "iomp5"})
ALLOCATORS = frozenset({"jemalloc", "mimalloc", "tcmalloc", "tcmalloc_minimal", "tbbmalloc_proxy"})
RECIPE_ALLOCATORS = {"libjemalloc.so.2": Allocator.JEMALLOC, "libmimalloc.so.2": Allocator.MIMALLOC}


@dataclass(frozen=True)
class Library:
    path: Path
    shown: str
    """Its path within the prebuilt."""
    opened_as: str | None = None
    """The file name that a plugin is asked for by."""

    @property
    def name(self) -> str:
        return link_name(self.path.name)

    @property
    def is_static(self) -> bool:
        return self.path.suffix == ".a"

    @property
    def folder(self) -> Path:
        return Path(self.shown).parent

    @cached_property
    def objects(self) -> tuple[ElfFile, ...]:
        return archive.read_objects(self.path)

    @property
    def soname(self) -> str | None:
        return None if self.is_static else self.objects[0].soname

    @property
    def file_name(self) -> str:
        """In its package, and in a stage."""
        if self.is_static:
            return f"lib{self.name}.a"
        return self.opened_as or Path(self.soname or self.path.name).name

    @property
    def needed(self) -> tuple[str, ...]:
        return () if self.is_static else self.objects[0].needed

    @property
    def is_what_l_finds(self) -> bool:
        plain = self.path.with_name(f"lib{self.name}.so")
        return plain.exists() and plain.samefile(self.path)

    def fits(self, target: Target) -> bool:
        return all(each.arch is target.arch for each in self.objects)


def link_name(file_name: str) -> str:
    """What -l would call it."""
    match = _FILE_NAME.fullmatch(file_name)
    return match["name"].removesuffix("-static") if match else file_name


def find_libraries(prebuilt: Prebuilt, trees: Sequence[Tree], target: Target) -> list[Library]:
    """Those for the target's architecture, each once, under the name of its real file."""
    parts = [(tree, _libraries_in(tree)) for tree in trees]
    has_any = any(libraries for _, libraries in parts)
    found: list[Library] = []
    for tree, libraries in parts:
        if libraries:
            found += _fitting(prebuilt, tree, libraries, target)
        elif not (has_any and _is_development_part(tree)):
            raise _no_library(prebuilt, tree)
    return found


def lost_shared_library(
    prebuilt: Prebuilt, linked: Sequence[Library], available: Sequence[Library]
) -> str | None:
    """Says so if an archive is linked only because the link beside it leads nowhere."""
    shared = {each.name for each in available if not each.is_static}
    for each in linked:
        link = each.path.with_name(f"lib{each.name}.so")
        if each.name not in shared and _is_dangling(link):
            return (
                f"{each.path.name} is linked, as {link.name} {_described(link)}; for the shared "
                f"library, {_add_runtime_part(prebuilt)}"
            )
    return None


def _named_as_libraries(tree: Tree) -> list[Path]:
    return [path for path in tree.files if _FILE_NAME.fullmatch(path.name)]


def _libraries_in(tree: Tree) -> list[Library]:
    found: dict[Path, Library] = {}
    for path in sorted(_named_as_libraries(tree), key=lambda path: (tree.root / path).is_symlink()):
        file = tree.root / path
        if _is_library(file):
            found.setdefault(file.resolve(), Library(file, str(path)))
    return sorted(found.values(), key=lambda library: library.shown)


def _is_development_part(tree: Tree) -> bool:
    """As a -dev package is: headers, and at most links to another part's libraries."""
    has_headers = any("include" in path.parts[:-1] for path in tree.files)
    return has_headers and all(_is_dangling(tree.root / path) for path in _named_as_libraries(tree))


def _is_dangling(file: Path) -> bool:
    return file.is_symlink() and not file.exists()


def _described(file: Path) -> str:
    if _is_dangling(file):
        return f"is a link to {file.readlink()}, which is not there"
    return describe_other_file(file)


def _add_runtime_part(prebuilt: Prebuilt) -> str:
    return f"add the package that holds that file under prebuilt.{prebuilt.name}.with"


def _no_library(prebuilt: Prebuilt, tree: Tree) -> InputError:
    named = _named_as_libraries(tree)
    why = "".join(f"; {path} {_described(tree.root / path)}" for path in named[:3])
    return prebuilt.place.error(
        f"prebuilt {prebuilt.name}: {tree.origin} "
        + (f"holds no library{why}" if tree.files else "is empty"),
        _add_runtime_part(prebuilt)
        if any(_is_dangling(tree.root / path) for path in named)
        else "name a folder or an archive that holds lib*.so or lib*.a files",
    )


def _fitting(
    prebuilt: Prebuilt, tree: Tree, libraries: Sequence[Library], target: Target
) -> list[Library]:
    if fitting := [library for library in libraries if library.fits(target)]:
        return fitting
    odd = next(each for each in libraries[0].objects if each.arch is not target.arch)
    raise RefusalError(
        "wrong-architecture",
        f"prebuilt {prebuilt.name} has nothing for {target.name}, which is {target.arch}",
        [f"{libraries[0].shown} in {tree.origin} is for {odd.machine_name}"],
        "give it a path for each architecture, or limit it with 'only'",
    )


def select(patterns: Sequence[Text], libraries: Sequence[Library]) -> list[Library]:
    """Without patterns, all that a program would link."""
    if not patterns:
        runtimes = PLATFORM_LIBRARIES | OPENMP_RUNTIMES | ALLOCATORS
        return [
            library
            for library in libraries
            if library.name not in runtimes and not _PYTHON_MODULE.search(library.path.name)
        ] or list(libraries)
    selected: list[Library] = []
    for pattern in patterns:
        matches = [library for library in libraries if _matches(library, pattern.text())]
        if not matches:
            raise _no_match(pattern, libraries)
        selected += [library for library in matches if library not in selected]
    return selected


def of_one_kind(libraries: Sequence[Library], *, prefer_static: bool) -> list[Library]:
    """Of libx.so and libx.a, the preferred one."""
    preferred = {each.name for each in libraries if each.is_static == prefer_static}
    return [
        each for each in libraries if each.is_static == prefer_static or each.name not in preferred
    ]


def of_one_version(prebuilt: Prebuilt, libraries: Sequence[Library]) -> list[Library]:
    """Of libx.so.1 and libx.so.2, the one that libx.so stands for, as a linker would take."""
    chosen = []
    for name in dict.fromkeys(each.name for each in libraries):
        versions = [each for each in libraries if each.name == name]
        versions = [each for each in versions if each.is_what_l_finds] or versions
        if len({each.soname for each in versions}) > 1:
            raise prebuilt.place.error(
                f"prebuilt {prebuilt.name} has several versions of {name}: "
                + ", ".join(each.shown for each in versions),
                f"name one file in prebuilt.{prebuilt.name}.libraries",
            )
        chosen.append(versions[0])
    return chosen


def with_needed(selected: Sequence[Library], available: Sequence[Library]) -> list[Library]:
    """The selection, then what the loader would ask this prebuilt for; near ones are preferred."""
    found = list(selected)
    for library in found:
        for name in library.needed:
            is_provided = link_name(name) in PLATFORM_LIBRARIES or name in RECIPE_ALLOCATORS
            if is_provided or any(_answers(e, name) for e in found):
                continue
            candidates = [each for each in available if _answers(each, name)]
            found += sorted(candidates, key=lambda each: each.folder != library.folder)[:1]
    return found


def find_plugins(
    patterns: Sequence[Text], available: Sequence[Library], near: Path
) -> list[Library]:
    """Shared libraries that are opened by name. Of several with one name, the one in `near`."""
    shared = [each for each in available if not each.is_static]
    found: dict[str, Library] = {}
    for pattern in patterns:
        for each in sorted(select([pattern], shared), key=lambda each: each.folder != near):
            name = _opened_as(each, pattern.text())
            found.setdefault(name, replace(each, opened_as=name))
    return list(found.values())


def _opened_as(plugin: Library, pattern: str) -> str:
    """The file name that the manifest gives, else the soname, if the maker has such a file."""
    for name in (Path(pattern).name, Path(plugin.soname or "").name):
        file = plugin.path.parent / name
        if os.path.isfile(file) and file.samefile(plugin.path):  # noqa: PTH113 - takes any name
            return name
    return plugin.path.name


def _answers(library: Library, needed: str) -> bool:
    if library.opened_as:
        return needed == library.opened_as
    return needed in (library.soname, library.path.name)


def _is_library(file: Path) -> bool:
    if archive.is_archive(file):
        return bool(archive.read_objects(file))
    return reader.is_elf(file) and reader.read_elf(file).kind is Kind.SHARED


def _matches(library: Library, pattern: str) -> bool:
    suffix = ".a" if library.is_static else ".so"
    names = (library.name, f"lib{library.name}", f"lib{library.name}{suffix}", library.path.name)
    return any(fnmatch(name, pattern) for name in (*names, library.shown))


def _no_match(pattern: Text, libraries: Sequence[Library]) -> InputError:
    return pattern.error(
        f'no library of this architecture matches "{pattern.text()}"',
        suggest(pattern.text(), {library.name for library in libraries}),
    )
