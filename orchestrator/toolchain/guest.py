"""What a virtual board boots: Debian's arm64 kernels, BusyBox, and each system's own libraries."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path, PurePosixPath
from shutil import copyfileobj

from orchestrator.config.context import Context
from orchestrator.config.pins import Pin
from orchestrator.host.compression import decompressed
from orchestrator.host.errors import WorkError
from orchestrator.packages.sysroot.layout import is_used, member_content
from orchestrator.toolchain import debs

_DRIVERS = ("9p", "9pnet_virtio", "overlay", "virtio_net")
_DEPENDS = re.compile(rb"\0depends=([\w,-]*)\0")
_BUSYBOX = "usr/bin/busybox"


@dataclass(frozen=True)
class Kernel:
    version: str
    """As `uname -r` prints it."""
    image: Path
    modules: tuple[Path, ...]
    """Each comes after those that it needs."""


def kernel_in(prefix: Path) -> Kernel:
    (image,) = prefix.glob("vmlinuz-*")
    modules = tuple(sorted(prefix.glob("*.ko")))
    return Kernel(image.name.removeprefix("vmlinuz-"), image, modules)


def busybox_in(prefix: Path) -> Path:
    return prefix / "root" / _BUSYBOX


def install_kernel(pin: Pin, prefix: Path, context: Context) -> None:
    modules: dict[str, bytes] = {}  # the package takes seconds to read, so it is read once
    for package in debs.packages(pin, context):
        with package.opened("data") as tar:
            for member in filter(lambda each: each.isfile(), tar):
                name = PurePosixPath(member.name).name
                if name.startswith("vmlinuz-"):
                    with (prefix / name).open("wb") as image:
                        copyfileobj(member_content(tar, member), image)
                elif ".ko" in PurePosixPath(name).suffixes:
                    modules[_module_name(name)] = member_content(tar, member).read()
    ordered = dict(each for name in _DRIVERS for each in _with_needs(name, modules))
    for number, (name, content) in enumerate(ordered.items()):
        (prefix / f"{number:02}-{name}.ko").write_bytes(content)


def install_busybox(pin: Pin, prefix: Path, context: Context) -> None:
    debs.unpack(pin, prefix / "root", _BUSYBOX.__eq__, context)


def install_userland(pin: Pin, prefix: Path, context: Context) -> None:
    def is_kept(place: str) -> bool:
        return is_used(place) or place.startswith("usr/lib/locale/")

    debs.unpack(pin, prefix / "root", is_kept, context)


def _module_name(name: str) -> str:
    return name.partition(".")[0].replace("-", "_")


def _with_needs(name: str, modules: Mapping[str, bytes]) -> Iterator[tuple[str, bytes]]:
    """The package has no modules.dep, as depmod writes that on the board."""
    if name not in modules:
        raise WorkError(
            f"the pinned kernel has no module {name}", "run `crossarm lock --update tool`"
        )
    content = decompressed(BytesIO(modules[name])).read()
    needs = _DEPENDS.search(content)
    for need in filter(None, needs[1].decode().split(",") if needs else ()):
        yield from _with_needs(_module_name(need), modules)
    yield name, content
