"""Where glibc's loader looks for a needed library, in its order."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from orchestrator.binary.arm.build_attributes import is_soft_float_library
from orchestrator.binary.elf.records import DF_1_NODEFLIB, DT_FLAGS_1, Kind
from orchestrator.binary.elf.search_path import expand_origin
from orchestrator.binary.file_formats import describe_other_file
from orchestrator.binary.loader.board_libraries import TRIPLETS, BoardLibraries
from orchestrator.binary.loader.files import FileSet, Tree
from orchestrator.binary.loader.modules import BoardLibrary, Module, Provider
from orchestrator.binary.loader.rooted_paths import resolve_within
from orchestrator.contract.target import Arch
from orchestrator.host.errors import InputError

_PLATFORMS = {Arch.AARCH64: "aarch64", Arch.ARM: "v7l", Arch.X86_64: "x86_64"}


@dataclass(frozen=True, eq=False)
class Loaded:
    """A library in a process, with what its own searches inherit."""

    library: Provider
    origin: Path | None
    """The folder that it was found in, which is not its own when it was found through a link."""
    loaded_by: "Loaded | None"


@dataclass(frozen=True)
class Outcome:
    found: Loaded | None = None
    rejected: Module | None = None
    """A file of that name on the path, built for another machine."""
    blocker: str = ""
    """Says which file of that name stops the search by not being a library."""


class LibrarySearch:
    def __init__(
        self, files: FileSet, board: BoardLibraries, library_path: Sequence[Path] = ()
    ) -> None:
        """`library_path` stands for LD_LIBRARY_PATH, as folders on this machine."""
        if absent := next((folder for folder in library_path if not folder.is_dir()), None):
            raise InputError(
                f"--library-path {absent} is not a folder",
                "give its path on this machine; unpack a wheel or tarball to name a folder in it",
            )
        self.files = files
        self.board = board
        self._library_path = [folder.resolve() for folder in library_path]
        self._overlays = [tree for tree in files.trees if tree.installs_at_root]

    def find(self, name: str, user: Loaded) -> Outcome:
        rejected = None
        for path, tree in self._candidates(name, user):
            if isinstance(path, BoardLibrary):
                return Outcome(Loaded(path, path.path and path.path.parent, user))
            if tree is None or (real := self.files.resolve(path, tree)) is None:
                continue
            module = self.files.module_at(real, tree)
            if module is None or module.elf.kind is Kind.OBJECT:
                return Outcome(blocker=f"{tree.name_of(path)} {self._why_not(real, tree)}")
            if self.is_loadable(module):
                return Outcome(Loaded(module, path.parent, user))
            rejected = rejected or module
        return Outcome(rejected=rejected)

    def search_path(self, user: Loaded) -> tuple[str, ...]:
        """The entries that the files themselves contribute, as they are written."""
        return tuple(entry for entry, _ in (*_rpath(user), *_runpath(user)))

    def is_loadable(self, module: Module) -> bool:
        return module.elf.arch is self.board.target.arch and not is_soft_float_library(module.elf)

    def shipped_elsewhere(self, name: str, user: Module) -> Module | None:
        """The nearest audited library of that name, wherever it is."""

        def distance(module: Module) -> tuple[bool, int]:
            shared = os.path.commonpath((module.path.parent, user.path.parent))
            return not self.is_loadable(module), -len(shared)

        return min(self._shipped.get(name.rpartition("/")[2], ()), key=distance, default=None)

    @cached_property
    def _shipped(self) -> dict[str, list[Module]]:
        by_name: dict[str, list[Module]] = {}
        for module in self.files.modules:
            if module.elf.kind is Kind.SHARED:
                for name in self.files.file_names(module) | {module.soname or ""}:
                    by_name.setdefault(name, []).append(module)
        return by_name

    def _why_not(self, path: Path, tree: Tree) -> str:
        skipped = (s.reason for s in self.files.skipped if s.name == tree.name_of(path))
        return next(skipped, None) or describe_other_file(path)

    def _candidates(
        self, name: str, user: Loaded
    ) -> Iterator[tuple[Path | BoardLibrary, Tree | None]]:
        if "/" in name:
            yield from self._places(name, user)
            return
        for entry, owner in _rpath(user):
            yield from self._places(f"{entry or '.'}/{name}", owner)
        for folder in self._library_path:
            yield folder / name, self._tree_holding(folder)
        for entry, owner in _runpath(user):
            yield from self._places(f"{entry or '.'}/{name}", owner)
        library = user.library
        if isinstance(library, Module) and library.elf.dynamic_value(DT_FLAGS_1) & DF_1_NODEFLIB:
            return
        for tree in self._overlays:
            yield from ((tree.root / folder[1:] / name, tree) for folder in self.board.folders)
        if found := self.board.find(name):
            yield found, None

    def _places(
        self, text: str, owner: Loaded
    ) -> Iterator[tuple[Path | BoardLibrary, Tree | None]]:
        """A path that depends on the working folder yields nothing: no one can rely on it."""
        arch = self.board.target.arch
        lib, platform = f"lib/{TRIPLETS[arch]}", _PLATFORMS[arch]
        path = expand_origin(text, str(owner.origin), LIB=lib, PLATFORM=platform)
        if text.startswith("/"):
            yield from ((tree.root / path.lstrip("/"), tree) for tree in self._overlays)
            if self.board.root == Path("/") and (tree := self._audited_tree(path)):
                yield Path(path), tree
            elif found := self.board.at(path):
                yield found, None
        elif path.startswith("/") and isinstance(owner.library, Module):
            yield Path(path), self.files.tree_of(owner.library)
        elif (
            path.startswith("/") and self.board.root and Path(path).is_relative_to(self.board.root)
        ):
            real = resolve_within(self.board.root, str(Path(path).relative_to(self.board.root)))
            if real and (found := self.board.real_library(real)):
                yield found, None

    def _audited_tree(self, path: str) -> Tree | None:
        return next((t for t in self.files.trees if Path(path).is_relative_to(t.root)), None)

    def _tree_holding(self, folder: Path) -> Tree:
        on_disk = (tree for tree in self.files.trees if not tree.is_unpacked)
        return self._audited_tree(str(folder)) or next(on_disk, self.files.trees[0])


def _runpath(user: Loaded) -> Iterator[tuple[str, Loaded]]:
    library = user.library
    entries = library.elf.runpath if isinstance(library, Module) else library.search_path
    return ((entry, user) for entry in entries)


def _rpath(user: Loaded) -> Iterator[tuple[str, Loaded]]:
    """RPATH is inherited from every loader up to the program; a RUNPATH turns it off."""
    owner = None if any(_runpath(user)) else user
    while owner:
        if isinstance(owner.library, Module) and not owner.library.elf.runpath:
            yield from ((entry, owner) for entry in owner.library.elf.rpath)
        owner = owner.loaded_by
