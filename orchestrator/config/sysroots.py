"""The manifest's `sysroot`: where a target's own headers and libraries come from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.config import selectors, yaml_reader
from orchestrator.config.archives import DebianSource, read_address
from orchestrator.config.document import Node
from orchestrator.config.requirements import locate
from orchestrator.contract.target import Arch, Target
from orchestrator.host.data import data_dir

if TYPE_CHECKING:
    from orchestrator.config.manifest import Manifest

KEYS = ("packages", "repositories", "debian", "path", "only")
REPOSITORY_KEYS = ("url", "key", "suite", "components", "only")

_PER_TARGET = ("packages", "path", "suite")
_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.-]+(=[0-9][\w.+:~-]*)?", re.ASCII)
_ARCHIVE_FOLDER = re.compile(r"[\w.+~/-]+", re.ASCII)
_LARGEST_KEY = 4 << 20


@dataclass(frozen=True)
class Entry:
    """A sysroot or a repository as written. Its files are opened only for a target that uses it."""

    node: Node
    fields: Mapping[str, Node]
    only: frozenset[str]
    repositories: tuple["Entry", ...]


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


@dataclass(frozen=True)
class DebianArchive:
    releases: Mapping[str, str]
    """Codenames, by number."""
    components: tuple[str, ...]
    keyring: DebianSource
    keyring_member: str


@cache
def debian_archive() -> DebianArchive:
    root = yaml_reader.load(data_dir("toolchains") / "debian.yaml")
    fields = root.fields(("format", "releases", "components", "keyring"))
    keyring = {name: node.text() for name, node in fields["keyring"].entries().items()}
    return DebianArchive(
        releases={number: node.text() for number, node in fields["releases"].entries().items()},
        components=fields["components"].texts(),
        keyring=DebianSource(keyring["pool_path"], keyring["sha256"], keyring["sha1"]),
        keyring_member=keyring["member"],
    )


def read_entries(node: Node) -> tuple[Entry, ...]:
    return tuple(_entry(each, _entry_fields(each)) for each in node.items())


def sysroot_for(manifest: "Manifest", target: Target) -> PackageRoot | CopiedRoot | None:
    """Of a list of entries, the first that applies."""
    for entry in manifest.sysroot:
        if selectors.applies(entry.only, target):
            if path := entry.fields.get("path"):
                return _copied_root(_for_target(path, target), manifest.folder, target)
            return _package_root(entry, manifest.folder, target)
    return None


def _entry(node: Node, fields: dict[str, Node]) -> Entry:
    listed = fields.pop("repositories").items() if "repositories" in fields else ()
    for key, value in fields.items():
        (selectors.read_plain_per_target if key in _PER_TARGET else selectors.read_plain)(value)
    repositories = (_entry(each, each.fields(REPOSITORY_KEYS, ("url", "key"))) for each in listed)
    return Entry(node, fields, selectors.read_only(fields.get("only")), tuple(repositories))


def _entry_fields(node: Node) -> dict[str, Node]:
    hint = "write 'sysroot: {packages: [NAME]}', or 'sysroot: {path: FOLDER}' for a board's files"
    fields = node.fields(KEYS) if node.is_mapping else {}
    if "packages" not in fields and "path" not in fields:
        raise node.error(f'{node.label} needs "packages" or "path"', hint)
    if "path" in fields and (others := sorted(fields.keys() - {"path", "only"})):
        raise fields[others[0]].error(
            f'{node.label} has both "path" and "{others[0]}"',
            "a copy is used as it is: install the packages on the board and copy it again",
        )
    return fields


def _for_target(node: Node, target: Target) -> Node:
    return selectors.read_per_target(node).for_target(target)


def _copied_root(node: Node, project: Path, target: Target) -> CopiedRoot:
    folder = locate(project, node)
    if not (folder / "usr").is_dir():
        fault = "has no usr/ in it" if folder.is_dir() else "is not a folder"
        raise node.error(f"{folder} {fault}", "name a copy of the board's root folder")
    return CopiedRoot(target.arch, folder.resolve())


def _package_root(entry: Entry, project: Path, target: Target) -> PackageRoot:
    node, fields = entry.node, entry.fields
    debian = _debian_release(fields.get("debian"), target)
    repositories = tuple(
        _repository(each, debian, project, target)
        for each in entry.repositories
        if selectors.applies(each.only, target)
    )
    if debian is None and not repositories:
        raise node.error(
            f"crossarm knows no package archive for {target.system.description}",
            "list the system's own under sysroot.repositories, name the release that it is based"
            " on with sysroot.debian, or use sysroot.path",
        )
    packages = map(_package, _for_target(fields["packages"], target).words())
    return PackageRoot(target.arch, debian, tuple(sorted(set(packages))), repositories)


def _debian_release(node: Node | None, target: Target) -> str | None:
    releases = debian_archive().releases
    if node:
        chosen = node.choice([*releases, *releases.values(), "none"])
        return None if chosen == "none" else releases.get(chosen, chosen)
    named = re.match(r"debian(\d+)", target.system.name)
    return releases.get(named[1]) if named else None


def _package(node: Node) -> str:
    name, equals, version = node.text().partition("=")
    if not _PACKAGE.fullmatch(package := name.lower() + equals + version):
        raise node.error(
            f'"{node.text()}" cannot name a package',
            "write NAME or NAME=VERSION; the architecture is the target's",
        )
    return package


def _repository(entry: Entry, debian: str | None, project: Path, target: Target) -> Repository:
    node, fields = entry.node, entry.fields
    url = read_address(fields["url"]).strip().rstrip("/")
    if not re.fullmatch(r"(https?://|file:/)\S+", url):
        raise fields["url"].error(
            f"{fields['url'].label} must be an http, https or file address",
            "give the address alone, without 'deb', the suite or the components",
        )
    suite = _folder(_for_target(fields["suite"], target)) if "suite" in fields else debian
    if suite is None:
        raise node.error(f'{node.label} has no "suite"', "add the one from the board's apt sources")
    components = tuple(map(_folder, fields["components"].words())) if "components" in fields else ()
    key = fields["key"]
    return Repository(url, suite, components or ("main",), *_key(key, project))


def _folder(node: Node) -> str:
    if not _ARCHIVE_FOLDER.fullmatch(node.text()) or ".." in node.text():
        raise node.error(
            f'{node.label} cannot be "{node.text()}"', "copy it from the board's apt sources"
        )
    return node.text()


def _key(node: Node, project: Path) -> tuple[bytes, str]:
    if "-----BEGIN PGP" in node.text():
        return node.text().encode(), f"the key at {node.place}"
    hint = "save the repository's public key in the project, and name that file"
    if "://" in node.text():
        raise node.error("a key that is fetched with the packages would prove nothing", hint)
    path = locate(project, node)
    try:
        with path.open("rb") as file:
            key = file.read(_LARGEST_KEY + 1)
    except OSError as error:
        raise node.error(f"cannot read {path}: {error.strerror}", hint) from None
    if len(key) > _LARGEST_KEY:
        raise node.error(f"{path} is larger than {_LARGEST_KEY >> 20} MiB, so it is no key", hint)
    return key, node.text()
