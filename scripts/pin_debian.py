"""The pins that are made of Debian's packages, for scripts/pin_tools.py."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from orchestrator.binary.elf.reader import read_elf
from orchestrator.config import pins
from orchestrator.config.context import Context
from orchestrator.config.sysroots import PackageRoot, debian_archive
from orchestrator.contract.target import Arch
from orchestrator.host.settings import Settings
from orchestrator.packages.sysroot import repositories
from orchestrator.packages.sysroot.closure import closure
from orchestrator.packages.sysroot.deb import Deb
from orchestrator.packages.sysroot.index import Entry, Index
from orchestrator.packages.sysroot.layout import Layout
from orchestrator.toolchain.debs import TOOLS

RELEASE = "trixie"
ARCHITECTURES = {Arch.AARCH64: "arm64", Arch.ARM: "armhf", Arch.X86_64: "amd64"}
PROGRAMS = {"dtc": (RELEASE, "device-tree-compiler"), "qemu-system": (RELEASE, "qemu-system-arm")}
KERNELS = {4096: "linux-image-arm64", 16384: "linux-image-arm64-16k"}
USERLAND = ("libc6", "libc-bin", "libcrypt1", "libgcc-s1", "libstdc++6", "zlib1g")
"""libc-bin has the C.UTF-8 locale."""

CONTEXT = Context(Settings(dict(os.environ)))


class Release:
    def __init__(self, codename: str, arch: Arch) -> None:
        root, moment = PackageRoot(arch, codename, ()), repositories.snapshot_moment()
        (self.archive,) = repositories.archives(root, moment, CONTEXT)
        self.index, self.arch = Index(ARCHITECTURES[arch]), arch
        signed = self.archive.release(CONTEXT)
        for text in self.archive.package_lists(signed, self.index.architecture, CONTEXT):
            self.index.add(text, 0)

    def newest(self, name: str) -> Entry:
        return self.index.versions(name)[0]

    def file(self, entry: Entry) -> Path:
        return self.archive.fetch(entry.path, entry.checksum.value, CONTEXT)

    def pin(self, entries: Sequence[Entry]) -> dict[str, object]:
        """Its version is that of the first package, as its makers number it."""
        version = re.split(r"[^\d.]", entries[0].version.rpartition(":")[2])[0]
        packages = {
            each.path: {
                "sha256": each.checksum.value,
                "sha1": hashlib.sha1(self.file(each).read_bytes()).hexdigest(),
            }
            for each in sorted(entries, key=lambda each: each.path)
        }
        return {"version": version, "packages": packages}

    def loaded_by(self, programs: Iterable[str], package: str) -> list[Entry]:
        """The packages with these programs and their libraries. Most of Depends is not loaded."""
        with tempfile.TemporaryDirectory() as scratch:
            roots = {}
            for entry in closure([package], self.index):
                roots[entry] = Path(scratch, entry.name)
                layout = Layout(roots[entry])
                Deb(self.file(entry), entry.name).unpack(layout)
                layout.finish()
            used, places = {self.newest(package): None}, list(programs)
            for place in places:
                owner = next(entry for entry, root in roots.items() if (root / place).exists())
                used[owner] = None
                needed = read_elf(roots[owner] / place).needed
                paths = (f"usr/lib/{self.arch}-linux-gnu/{name}" for name in needed)
                places += [path for path in paths if path not in places]
        return list(used)


release = cache(Release)


def for_host(host: Arch) -> Iterator[tuple[str, object]]:
    for name, (codename, package) in PROGRAMS.items():
        source = release(codename, host)
        yield name, source.pin(source.loaded_by(TOOLS[name].programs.values(), package))


def for_guests() -> Iterator[tuple[str, object]]:
    newest = release(RELEASE, Arch.AARCH64)
    yield pins.BUSYBOX, newest.pin([newest.newest("busybox-static")])
    for page_size, package in KERNELS.items():
        signed = newest.newest(package).depends[0][0].name
        yield pins.KERNELS[page_size], newest.pin([newest.newest(f"{signed}-unsigned")])
    for codename in debian_archive().releases.values():
        for arch in (Arch.AARCH64, Arch.ARM):
            source = release(codename, arch)
            yield pins.userland_name(codename, arch), source.pin([*map(source.newest, USERLAND)])
