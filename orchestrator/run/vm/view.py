"""The files that a program sees on the virtual board, and the steps that lay them out there.

The board's own folders are its system's root, over BusyBox, under a layer in memory. This machine's
other folders keep their paths.
"""

import os
import pwd
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from orchestrator.binary.loader.rooted_paths import resolve_within
from orchestrator.host.data import data_dir

HOSTNAME = "virtual-board"
LIVE, STEADY = "host", "steady"
"""This machine's files are mounted twice. Only the second is cached, so it is several times faster,
but misses what this machine changes."""

_SYSTEM = ("bin", "boot", "dev", "etc", "proc", "run", "sbin", "sys", "usr", "var")
_PROGRAMS_AND_DEVICES = tuple(
    Path(top, name)
    for top in ("/", "/usr")
    for name in ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "dev", "proc", "sys")
)
_SHARED_MEMORY = Path("/dev/shm")
_ALWAYS_THE_BOARDS = {
    *map(Path, ("/", "/dev", "/etc", "/run", "/usr", "/usr/share", "/var")),
    _SHARED_MEMORY,
}
_DATA = (
    *("/usr/share/zoneinfo", "/usr/share/ca-certificates", "/etc/ssl/certs", "/etc/localtime"),
    *("/etc/protocols", "/etc/services", "/var/tmp"),
)
"""What a board has too, and no architecture bears on."""
_9P = "trans=virtio,version=9p2000.L,msize=512000,cache="
_QEMUS_NAME_SERVER = "10.0.2.3"


class View(Struct, frozen=True):
    root: str
    system: str
    """Its name, such as debian12."""
    steady: tuple[str, ...] = ()
    """Folders that nothing on this machine changes meanwhile."""
    hidden: tuple[tuple[str, bool], ...] = ()
    """The folders that a board would lack, and those within them that stay."""


class Step(NamedTuple):
    verb: str
    """folder, file, bind, seal, or a file system's type."""
    place: str
    source: str = "none"
    options: str = ""
    is_needed: bool = True


def mounts() -> list[Step]:
    return [
        Step("9p", f"/{LIVE}", LIVE, f"{_9P}mmap"),
        Step("9p", f"/{STEADY}", STEADY, f"{_9P}loose"),
    ]


class Layout:
    """One view on the board. It grows as programs name more of this machine's files."""

    def __init__(self, view: View, number: int) -> None:
        self._view, self._root, self._folder = view, Path(view.root), f"/views/{number}"
        self._shared: set[Path] = set()
        self.top = f"{self._folder}/top"

    def steps(self) -> Iterator[Step]:
        lower, upper, work = (f"{self._folder}/{name}" for name in ("lower", "rw/upper", "rw/work"))
        yield Step("bind", lower, f"/{STEADY}{self._root.resolve()}")
        yield Step("tmpfs", f"{self._folder}/rw")
        yield Step("folder", work)
        yield from (Step("file", f"{upper}/etc/{name}", text) for name, text in _settings())
        yield from (Step("file", upper + place, text) for place, text in self._missing_files())
        layers = f"lowerdir={lower}:/base,upperdir={upper},workdir={work}"
        yield Step("overlay", self.top, options=layers)
        yield from (Step("bind", f"{self.top}/{n}", f"/{n}") for n in ("dev", "proc", "sys"))
        yield Step("tmpfs", f"{self.top}/run")
        tops = (each for each in sorted(Path("/").iterdir()) if each.name not in _SYSTEM)
        yield from self.reaching(map(str, (*tops, *_DATA, *self._view.steady)))
        for folder in map(os.path.realpath, self._view.steady):
            yield Step("bind", self.top + folder, f"/{STEADY}{folder}", is_needed=False)
        yield from self._hiding()

    def reaching(self, paths: Iterable[str]) -> Iterator[Step]:
        """Makes these paths lead to this machine's files, where the board has none of its own."""
        for path in paths:
            for spelling in dict.fromkeys(
                (os.path.normpath(f"/{path.lstrip('/')}"), os.path.realpath(path))
            ):
                if (top := self._to_share(Path(spelling))) is not None:
                    self._shared.add(top)
                    source = f"/{LIVE}{top.resolve()}"
                    yield Step("bind", f"{self.top}{top}", source, is_needed=False)

    def _missing_files(self) -> Iterator[tuple[str, str]]:
        """Every system has these, but its libraries' packages do not."""
        if not resolve_within(self._root, "/etc/os-release"):
            name, version = re.findall(r"([a-z]*)([\d.]*)", self._view.system)[0]
            yield "/etc/os-release", f"NAME={name}\nID={name}\nVERSION_ID={version}\n"
        if not resolve_within(self._root, "/etc/ld.so.cache"):
            folder = "/usr/sbin" if (self._root / "sbin").is_symlink() else "/sbin"
            yield (
                f"{folder}/ldconfig",
                (data_dir("templates") / "runner/vm/ldconfig.sh").read_text(),
            )

    def _to_share(self, path: Path) -> Path | None:
        kept = () if path.is_relative_to(_SHARED_MEMORY) else _PROGRAMS_AND_DEVICES
        if any(map(path.is_relative_to, (*self._shared, *kept))):
            return None
        for each in (*reversed(path.parents), path):
            if not os.path.exists(each):  # noqa: PTH110 - never raises
                return None
            if each not in _ALWAYS_THE_BOARDS and not self._is_the_boards(each):
                return each
        return None

    def _is_the_boards(self, path: Path) -> bool:
        """A copy of a board's files has a /home and a /tmp too, but the project lies in ours."""
        if path.parts[1] not in (*_SYSTEM, "opt") or self._root == Path("/"):
            return False
        own = resolve_within(self._root, str(path))
        return own is not None and (not own.is_dir() or any(own.glob("*")))

    def _hiding(self) -> Iterator[Step]:
        marks = sorted(self._view.hidden)
        kept = {
            name: f"{self._folder}/kept/{n}" for n, (name, hide) in enumerate(marks) if not hide
        }
        yield from self.reaching(name for name, _ in marks)
        yield from (Step("bind", aside, self.top + name) for name, aside in kept.items())
        for name, _ in marks:
            place = self.top + name
            yield Step("bind", place, kept[name]) if name in kept else Step("tmpfs", place)
        yield from (Step("seal", self.top + name) for name, _ in marks if name not in kept)


def _settings() -> Iterator[tuple[str, str]]:
    """The files of /etc. A program runs as the user, who owns the files that it is given."""
    user, group, name, home = os.getuid(), os.getgid(), "user", "/"
    with suppress(KeyError):
        name, home = (entry := pwd.getpwuid(user)).pw_name, entry.pw_dir
    yield "passwd", f"{name}:x:{user}:{group}::{home}:/bin/sh\n" + "root:x:0:0::/:\n" * bool(user)
    yield "group", f"{name}:x:{group}:\n" + "root:x:0:\n" * bool(group)
    yield "hosts", f"127.0.0.1 localhost {HOSTNAME}\n::1 localhost\n"
    yield "resolv.conf", f"nameserver {_QEMUS_NAME_SERVER}\n"
