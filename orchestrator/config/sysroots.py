"""The manifest's `sysroot`: where a target's own headers and libraries come from."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated

from orchestrator.config import selectors
from orchestrator.config.archives import DebianSource, read_address
from orchestrator.config.declaration import CheckedWhenUsed, Format, Section, load, parsed
from orchestrator.config.selectors import Only, PerTarget
from orchestrator.config.values import MaybePath, Place, ProjectPath, Text, ToolPath
from orchestrator.contract.target import Arch, Target
from orchestrator.host.data import data_dir

_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.-]+(=[0-9][\w.+:~-]*)?", re.ASCII)
_ARCHIVE_FOLDER = re.compile(r"[\w.+~/-]+", re.ASCII)
_LARGEST_KEY = 4 << 20


class RepositoryEntry(Section, frozen=True):
    url: CheckedWhenUsed[Text]
    """The repository's address."""
    key: CheckedWhenUsed[MaybePath]
    """The file of its public key."""
    suite: PerTarget[CheckedWhenUsed[Text]] | None = None
    """Default: the Debian release's."""
    components: CheckedWhenUsed[tuple[Text, ...]] = ()
    """Default: main."""
    only: Only = frozenset()
    """The architectures, boards or targets that it is for. Default: all."""


class SysrootEntry(Section, frozen=True):
    """Its values are checked, and its files opened, only for a target that uses it."""

    packages: PerTarget[CheckedWhenUsed[tuple[Text, ...]]] | None = None
    """NAME or NAME=VERSION."""
    repositories: tuple[RepositoryEntry, ...] = ()
    """Further apt repositories."""
    debian: CheckedWhenUsed[Text] | None = None
    """The Debian release to start from, or none."""
    path: PerTarget[CheckedWhenUsed[ToolPath]] | None = None
    """A copy of the board's root folder."""
    only: Only = frozenset()
    """The architectures, boards or targets that it is for. Default: all."""

    def check(self) -> None:
        if self.path and (others := sorted(dict(self.given).keys() - {"path", "only"})):
            raise self.place_of(others[0]).error(
                f'{self.place.key} has both "path" and "{others[0]}"',
                "a copy is used as it is: install the packages on the board and copy it again",
            )


def _with_content(entry: Place | SysrootEntry) -> SysrootEntry:
    if isinstance(entry, SysrootEntry) and (entry.packages or entry.path):
        return entry
    place = entry.place if isinstance(entry, SysrootEntry) else entry
    raise place.error(
        f'{place.key} needs "packages" or "path"',
        "write 'sysroot: {packages: [NAME]}', or 'sysroot: {path: FOLDER}' for a board's files",
    )


Sysroots = tuple[Annotated[SysrootEntry, parsed(_with_content, Place | SysrootEntry)], ...]


@dataclass(frozen=True)
class Repository:
    url: str
    suite: str
    """With a / at its end, the folder of a flat repository."""
    components: tuple[str, ...]
    key: bytes
    key_name: str
    """For messages."""


@dataclass(frozen=True)
class PackageRoot:
    arch: Arch
    debian: str | None
    """The codename of the Debian release under the repositories, if there is one."""
    packages: tuple[str, ...]
    """Each is NAME or NAME=VERSION."""
    repositories: tuple[Repository, ...] = ()


@dataclass(frozen=True)
class CopiedRoot:
    arch: Arch
    folder: Path


class Keyring(Section, frozen=True):
    pool_path: str
    sha256: str
    sha1: str
    member: str

    @property
    def package(self) -> DebianSource:
        return DebianSource(self.pool_path, self.sha256, self.sha1)


class DebianArchive(Section, frozen=True):
    """toolchains/debian.yaml"""

    format: Format
    releases: Mapping[str, str]
    """Codenames, by number."""
    components: tuple[str, ...]
    keyring: Keyring


@cache
def debian_archive() -> DebianArchive:
    return load(DebianArchive, data_dir("toolchains") / "debian.yaml")


