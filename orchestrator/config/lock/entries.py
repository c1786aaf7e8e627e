"""What a lock holds: everything that a build is made from, by version and SHA-256."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

from orchestrator.contract.target import NATIVE, Target
from orchestrator.host import credentials
from orchestrator.host.digest import long_digest


class Kind(StrEnum):
    """In the order of the file, where what changes most comes first."""

    RECIPE = "recipe"
    SOURCE = "source"
    PREBUILT = "prebuilt"
    IMAGE = "image"
    SYSROOT = "sysroot"
    TOOL = "tool"


@dataclass(frozen=True, order=True)
class File:
    """A tool's conda package, named by its path in the channel; or a sysroot's package."""

    name: str
    sha256: str
    version: str = ""
    path: str = ""
    repository: int = 0
    """Which of the sysroot's repositories has the path. Debian's own comes last."""


@dataclass(frozen=True, order=True)
class Entry:
    kind: Kind
    name: str
    version: str
    sha256: str
    """Of its one file, or else of its content."""
    origin: str = ""
    """A file's name, a commit or what was asked for; never an address or a path."""
    host: str = ""
    """The architecture of the build machines that use it, unless all do."""
    targets: tuple[str, ...] = ()
    """The labels of those that use it. Tools and the image have none."""
    files: tuple[File, ...] = ()

    def __post_init__(self) -> None:
        # An address may end in a token, which is then the file's name.
        object.__setattr__(self, "origin", credentials.with_names(self.origin))

    @property
    def content(self) -> "Entry":
        return replace(self, targets=())


@dataclass(frozen=True)
class Lock:
    targets: tuple[str, ...] = ()
    entries: tuple[Entry, ...] = ()
    emulated: bool = False
    """Whether it covers builds with --emulated too."""

    def of(self, kind: Kind, name: str | None = None) -> list[Entry]:
        return [each for each in self.entries if each.kind is kind and name in (None, each.name)]

    def image_digest(self, reference: str) -> str | None:
        name, tag = image_name(reference)
        images = (each for each in self.of(Kind.IMAGE, name) if each.version == tag)
        return next((f"sha256:{each.sha256}" for each in images), None)


def image_name(reference: str) -> tuple[str, str]:
    """Its name and tag, without the registry: any mirror that has the digest will do."""
    name, _, tag = reference.partition("@")[0].rpartition("/")[2].partition(":")
    return name, tag or "latest"


def label(target: Target) -> str:
    """`native` is another target on each kind of build machine, whatever system that runs."""
    return f"{NATIVE}/{target.arch}" if target.is_native else target.name


def of_files(kind: Kind, name: str, version: str, files: Iterable[File], origin: str = "") -> Entry:
    """Its hash stands for the list, so that a line which an edit or a merge lost is noticed."""
    listed = tuple(sorted(files))
    sha256 = long_digest([(each.name, each.version, each.sha256) for each in listed])
    return Entry(kind, name, version, sha256, origin, files=listed)


def gathered(targets: Iterable[str], entries: Iterable[Entry], *, emulated: bool = False) -> Lock:
    """Each entry once, with all its targets, in an order that nothing else decides."""
    users: dict[Entry, set[str]] = {}
    for entry in entries:
        users.setdefault(entry.content, set()).update(entry.targets)
    merged = (replace(entry, targets=tuple(sorted(names))) for entry, names in users.items())
    ordered = sorted(merged, key=lambda e: (list(Kind).index(e.kind), e.host, e.name, e.targets, e))
    return Lock(tuple(sorted(set(targets))), tuple(ordered), emulated)
