"""The shared libraries that a wheel's binaries load, and whether the board can run them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.binary.elf.reader import ElfFile, is_elf, read_elf
from orchestrator.binary.elf.records import Kind
from orchestrator.binary.loader.board_libraries import LIBSTDCXX, BoardLibraries
from orchestrator.contract.guards import is_host_path
from orchestrator.host import tree
from orchestrator.toolchain.wrappers import Setup

LIBGCC = "libgcc_s.so.1"


@dataclass(frozen=True)
class Libraries:
    own: dict[Path, ElfFile]
    """The wheel's binaries for the board."""
    vendored: dict[str, Path]
    """By soname, what they load from the build and the board does not have."""
    others: frozenset[str]
    """What the board or another wheel must supply."""


def libraries_of(folder: Path, setup: Setup) -> Libraries:
    """Of an unpacked wheel, as its backend left it."""
    binaries = {path: read_elf(path) for path in tree.files_under(folder) if is_elf(path)}
    own = {
        path: elf
        for path, elf in binaries.items()
        if elf.arch is setup.contract.abi.arch and elf.kind in (Kind.SHARED, Kind.EXECUTABLE)
    }
    board = BoardLibraries(setup.contract.target, setup.toolchain.board_root)
    inside = {path.name for path in own}
    folders = [*setup.run_folders(), *_linked_folders(own.values(), setup)]
    files, others = list(own.values()), set()
    vendored: dict[str, Path] = {}
    for elf in files:
        for name in (name for name in elf.needed if name not in inside | vendored.keys()):
            path = next(filter(is_elf, (each / name for each in folders)), None)
            is_runtime = path and path.parent == setup.toolchain.runtime
            # This machine's own libraries say nothing of the next one's.
            is_boards = name in (LIBSTDCXX, LIBGCC) or (
                board.root != Path("/") and board.find(name)
            )
            if path is None or (is_runtime and is_boards):
                others.add(name)
            else:
                vendored[name] = path
                files.append(read_elf(path))
    return Libraries(own, vendored, frozenset(others))


def outgrowing(files: Iterable[ElfFile], setup: Setup) -> list[ElfFile]:
    """Those that need a newer libstdc++ than the board's, which its Python may have loaded."""
    board = BoardLibraries(setup.contract.target, setup.toolchain.board_root).find(LIBSTDCXX)
    return [
        elf
        for elf in files
        if LIBSTDCXX in elf.needed
        and not (board and all(map(board.has_version, _runtime_versions(elf))))
    ]


def _runtime_versions(elf: ElfFile) -> Sequence[str]:
    return [need.version for need in elf.version_needs if need.library == LIBSTDCXX]


def _linked_folders(files: Iterable[ElfFile], setup: Setup) -> list[Path]:
    """Where the project keeps or has built libraries of its own, as its binaries remember."""
    entries = (entry for elf in files for entry in (*elf.rpath, *elf.runpath))
    folders = (Path(entry) for entry in dict.fromkeys(entries) if entry.startswith("/"))
    return [
        folder
        for folder in folders
        if not is_host_path(folder) and not folder.is_relative_to(setup.toolchain.sysroot)
    ]
