"""The shipped tables of what each system's libraries define (toolchains/libraries/).

There is one file for each library. A line `= KIND [VERSION] : PLATFORM...` starts a list of names
that holds on those platforms, so what the systems have in common is written once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

from orchestrator.contract.target import Arch
from orchestrator.host.data import data_dir

STATIC_RUNTIME = "static-runtime"
"""What a compiler adds to every link: libgcc.a, libc_nonshared.a and the start files."""


class Listing(StrEnum):
    SONAME = "soname"
    NEEDS = "needs"
    VERSIONS = "versions"
    SYMBOLS = "symbols"
    COMPAT = "compat"
    """Symbols kept for old programs, which a new link cannot use."""


@dataclass(frozen=True)
class Group:
    listing: Listing
    version: str
    platforms: tuple[str, ...]
    names: tuple[str, ...]

    def __str__(self) -> str:
        title = " ".join(filter(None, ("=", self.listing, self.version, ":", *self.platforms)))
        return "\n".join((title, *self.names, ""))


def platform_name(system: str, arch: Arch) -> str:
    return f"{system}/{arch}"


@cache
def table_names() -> frozenset[str]:
    return frozenset(file.stem for file in (data_dir("toolchains") / "libraries").glob("*.txt"))


@cache
def groups(table: str) -> tuple[Group, ...]:
    if table not in table_names():
        return ()
    text = (data_dir("toolchains") / "libraries" / f"{table}.txt").read_text()
    return tuple(_parse(text))


def platforms(table: str) -> tuple[str, ...]:
    """The platforms that have this library."""
    return tuple(p for g in groups(table) if g.listing is Listing.SONAME for p in g.platforms)


def _parse(text: str) -> Iterator[Group]:
    for block in text.split("\n= ")[1:]:
        title, _, names = block.partition("\n")
        what, _, where = title.partition(" : ")
        listing, _, version = what.partition(" ")
        yield Group(Listing(listing), version, tuple(where.split()), tuple(names.split()))
