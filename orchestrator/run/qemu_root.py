"""The folder for QEMU's -L, on a machine whose own libraries the emulated loader could load.

QEMU opens this machine's file wherever that folder has none. So it gets one for each of this
machine's libraries: the root's own, or else a decoy that the loader passes over.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from orchestrator.binary.loader.board_libraries import TRIPLETS, BoardLibraries, configured_folders
from orchestrator.binary.loader.rooted_paths import resolve_within
from orchestrator.config.context import Context
from orchestrator.contract.target import Arch, Target
from orchestrator.host import machine
from orchestrator.host.digest import digest

_LOADER_FILES = ("etc/ld.so.cache", "etc/ld.so.preload")
_LEVELS = "glibc-hwcaps"
# A loader tries these before the folder that they are in. iconv loads from the last.
_SUBFOLDERS = frozenset(
    {_LEVELS, "tls", "aarch64", "atomics", "v7l", "v8l", "neon", "vfp"}
    | {"x86_64", "haswell", "xeon_phi", "avx512_1", "gconv"}
)
_MULTILIB = Arch.AARCH64, Arch.ARM
_TOP = PurePosixPath("/")


def isolated(root: Path, target: Target, context: Context) -> Path:
    """`root` itself where this machine has no libraries of the target's architecture."""
    if root == Path("/") or not _has_libraries_for(target.arch):
        return root
    searched = [
        each
        for name in (
            *configured_folders(root, "/etc/ld.so.conf", set()),
            *BoardLibraries(target).folders,
        )
        for each in _with_subfolders(_TOP / os.path.normpath(name).lstrip("/"))
    ]
    hidden = sorted(each / name for each in searched for name in _names(each) if ".so" in name)
    wanted = {*(path.parent for path in hidden), _TOP / "etc"}
    wanted |= {each for each in searched if resolve_within(root, str(each))}
    folders = sorted({above for each in wanted for above in (each, *each.parents)})
    own = {each: resolve_within(root, str(each)) for each in folders}
    state = [(each, real and real.stat().st_mtime_ns) for each, real in own.items()]

    def fill(top: Path) -> None:
        for folder in folders:
            (top / folder.relative_to(_TOP)).mkdir(exist_ok=True)
        (decoy := top / ".decoy").write_bytes(_decoy(target.arch))
        listed = (each / name for each, real in own.items() if real for name in _names(real))
        for path in {*listed, *hidden}.difference(folders):
            # A link in a copy of a board's files may be absolute, and so lead to this machine's.
            real = resolve_within(root, str(path)) or (decoy if ".so" in path.name else None)
            if real and not path.name.startswith(".") and str(path)[1:] not in _LOADER_FILES:
                (top / path.relative_to(_TOP)).symlink_to(real)
        for name in _LOADER_FILES:
            if real := resolve_within(root, f"/{name}"):
                (top / name).symlink_to(real)
            else:
                (top / name).touch()

    folder = context.cache.folder("aids", f"root-{digest(root, target.arch, state, hidden)}")
    return context.cache.filled(folder, "a root", context.progress, fill)


def _has_libraries_for(arch: Arch) -> bool:
    """With Debian's multiarch, any machine may. A cross compiler alone puts none in that folder."""
    host, multiarch = machine.architecture(), _names(Path("/usr/lib", TRIPLETS[arch]))
    return host == arch or (host, arch) == _MULTILIB or any(".so" in name for name in multiarch)


def _with_subfolders(folder: PurePosixPath) -> Iterator[PurePosixPath]:
    yield folder
    for name in _names(folder):
        is_tried = name in _SUBFOLDERS or folder.name == _LEVELS
        if is_tried and name not in folder.parts and Path(folder, name).is_dir():
            yield from _with_subfolders(folder / name)


def _names(folder: PurePosixPath | Path) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)  # noqa: PTH208 - thousands, of which only the names matter
    return []


def _decoy(arch: Arch) -> bytes:
    """The header of a library for no machine. Any other file would stop the loader's search."""
    identity = b"\x7fELF" + bytes([1 if arch is Arch.ARM else 2, 1, 1])
    return struct.pack("<16sHHI40x", identity, 3, 0, 1)
