"""Where source code comes from: archives known by hash, git commits and the user's checkouts."""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal
from urllib.parse import unquote, urlsplit

from orchestrator.config.declaration import Section, Unchecked, parsed
from orchestrator.config.values import MaybePath, ProjectPath, Text, missing_key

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


def read_address(text: Text) -> str:
    """Messages can leave a password out only where they can tell it from the host."""
    try:
        _ = urlsplit(text.text()).port
    except ValueError:
        raise text.error(
            f"{text.key} is not a valid address",
            "check its host and port; in a password, write / as %2F, # as %23 and ? as %3F",
        ) from None
    return text.text()


def refuse_address(text: Text, hint: str) -> None:
    """Where a path is due. It is not repeated, as it may hold a password."""
    if "://" in text.text():
        raise text.error(f"{text.key} is an address, not a path", hint)


def read_checksum(text: Text, kind: Literal["SHA-256", "SHA-1"] = "SHA-256") -> str:
    digits = _CHECKSUM_DIGITS[kind]
    if not re.fullmatch(f"[0-9a-fA-F]{{{digits}}}", text.text()):
        raise text.error(f"{text.key} is not a {kind}", f"write {digits} hexadecimal digits")
    return text.text().lower()


def _commit(text: Text) -> str:
    if not re.fullmatch("[0-9a-fA-F]{40}", text.text()):
        raise text.error(
            f'{text.key} cannot be "{text.text()}", as tags and branches move',
            "write the commit's 40 hexadecimal digits, as `git rev-parse` prints them",
        )
    return text.text().lower()


def _inner_folder(text: Text) -> str:
    folder = PurePosixPath(text.text().replace("\\", "/"))
    if folder.is_absolute() or ".." in folder.parts:
        raise text.error(f"{text.key} leaves the source", "name a folder inside it")
    return str(folder)


Address = Annotated[str, parsed(read_address)]
Sha256 = Annotated[str, parsed(read_checksum)]
Sha1 = Annotated[str, parsed(lambda text: read_checksum(text, "SHA-1"))]


class ArchiveEntry(Section, frozen=True):
    """A source as recipes declare it."""

    UNREAD = ("folder", "pattern")  # the recipe's own

    sha256: Sha256
    debian: str = ""
    sha1: Unchecked[Text] | None = None
    sdist: str = ""
    project: Unchecked[Text] | None = None
    url: Address = ""

    def archive(self) -> Archive:
        kind = _kind(self, ("debian", "sdist", "url"))
        if kind == "debian":
            sha1 = read_checksum(self.sha1, "SHA-1") if self.sha1 else None
            return DebianSource(self.debian, self.sha256, sha1)
        if kind == "url":
            return UrlSource(self.url, self.sha256)
        if self.project is None:
            raise missing_key("project", self.place)
        return SdistSource(self.project.text(), self.sdist, self.sha256)


class OriginEntry(Section, frozen=True):
    """A requirement's `source`."""

    SHORT = "path"

    url: Address = ""
    """An archive to download."""
    sha256: Sha256 = ""
    """The archive's checksum."""
    git: MaybePath | None = None
    """A repository."""
    commit: Annotated[str, parsed(_commit)] = ""
    """The commit's 40 digits."""
    path: ProjectPath | None = None
    """A folder or archive, from the manifest's folder."""
    folder: Annotated[str, parsed(_inner_folder)] = ""
    """The source's root within it."""

    def check(self) -> None:
        kind = _kind(self, ("url", "git", "path"))
        for key, owner in (("sha256", "url"), ("commit", "git")):
            if self.has(key) and kind != owner:
                raise self.place_of(key).error(
                    f"{key} goes with {owner}, not with {kind}", "remove it"
                )
            if not self.has(key) and kind == owner:
                raise self.error(
                    f"{self.place.key} has no {key}",
                    "add it, so that every build gets the same source",
                )

    def origin(self) -> Origin:
        if git := self.git:
            repository = str(git.path) if os.path.lexists(git.path) else read_address(git)
            return Origin(GitCommit(repository, self.commit), self.folder)
        if self.path is None:
            return Origin(UrlSource(self.url, self.sha256), self.folder)
        refuse_address(self.path, "write url and sha256, or git and commit")
        if not self.path.path.exists():
            raise self.path.error(
                f"{self.path.key}: there is no {self.path.text()}",
                "give a path from the manifest's folder; for a download, write url and sha256",
            )
        return Origin(self.path.path.resolve(), self.folder)


def _kind(entry: Section, kinds: tuple[str, ...]) -> str:
    given = [kind for kind in kinds if entry.has(kind)]
    if len(given) != 1:
        problem = f"has both {given[0]} and {given[1]}" if given else "names no source"
        raise entry.error(f"{entry.place.key} {problem}", f"give one of: {', '.join(kinds)}")
    return given[0]
