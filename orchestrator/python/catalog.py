"""The releases that requirements may lead to, each with its file and what it depends on."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.version import InvalidVersion, Version

from orchestrator.audit.wording import listed
from orchestrator.config.context import Context
from orchestrator.contract.python import Python
from orchestrator.host.digest import file_sha256
from orchestrator.host.errors import InputError, WorkError
from orchestrator.python import direct, index, metadata
from orchestrator.python.index import Index, Release, is_wheel, offered, tags_of
from orchestrator.python.metadata import Metadata
from orchestrator.python.requirements import Asked, Link, Requirements, Wanted, read

UNKNOWN_VERSION = "0"
"""Of a folder or repository whose backend works its version out."""


@dataclass(frozen=True, order=True)
class Distribution:
    """One file to install: a wheel, or else the sdist or folder that pip would build."""

    name: str
    """Normalised."""
    version: str
    file_name: str
    """Empty for a folder."""
    sha256: str
    """Empty for a folder."""
    path: Path | None = field(default=None, compare=False)
    """Where the requirements name a file or folder of this machine."""
    has_known_dependencies: bool = field(default=True, compare=False)
    """If not, they are missing from the result until `resolve` is given its wheel as `built`."""

    @property
    def is_wheel(self) -> bool:
        return self.file_name.endswith(".whl")


@dataclass(frozen=True)
class Unmet:
    """Why the board's pip would stop."""

    message: str
    fix: str
    evidence: tuple[str, ...] = ()
    name: str = ""
    version: Version | None = None
    """The release that was asked for, if it has no file for the board."""


@dataclass(frozen=True)
class _Direct:
    distribution: Distribution
    file: Path
    metadata: Metadata


