"""The binaries that a test brings: the stage's own copy of each, or one made as the stage's are."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from orchestrator.binary.elf.reader import ElfFile, is_elf, read_elf
from orchestrator.binary.elf.search_path import expand_origin
from orchestrator.binary.elf.stamps import abi_stamps, identity, link_stamp
from orchestrator.build.on_board import stage_files
from orchestrator.build.pipeline import Outcome
from orchestrator.build.testing.path_map import PathMap
from orchestrator.config.context import Context
from orchestrator.contract.guards import HOST_FOLDERS
from orchestrator.host import changes, machine, process
from orchestrator.host.cache import empty_folder
from orchestrator.host.digest import digest
from orchestrator.host.errors import InputError
from orchestrator.run.remote.folder import STAGE
from orchestrator.toolchain import programs

_LIBRARIES = STAGE / "lib"


class Binaries:
    def __init__(self, outcome: Outcome, folders: PathMap, context: Context) -> None:
        self._outcome, self._folders = outcome, folders
        self._patchelf = programs.patchelf(context)
        # Under lasting names, so that a board is not sent the same copy twice.
        self._copies = empty_folder(outcome.plan.folder / "test-programs")
        self._made: dict[Path, str] = {}
        self._staged: dict[str | None, list[PurePosixPath]] = {}
        for place, path in stage_files(outcome).items():
            if elf := self._for_target(path):
                self._staged.setdefault(identity(elf), []).append(place)

    def is_for_board(self, path: Path) -> bool:
        """Where the board has this machine's architecture, the stamp tells."""
        if not (elf := self._for_target(path)):
            return False
        real = path.resolve()
        if elf.arch != machine.architecture() or real.is_relative_to(self._folders.stage):
            return True
        in_cache = real.is_relative_to(self._folders.cache.folder().resolve())
        is_tool = in_cache and not self._folders.is_ours(real)
        return bool(abi_stamps(elf) or link_stamp(elf)) and not is_tool

    def staged_place(self, path: Path) -> PurePosixPath | None:
        if path.is_relative_to(self._folders.stage):
            return self._folders.in_stage(path)
        if not ((elf := self._for_target(path)) and (own := identity(elf))):
            return None
        places = self._staged.get(own, [])
        # All of a package's files share its identity, and a program may go by the name of its link.
        may_be_renamed = own.startswith("build-id:") and path.resolve().name == path.name
        named = [place for place in places if place.name == path.name]
        return next(iter(named or (places if may_be_renamed else ())), None)

    def brought(
        self, path: Path, place: PurePosixPath, searched: Sequence[Path]
    ) -> dict[PurePosixPath, Path]:
        """A binary, and the libraries that it is linked to and the stage lacks."""
        found, files = {place: path}, [path]
        for file in files:
            for library, source in self._libraries(file, searched):
                if library not in found:
                    found[library] = source
                    files.append(source)
        return {at: self._leading_to_stage(file, at) for at, file in found.items()}

    def _libraries(
        self, file: Path, searched: Sequence[Path]
    ) -> Iterator[tuple[PurePosixPath, Path]]:
        elf, setup = read_elf(file), self._outcome.setup
        origins = dict.fromkeys((file.resolve().parent, file.parent))
        own = [Path(expand_origin(each, at)) for each in elf.rpath + elf.runpath for at in origins]
        sysroot = setup.toolchain.sysroot
        system = (*HOST_FOLDERS, *([str(sysroot)] if sysroot != sysroot.parent else []))
        folders = [
            folder
            for folder in (*own, *searched)
            if self._folders.is_ours(folder) or not any(map(folder.is_relative_to, system))
        ]
        for name in elf.needed:
            if "/" not in name and not (self._outcome.folder / "lib" / name).exists():
                candidates = (folder / name for folder in (*folders, *setup.run_folders()))
                if found := next(filter(self._for_target, candidates), None):
                    yield _LIBRARIES / name, found

    def _leading_to_stage(self, path: Path, place: PurePosixPath) -> Path:
        """In the build folder, a binary knows the way to libraries that are not staged."""
        elf, path = read_elf(path), path.resolve()
        rpath = f"$ORIGIN/{os.path.relpath(_LIBRARIES, place.parent)}"
        is_runtime = path.is_relative_to(self._outcome.setup.toolchain.runtime.resolve())
        if is_runtime or not elf.needed:
            return path
        copy, state = self._copies / digest(path, rpath) / place.name, changes.signature(path)
        if self._made.get(copy) != state:
            shutil.copy(path, empty_folder(copy.parent) / copy.name)
            copy.chmod(0o755)
            argv = (self._patchelf, "--force-rpath", "--set-rpath", rpath, copy)
            process.check(argv, env=os.environ, hint=f"check that {path} is a sound ELF file")
            self._made[copy] = state
        return copy

    def _for_target(self, path: Path) -> ElfFile | None:
        with suppress(InputError):  # a test may well be given a damaged file
            if is_elf(path) and (elf := read_elf(path)).arch is self._outcome.plan.target.arch:
                return elf
        return None
