"""Writing a root file system into a folder, so that it works from there and nothing leads out.

Links are made last, and after every folder, so nothing is ever written through one.
"""

import os
import posixpath
import re
import shutil
import tarfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

FORMAT = 1
LARGEST_ROOT = 64 << 30
MOST_MEMBERS = 2_000_000

MERGED = ("bin", "sbin", "lib", "lib32", "lib64")
_UNUSED = (
    *(f"usr/share/{name}/" for name in ("doc", "man", "info", "locale", "icons", "fonts", "help")),
    *(f"usr/lib/{name}/" for name in ("modules", "firmware", "debug", "locale")),
)
_LOADER_SETTINGS = "etc/ld.so.conf"
_LONG_AGO = (86400, 86400)  # ccache distrusts a header as new as the compile
_PATH = rb"[\w.+@/-]*"
_BOARD_PATHS = {
    ".pc": re.compile(
        rb"""(?:(?<=[\s="',])|(?<=-[IL])|(?<=-isystem))/(?:usr|opt|lib|lib64)\b""" + _PATH
    ),
    # In CMake, "/lib..." is as often the end of a path that is being put together.
    ".cmake": re.compile(
        rb"""(?:(?<=[\s";:(])|(?<=-[IL]))/(?:usr|opt|lib(?=/\S+\.so))\b""" + _PATH
    ),
}
_PROGRAM = re.compile(rb"/usr/(local/)?s?bin\b")


class UnsafeMemberError(Exception):
    pass


def is_used(name: str) -> bool:
    """Whether a build or a program under the emulator could want this file or folder."""
    return not f"{merged(name)}/".startswith(_UNUSED)


def member_content(tar: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    file = tar.extractfile(member)
    assert file
    return file


class Layout:
    def __init__(self, folder: Path, is_kept: Callable[[str], bool] = is_used) -> None:
        self.folder = folder
        self._is_kept = is_kept
        self._links: dict[str, str] = {}
        self._search_files: set[Path] = set()
        self._bytes = self._members = 0

    def add_archive(self, tar: tarfile.TarFile) -> None:
        for member in tar:
            if member.isdir():
                self.add_folder(member.name)
            elif member.issym():
                self.add_link(member.name, member.linkname)
            elif member.islnk():
                self.add_hard_link(member.name, member.linkname)
            elif member.isfile():
                self.add_file(member.name, member_content(tar, member), member.size, member.mode)

    def add_folder(self, name: str) -> None:
        if place := self._place(name):
            with _clashes(name):
                (self.folder / place).mkdir(parents=True, exist_ok=True)

    def add_file(self, name: str, content: IO[bytes], size: int, mode: int) -> None:
        self._bytes += size
        if self._bytes > LARGEST_ROOT:
            raise UnsafeMemberError(f"the sysroot would be larger than {LARGEST_ROOT >> 30} GiB")
        if place := self._place(name):
            path = self._vacated(place)
            with path.open("xb") as file:
                shutil.copyfileobj(content, file)
            path.chmod(0o755 if mode & 0o111 else 0o644)
            os.utime(path, _LONG_AGO)

    def add_hard_link(self, name: str, existing: str) -> None:
        place, source = self._place(name), self._place(existing)
        if place and source and source != place:
            if not (self.folder / source).is_file():
                raise UnsafeMemberError(f"{name} is a hard link to {existing}, which it lacks")
            self._vacated(place).hardlink_to(self.folder / source)

    def add_link(self, name: str, destination: str) -> None:
        if place := self._place(name):
            # On the board, .. at the top stays there.
            whole = posixpath.normpath(posixpath.join("/", posixpath.dirname(name), destination))
            self._links[place] = merged(whole)

    def has(self, name: str) -> bool:
        place = merged(name)
        return place in self._links or os.path.lexists(self.folder / place)

    def finish(self) -> None:
        if not self.has(_LOADER_SETTINGS):
            self._vacated(_LOADER_SETTINGS).write_text(f"include /{_LOADER_SETTINGS}.d/*.conf\n")
        for place in self._links:
            self.add_folder(posixpath.dirname(place))
        links = {name: f"usr/{name}" for name in MERGED if self.has(name)}
        for place, destination in (self._links | links).items():
            path = self.folder / place
            if destination != place and not os.path.lexists(path):
                path.symlink_to(os.path.relpath(self.folder / destination, path.parent))
        for path in self._search_files:
            _point_into(self.folder, path)

    def _place(self, name: str) -> str:
        """Empty for what is left out."""
        self._members += 1
        if self._members > MOST_MEMBERS:
            raise UnsafeMemberError(f"the sysroot would have more than {MOST_MEMBERS:,} files")
        if ".." in name.split("/"):
            raise UnsafeMemberError(f"{name} leads out of its folder")
        if len(name) > 2048 or any(len(os.fsencode(part)) > 255 for part in name.split("/")):
            raise UnsafeMemberError(f"the name {name[:80]}... is too long")
        return merged(name) if self._is_kept(merged(name)) else ""

    def _vacated(self, place: str) -> Path:
        path = self.folder / place
        with _clashes(place):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
        if path.suffix in _BOARD_PATHS:
            self._search_files.add(path)
        return path


def merged(name: str) -> str:
    """The place in a root whose /bin and /lib are those of /usr."""
    parts = [part for part in name.split("/") if part not in ("", ".")]
    return "/".join(["usr", *parts] if parts and parts[0] in MERGED else parts)


@contextmanager
def _clashes(name: str) -> Iterator[None]:
    try:
        yield
    except (FileExistsError, IsADirectoryError, NotADirectoryError):
        raise UnsafeMemberError(f"{name} needs a file and a folder of one name") from None


def _point_into(root: Path, file: Path) -> None:
    """pkg-config's and CMake's files name the board's folders, which here would be this machine's.

    They are rewritten because PKG_CONFIG_SYSROOT_DIR would also be put before the dependencies'
    paths, and CMake has nothing like it.
    """

    def moved(match: re.Match[bytes]) -> bytes:
        # A program that is named outright is to run during the build, so the board's is no use.
        return match[0] if _PROGRAM.match(match[0]) else os.fsencode(root) + match[0]

    text = file.read_bytes()
    if (changed := _BOARD_PATHS[file.suffix].sub(moved, text)) != text:
        file.unlink()  # it may be a hard link
        file.write_bytes(changed)