class Catalog:
    """It remembers what the indexes said, so that other choices can be tried."""

    def __init__(
        self,
        requirements: Requirements,
        python: Python,
        context: Context,
        built: Mapping[str, Path] = {},
    ) -> None:
        self.python, self.context = python, context
        self.asked = read(requirements, Index(Asked(), context).read)
        self.index = Index(self.asked, context)
        self._built = built
        self._metadata: dict[tuple[str, Version], Metadata] = {}
        self._origins: dict[Distribution, Release] = {}
        self._sources: dict[Distribution, Path | str | None] = {}
        self._links: dict[str, Link] = {}
        self.releases = cache(self._releases)
        self.located = cache(self._located)

    def wanted(self) -> list[Wanted]:
        """Those that hold on the board, each with its name."""
        holding = (w for w in self.asked.wanted if holds(w.marker, self.python, groups=w.groups))
        return [
            each if each.name else replace(each, name=self.located(each).distribution.name)
            for each in holding
        ]

    def configured_constraints(self) -> list[Wanted]:
        lines = tuple(f"-c {shlex.quote(each)}" for each in self.index.config.words("constraint"))
        found = read(Requirements(lines), self.index.read).wanted
        return [replace(w, is_constraint=True) for w in found if holds(w.marker, self.python)]

    def source(self) -> Distribution:
        if len(self.asked.wanted) != 1:
            raise InputError("name one requirement to build", "write one such as numpy==2.2.6")
        if (wanted := self.asked.wanted[0]).source:
            return self.located(wanted).distribution
        limits = wanted.specifier
        for each in self.configured_constraints():
            limits &= each.specifier if each.name == wanted.name else ""
        is_pinned = any(each.operator in ("==", "===") for each in wanted.specifier)
        full, sdists = self.python.markers["python_full_version"], {}
        for release in self.releases(wanted.name):
            for link in release.links:
                fits = not is_wheel(link) and full in metadata.specifier(link.requires_python)
                if fits and (is_pinned or not link.is_yanked):
                    sdists[release.version] = release, link
        takes = self.index.config.is_on("pre") or None
        if (best := max(limits.filter(sdists, prereleases=takes), default=None)) is None:
            if not any(limits.filter(each.version for each in self.releases(wanted.name))):
                unmet = self.why_none(wanted, self.releases(wanted.name))
                raise WorkError(unmet.message, unmet.fix)
            message = f"no release of {wanted} has an sdist for Python {self.python.series}"
            raise WorkError(message, "check its sources out, and name the folder")
        return self.distribution(*sdists[best])

    def distribution(self, release: Release, link: Link) -> Distribution:
        sha256 = self.index.sha256(link)
        self._links[sha256] = link
        found = Distribution(release.name, str(release.version), link.file_name, sha256)
        self._origins[found] = release
        return found

    def find(self, distribution: Distribution) -> Path | None:
        name, file_name, sha256 = distribution.name, distribution.file_name, distribution.sha256
        if distribution.path:
            return checked(distribution, distribution.path)
        if link := self._links.get(sha256):
            return self.index.fetch(link)
        if found := sha256 and index.cached(file_name, sha256, self.context):
            return found
        holding = [w for w in self.asked.wanted if holds(w.marker, self.python, groups=w.groups)]
        for wanted in sorted(holding, key=lambda each: not isinstance(each.source, Path)):
            may_be = wanted.source and wanted.name in (name, "")
            if may_be and (located := self.located(wanted)).distribution.name == name:
                return checked(distribution, located.file)
        if self.context.settings.is_offline and not self.index.is_local:
            self.context.settings.require_network(file_name)
        links = [link for each in holding if each.name == name for link in each.locked or ()]
        links = [link for link in links or self.index.links(name) if link.file_name == file_name]
        if links:
            return self.index.fetch(*(replace(link, sha256=sha256) for link in links))
        return None

    def release_of(self, distribution: Distribution) -> Release | None:
        """Of one that was taken from an index or a lock."""
        return self._origins.get(distribution)

    def is_direct(self, distribution: Distribution) -> bool:
        named = (each for each in self.wanted() if each.name == distribution.name)
        return distribution in self._sources or any(each.source for each in named)

    def shown_source(self, distribution: Distribution) -> str:
        """The path or address of a direct one, without any login."""
        named = (each.source for each in self.wanted() if each.name == distribution.name)
        source = self._sources.get(distribution) or next(filter(None, named))
        return os.path.relpath(source) if isinstance(source, Path) else self.index.shown(source)

    def metadata_of(self, release: Release) -> Metadata:
        key = release.name, release.version
        if key not in self._metadata:
            self._metadata[key] = self._read_metadata(release)
        return self._metadata[key]

    def why_none(self, wanted: Wanted, releases: Sequence[Release]) -> Unmet:
        """For a requirement that no file meets."""
        name, lead = wanted.name, f"{wanted.place} asks for {wanted}"
        by_version = {each.version: each for each in releases}
        if not releases:
            fix = "check the name, and name its index with --extra-index-url or in pip's settings"
            return Unmet(f"{lead}, which no index has", fix, name=name)
        if (version := max(wanted.specifier.filter(by_version), default=None)) is None:
            newest = listed([str(each.version) for each in releases if each.usable][:-4:-1])
            fix = f"the newest for this board are {newest}" if newest else "choose another package"
            return Unmet(f"{lead}, and there is no such release", fix, name=name)
        release = by_version[version]
        message = f"{lead}, which has no wheel or sdist that pip takes for {self.python}"
        fix = "check its sources out, and build them with `crossarm wheel FOLDER`"
        return Unmet(message, fix, offered(release, self.python), name, version)

    def _releases(self, name: str, links: tuple[Link, ...] | None = None) -> list[Release]:
        return self.index.releases(name, self.python, links)

    def _read_metadata(self, release: Release) -> Metadata:
        """A wheel for another Linux says what a build would, and is often quicker to ask."""
        if release.has_wheel:
            return self.index.metadata_of(release.usable[0], release.name)
        wheel = self._built.get(release.name)
        if wheel and _version((found := metadata.of_wheel(wheel)).version) == release.version:
            return found
        wheels = sorted(filter(is_wheel, release.links), key=lambda link: link.size)
        if alike := [w for w in wheels if any("linux" in tag.platform for tag in tags_of(w))]:
            return self.index.metadata_of(alike[0], release.name)
        found = metadata.of_sdist(self.index.fetch(release.usable[0]))
        if found.requires is None and wheels:
            return self.index.metadata_of(wheels[0], release.name)
        return found

    def _located(self, wanted: Wanted) -> _Direct:
        file = direct.locate(wanted, self.index)
        is_folder, is_built = file.is_dir(), file.suffix == ".whl"
        reader = metadata.of_wheel if is_built else metadata.of_sdist
        found = metadata.of_folder(file) if is_folder else reader(file)
        if wanted.name and found.name and wanted.name != found.name:
            message = f"{wanted.place}: {wanted.source_name} is {found.name}, not {wanted.name}"
            raise InputError(message, "correct the name or the address")
        name = wanted.name or found.name or direct.name_from(file)
        if not is_built and (wheel := self._built.get(name)):
            found = replace(metadata.of_wheel(wheel), version=found.version)
        distribution = Distribution(
            name,
            str(_version(found.version) or UNKNOWN_VERSION),
            *(("", "") if is_folder else (file.name, file_sha256(file))),
            file if isinstance(wanted.source, Path) else None,
            found.requires is not None,
        )
        self._sources[distribution] = wanted.source
        return _Direct(distribution, file, found)


def holds(
    marker: Marker | None, python: Python, *, extra: str = "", groups: frozenset[str] = frozenset()
) -> bool:
    environment: dict[str, str | frozenset[str]] = {**python.markers, "extra": extra}
    environment |= {"extras": frozenset(), "dependency_groups": groups}
    try:
        return marker is None or marker.evaluate(environment)
    except (UndefinedComparison, UndefinedEnvironmentName, InvalidVersion):
        return False  # as with the kernel's release, which is not known


def _version(written: str) -> Version | None:
    try:
        return Version(written)
    except InvalidVersion:
        return None


def checked(distribution: Distribution, file: Path) -> Path:
    if distribution.sha256 and file.is_file() and file_sha256(file) != distribution.sha256:
        raise WorkError(
            f"{distribution.file_name} has changed since it was chosen",
            "restore it, or write the lock again with `crossarm lock`",
        )
    return file