def sysroot_for(entries: Sysroots, target: Target) -> PackageRoot | CopiedRoot | None:
    """Of a list of entries, the first that applies."""
    for entry in entries:
        if selectors.applies(entry.only, target):
            if entry.path:
                return _copied_root(entry.path.for_target(target), target)
            return _package_root(entry, target)
    return None


def _copied_root(written: ProjectPath, target: Target) -> CopiedRoot:
    folder = written.path
    if not (folder / "usr").is_dir():
        fault = "has no usr/ in it" if folder.is_dir() else "is not a folder"
        raise written.error(f"{folder} {fault}", "name a copy of the board's root folder")
    return CopiedRoot(target.arch, folder.resolve())


def _package_root(entry: SysrootEntry, target: Target) -> PackageRoot:
    debian = _debian_release(entry.debian, target)
    repositories = tuple(
        _repository(each, debian, target)
        for each in entry.repositories
        if selectors.applies(each.only, target)
    )
    if debian is None and not repositories:
        raise entry.error(
            f"crossarm knows no package archive for {target.system.description}",
            "list the system's own under sysroot.repositories, name the release that it is based"
            " on with sysroot.debian, or use sysroot.path",
        )
    packages = map(_package, _words(entry.packages.for_target(target) if entry.packages else ()))
    return PackageRoot(target.arch, debian, tuple(sorted(set(packages))), repositories)


def _debian_release(written: Text | None, target: Target) -> str | None:
    releases = debian_archive().releases
    if written:
        chosen = written.choice([*releases, *releases.values(), "none"])
        return None if chosen == "none" else releases.get(chosen, chosen)
    return debian_release_of(target)


def debian_release_of(target: Target) -> str | None:
    """The codename, where the system is named for one."""
    named = re.match(r"debian(\d+)", target.system.name)
    return debian_archive().releases.get(named[1]) if named else None


def _package(written: Text) -> str:
    name, equals, version = written.text().partition("=")
    if not _PACKAGE.fullmatch(package := name.lower() + equals + version):
        raise written.error(
            f'"{written.text()}" cannot name a package',
            "write NAME or NAME=VERSION; the architecture is the target's",
        )
    return package


def _repository(entry: RepositoryEntry, debian: str | None, target: Target) -> Repository:
    url = read_address(entry.url).strip().rstrip("/")
    if not re.fullmatch(r"(https?://|file:/)\S+", url):
        raise entry.url.error(
            f"{entry.url.key} must be an http, https or file address",
            "give the address alone, without 'deb', the suite or the components",
        )
    suite = _folder(entry.suite.for_target(target)) if entry.suite else debian
    if suite is None:
        raise entry.error(
            f'{entry.place.key} has no "suite"', "add the one from the board's apt sources"
        )
    components = tuple(map(_folder, _words(entry.components)))
    return Repository(url, suite, components or ("main",), *_key(entry.key))


def _words(items: Iterable[Text]) -> list[Text]:
    return [word for item in items for word in item.words()]


def _folder(written: Text) -> str:
    if not _ARCHIVE_FOLDER.fullmatch(written.text()) or ".." in written.text():
        raise written.invalid("copy it from the board's apt sources")
    return written.text()


def _key(written: ProjectPath) -> tuple[bytes, str]:
    if "-----BEGIN PGP" in written.text():
        return written.text().encode(), f"the key at {written.place}"
    hint = "save the repository's public key in the project, and name that file"
    if "://" in written.text():
        raise written.error("a key that is fetched with the packages would prove nothing", hint)
    path = written.path
    try:
        with path.open("rb") as file:
            key = file.read(_LARGEST_KEY + 1)
    except OSError as error:
        raise written.error(f"cannot read {path}: {error.strerror}", hint) from None
    if len(key) > _LARGEST_KEY:
        raise written.error(
            f"{path} is larger than {_LARGEST_KEY >> 20} MiB, so it is no key", hint
        )
    return key, written.text()
