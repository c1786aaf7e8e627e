"""Write toolchains/libraries/ from Debian's packages. Run on Debian, with crossarm installed."""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from debian_packages import unpack_packages

from orchestrator.binary.elf.archive import read_objects
from orchestrator.binary.elf.reader import is_elf, read_elf
from orchestrator.binary.loader.library_tables import STATIC_RUNTIME, Group, Listing, platform_name
from orchestrator.contract.target import Arch
from orchestrator.host.errors import CrossarmError

TABLES = Path(__file__).resolve().parent.parent / "toolchains" / "libraries"
HEADING = "# Written by scripts/library_tables.py from Debian's packages. Do not edit.\n"
# No Debian system is without these: apt and dpkg need them.
RUNTIME_PACKAGES = ("libc6", "libgcc-s1", "libstdc++6", "zlib1g", "libcrypt1")
STATIC_FILES = ("libgcc.a", "libc_nonshared.a", "crt1.o", "crti.o", "crtbegin.o", "crtend.o")
# Tools that are preloaded or opened by glibc itself, and that nothing links to.
NOT_LINKED = ("libnss_", "libmemusage", "libpcprofile", "libSegFault", "libc_malloc_debug")
DEBIAN_ARCHITECTURES = {Arch.AARCH64: "arm64", Arch.ARM: "armhf", Arch.X86_64: "amd64"}


@dataclass(frozen=True)
class Release:
    system: str
    suite: str
    gcc: int
    architectures: tuple[Arch, ...] = (Arch.AARCH64, Arch.X86_64)


RELEASES = (
    Release("debian11", "bullseye", 10),
    Release("debian11-armhf", "bullseye", 10, (Arch.ARM,)),
    Release("debian12", "bookworm", 12),
    Release("debian12-armhf", "bookworm", 12, (Arch.ARM,)),
    Release("debian13", "trixie", 14),
    Release("debian13-armhf", "trixie", 14, (Arch.ARM,)),
)


@dataclass(frozen=True)
class Entry:
    table: str
    listing: Listing
    version: str
    name: str


def entries(root: Path) -> Iterator[Entry]:
    folders = (*root.glob("lib/*-linux-*"), *root.glob("usr/lib/*-linux-*"))
    for path in (path for folder in folders for path in folder.glob("*.so*")):
        if not path.is_symlink() and is_elf(path) and not path.name.startswith(NOT_LINKED):
            yield from shared_entries(path)
    yield Entry(STATIC_RUNTIME, Listing.SONAME, "", STATIC_RUNTIME)
    for path in (path for name in STATIC_FILES for path in root.rglob(name)):
        for symbol in (symbol for elf in read_objects(path) for symbol in elf.exports):
            yield Entry(STATIC_RUNTIME, Listing.SYMBOLS, "", symbol.name)


def shared_entries(path: Path) -> Iterator[Entry]:
    elf = read_elf(path)
    table = elf.soname or path.name
    yield Entry(table, Listing.SONAME, "", table)
    yield from (Entry(table, Listing.NEEDS, "", name) for name in elf.needed)
    yield from (Entry(table, Listing.VERSIONS, "", name) for name in elf.version_definitions)
    for symbol in elf.exports:
        if symbol.name != symbol.version:
            listing = Listing.SYMBOLS if symbol.is_default_version else Listing.COMPAT
            yield Entry(table, listing, symbol.version, symbol.name)


def write_tables(platforms: dict[Entry, set[str]]) -> None:
    tables: dict[str, dict[tuple[Listing, str, tuple[str, ...]], list[str]]] = {}
    for entry, where in platforms.items():
        key = (entry.listing, entry.version, tuple(sorted(where)))
        tables.setdefault(entry.table, {}).setdefault(key, []).append(entry.name)
    TABLES.mkdir(exist_ok=True)
    for stale in TABLES.glob("*.txt"):
        stale.unlink()
    for table, lists in tables.items():
        blocks = (str(Group(*key, tuple(sorted(lists[key])))) for key in sorted(lists))
        (TABLES / f"{table}.txt").write_text(HEADING + "".join(blocks))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the downloads")
    work = parser.parse_args().work
    platforms: dict[Entry, set[str]] = defaultdict(set)
    for release in RELEASES:
        packages = (*RUNTIME_PACKAGES, "libc6-dev", f"libgcc-{release.gcc}-dev")
        for arch in release.architectures:
            platform = platform_name(release.system, arch)
            print(platform, file=sys.stderr)
            root = unpack_packages(packages, release.suite, DEBIAN_ARCHITECTURES[arch], work)
            for entry in entries(root):
                platforms[entry].add(platform)
    write_tables(platforms)


if __name__ == "__main__":
    try:
        main()
    except CrossarmError as error:
        sys.exit(f"{error.message}\nfix: {error.hint}")
