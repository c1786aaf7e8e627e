"""Where source code comes from: archives known by hash, git commits and the user's checkouts."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal
from urllib.parse import unquote, urlsplit

from orchestrator.config.document import Node

ORIGIN_KEYS = ("url", "sha256", "git", "commit", "path", "folder")

KEYS = ("debian", "sdist", "url", "project", "sha256", "sha1", "folder", "pattern")

_CHECKSUM_DIGITS = {"SHA-256": 64, "SHA-1": 40}


@dataclass(frozen=True)
class DebianSource:
    pool_path: str
    sha256: str
    sha1: str | None = None
    """How Debian's snapshot archive names the file."""

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.pool_path).name


@dataclass(frozen=True)
class SdistSource:
    project: str
    file_name: str
    sha256: str


@dataclass(frozen=True)
class UrlSource:
    url: str
    sha256: str
    other_urls: tuple[str, ...] = ()

    @property
    def file_name(self) -> str:
        return PurePosixPath(unquote(urlsplit(self.url).path)).name or "the file"


@dataclass(frozen=True)
class GitCommit:
    repository: str
    commit: str


Archive = DebianSource | SdistSource | UrlSource


@dataclass(frozen=True)
class Origin:
    """What the user puts in place of a recipe's own source."""

    location: UrlSource | GitCommit | Path
    folder: str = ""
    """The source's root within it."""


def read_archive(node: Node) -> Archive:
    """A source as recipes declare it."""
    fields = node.fields(KEYS, required=("sha256",))
    kind, sha256 = _kind(node, fields, ("debian", "sdist", "url")), read_checksum(fields["sha256"])
    if kind == "debian":
        sha1 = read_checksum(fields["sha1"], "SHA-1") if "sha1" in fields else None
        return DebianSource(fields[kind].text(), sha256, sha1)
    if kind == "sdist":
        project = node.fields(KEYS, required=("project",))["project"]
        return SdistSource(project.text(), fields[kind].text(), sha256)
    return UrlSource(read_address(fields[kind]), sha256)


def read_origin(node: Node, locate: Callable[[Node], Path]) -> Origin:
    """`locate` finds a path that the manifest names."""
    fields = {"path": node} if isinstance(node.value, str) else node.fields(ORIGIN_KEYS)
    kind = _kind(node, fields, ("url", "git", "path"))
    for key, owner in (("sha256", "url"), ("commit", "git")):
        if key in fields and kind != owner:
            raise fields[key].error(f"{key} goes with {owner}, not with {kind}", "remove it")
        if key not in fields and kind == owner:
            raise node.error(
                f"{node.label} has no {key}", "add it, so that every build gets the same source"
            )
    return Origin(_location(kind, fields, locate), _folder(fields.get("folder")))


def _location(
    kind: str, fields: Mapping[str, Node], locate: Callable[[Node], Path]
) -> UrlSource | GitCommit | Path:
    node = fields[kind]
    if kind == "url":
        return UrlSource(read_address(node), read_checksum(fields["sha256"]))
    if kind == "git":
        commit = fields["commit"]
        if not re.fullmatch("[0-9a-fA-F]{40}", commit.text()):
            raise commit.error(
                f'{commit.label} cannot be "{commit.text()}", as tags and branches move',
                "write the commit's 40 hexadecimal digits, as `git rev-parse` prints them",
            )
        repository = str(local) if os.path.lexists(local := locate(node)) else read_address(node)
        return GitCommit(repository, commit.text().lower())
    refuse_address(node, "write url and sha256, or git and commit")
    if not (path := locate(node)).exists():
        raise node.error(
            f"{node.label}: there is no {node.text()}",
            "give a path from the manifest's folder; for a download, write url and sha256",
        )
    return path.resolve()


def read_address(node: Node) -> str:
    """Messages can leave a password out only where they can tell it from the host."""
    try:
        _ = urlsplit(node.text()).port
    except ValueError:
        raise node.error(
            f"{node.label} is not a valid address",
            "check its host and port; in a password, write / as %2F, # as %23 and ? as %3F",
        ) from None
    return node.text()


def refuse_address(node: Node, hint: str) -> None:
    """Where a path is due. It is not repeated, as it may hold a password."""
    if "://" in node.text():
        raise node.error(f"{node.label} is an address, not a path", hint)


def _kind(node: Node, fields: Mapping[str, Node], kinds: tuple[str, ...]) -> str:
    given = [kind for kind in kinds if kind in fields]
    if len(given) != 1:
        problem = f"has both {given[0]} and {given[1]}" if given else "names no source"
        raise node.error(f"{node.label} {problem}", f"give one of: {', '.join(kinds)}")
    return given[0]


def _folder(node: Node | None) -> str:
    if node is None:
        return ""
    folder = PurePosixPath(node.text().replace("\\", "/"))
    if folder.is_absolute() or ".." in folder.parts:
        raise node.error(f"{node.label} leaves the source", "name a folder inside it")
    return str(folder)


def read_checksum(node: Node, kind: Literal["SHA-256", "SHA-1"] = "SHA-256") -> str:
    digits = _CHECKSUM_DIGITS[kind]
    if not re.fullmatch(f"[0-9a-fA-F]{{{digits}}}", node.text()):
        raise node.error(f"{node.label} is not a {kind}", f"write {digits} hexadecimal digits")
    return node.text().lower()
