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
from orchestrator.packages.sysroot.from_packages import ARCHITECTURES
from orchestrator.packages.sysroot.index import Entry, Index
from orchestrator.packages.sysroot.layout import Layout
from orchestrator.toolchain import debs

RELEASE = "trixie"
PROGRAMS = {
    "dtc": (RELEASE, "device-tree-compiler"),
    # Before 10.1, a guest cannot truncate a file that it has removed, as temporary files are.
    "qemu-system": (f"{RELEASE}-backports", "qemu-system-arm"),
}
ONLY_FOR_ARM64 = {
    "ccache": (RELEASE, "ccache"),
    "pkg-config": ("bullseye", "pkg-config"),  # later releases have pkgconf in its place
    "qemu-user": ("bookworm", "qemu-user"),  # later ones are static, and so take no plugins
    "rust": (RELEASE, "cargo-web"),  # far newer than the plain one
}
"""In place of conda-forge's. Not patchelf: 0.14.3 is too old for auditwheel, and 0.18.0 misaligns
segments."""
RUST_LIBRARY = "libstd-rust-web-dev"
KERNELS = {4096: "linux-image-arm64", 16384: "linux-image-arm64-16k"}
USERLAND = ("libc6", "libc-bin", "libcrypt1", "libgcc-s1", "libstdc++6", "zlib1g")
"""libc-bin has the C.UTF-8 locale."""

CONTEXT = Context(Settings(dict(os.environ)))


class Release:
    def __init__(self, codename: str, arch: Arch) -> None:
        self.index, self.arch = Index(ARCHITECTURES[arch]), arch
        for suite in dict.fromkeys((codename.removesuffix("-backports"), codename)):
            root, moment = PackageRoot(arch, suite, ()), repositories.snapshot_moment()
            (self.archive,) = repositories.archives(root, moment, CONTEXT)
            signed = self.archive.release(CONTEXT)
            for text in self.archive.package_lists(signed, self.index.architecture, CONTEXT):
                self.index.add(_only_qemu(text) if suite.endswith("-backports") else text, 0)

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
            used, places = {self.newest(package): None}, [f"usr/bin/{name}" for name in programs]
            for place in places:
                owner = next(entry for entry, root in roots.items() if (root / place).exists())
                used[owner] = None
                needed = read_elf(roots[owner] / place).needed
                paths = (f"usr/lib/{self.arch}-linux-gnu/{name}" for name in needed)
                places += [path for path in paths if path not in places]
        return list(used)


def _only_qemu(packages: str) -> str:
    """Mirrors soon drop a backport, so the libraries are the release's own."""
    return "\n\n".join(each for each in packages.split("\n\n") if "\nSource: qemu" in each)


release = cache(Release)


def for_host(host: Arch) -> Iterator[tuple[str, object]]:
    wanted = PROGRAMS | (ONLY_FOR_ARM64 if host is Arch.AARCH64 else {})
    for name, (codename, package) in sorted(wanted.items()):
        source = release(codename, host)
        entries = source.loaded_by(debs.PROGRAMS[name], package)
        if name == "rust":
            entries += (release(codename, arch).newest(RUST_LIBRARY) for arch in pins.HOSTS)
        yield name, source.pin(entries)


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
