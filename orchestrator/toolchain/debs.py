"""Installing pinned Debian packages into the cache, with no dpkg and no root."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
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
_MOVED = "usr/libexec"
_LOADERS = {"aarch64": "ld-linux-aarch64.so.1", "x86_64": "ld-linux-x86-64.so.2"}


PROGRAMS = {
    "ccache": ("ccache",),
    "dtc": ("dtc",),
    "pkg-config": ("pkg-config",),
    "qemu-system": ("qemu-system-aarch64",),
    "qemu-user": ("qemu-aarch64", "qemu-arm", "qemu-x86_64"),
    "rust": ("cargo", "rustc", "rustdoc"),
}
"""What each pin keeps of /usr/bin."""
_ALSO_KEPT = (
    *("usr/lib/rustlib/*", "usr/share/doc/libstd-rust*-dev/copyright"),
    "usr/bin/*-pkg-config",  # the program is a hard link to it
)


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
    root.mkdir(exist_ok=True)
    layout = Layout(root, is_kept)
    for package in packages(pin, context):
        package.unpack(layout)
    layout.finish()


def install_programs(pin: Pin, prefix: Path, context: Context) -> None:
    """A script takes each one's place, so that they find each other as they would under /usr."""
    names = PROGRAMS[pin.name]
    patterns = (f"{_libraries()}/*.so*", *(f"usr/bin/{name}" for name in names), *_ALSO_KEPT)

    def is_kept(place: str) -> bool:
        return "/gconv/" not in place and any(fnmatchcase(place, each) for each in patterns)

    unpack(pin, prefix, is_kept, context)
    (prefix / _MOVED).mkdir()
    for name in names:
        (script := prefix / "bin" / name).rename(prefix / _MOVED / name)
        values = {"argv": command(script), "is_rust": pin.name == "rust"}
        text = templates.render("toolchain/own-loader.sh.j2", **values)
        script.write_text(text, errors="surrogateescape")
        script.chmod(0o755)


def command(script: Path) -> tuple[str, ...]:
    """What a program's script runs: its own loader, so that this machine's C library does not
    matter."""
    prefix = script.parent.parent
    libraries, program = prefix / _libraries(), prefix / _MOVED / script.name
    loader = libraries / _LOADERS[machine.architecture()]
    return str(loader), "--inhibit-cache", "--library-path", str(libraries), str(program)


def _libraries() -> str:
    return f"usr/lib/{machine.architecture()}-linux-gnu"
