"""Installing pinned Debian packages into the cache, with no dpkg and no root."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.config.archives import DebianSource
from orchestrator.config.context import Context
from orchestrator.config.pins import Pin
from orchestrator.host import machine, templates
from orchestrator.host.progress import Progress
from orchestrator.packages import debian
from orchestrator.packages.sysroot.layout import Layout

if TYPE_CHECKING:
    from orchestrator.packages.sysroot.deb import Deb

_DOWNLOADS_AT_ONCE = 4
_LOADERS = {"aarch64": "ld-linux-aarch64.so.1", "x86_64": "ld-linux-x86-64.so.2"}


@dataclass(frozen=True)
class Tool:
    programs: Mapping[str, str]
    """Each one's path in the packages, by its name in bin/."""


TOOLS = {
    "dtc": Tool({"dtc": "usr/bin/dtc"}),
    "qemu-system": Tool({"qemu-system-aarch64": "usr/bin/qemu-system-aarch64"}),
}


def fetch(pin: Pin, context: Context) -> list[Path]:
    sources = [DebianSource(path, sha256, pin.sha1s[path]) for path, sha256 in pin.packages.items()]
    if len(sources) == 1:
        return [debian.fetch(sources[0], context)]
    silent, files = context.reporting_to(Progress()), []
    pool = ThreadPoolExecutor(_DOWNLOADS_AT_ONCE)
    try:
        with context.progress.step(f"Fetching the {len(sources)} packages of {pin.name}") as step:
            for file in pool.map(lambda each: debian.fetch(each, silent), sources):
                files.append(file)
                step.advance(len(files), len(sources))
    finally:
        pool.shutdown(cancel_futures=True)
    return files


def packages(pin: Pin, context: Context) -> Iterator["Deb"]:
    from orchestrator.packages.sysroot.deb import Deb  # noqa: PLC0415 - python-debian is slow

    files = fetch(pin, context)
    with context.progress.step(f"Installing {pin.name}"):
        yield from (Deb(file, path) for file, path in zip(files, pin.packages, strict=True))


def unpack(pin: Pin, root: Path, is_kept: Callable[[str], bool], context: Context) -> None:
    root.mkdir()
    layout = Layout(root, is_kept)
    for package in packages(pin, context):
        package.unpack(layout)
    layout.finish()


def install_programs(pin: Pin, prefix: Path, context: Context) -> None:
    """Each starts through its own loader, so that this machine's C library does not matter."""
    host, root, programs = machine.architecture(), prefix / "root", TOOLS[pin.name].programs
    libraries = f"usr/lib/{host}-linux-gnu"

    def is_kept(place: str) -> bool:
        is_library = fnmatchcase(place, f"{libraries}/*.so*") and "/gconv/" not in place
        return is_library or place in programs.values()

    unpack(pin, root, is_kept, context)
    loader = [root / libraries / _LOADERS[host], "--inhibit-cache", "--library-path"]
    (prefix / "bin").mkdir()
    for name, place in programs.items():
        argv = [*loader, root / libraries, root / place]
        text = templates.render("toolchain/driver.sh.j2", argv=argv, variables={}, path_first=())
        (prefix / "bin" / name).write_text(text, errors="surrogateescape")
        (prefix / "bin" / name).chmod(0o755)
