"""What the board's pip would install. No package's code is run."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from orchestrator.audit.wording import listed
from orchestrator.config.context import Context
from orchestrator.contract.python import Python
from orchestrator.host.credentials import without_secrets
from orchestrator.host.digest import digest, file_sha256
from orchestrator.host.errors import InputError, WorkError
from orchestrator.python import direct, index, metadata, solver
from orchestrator.python.index import Index, Release, is_wheel, offered, tags_of
from orchestrator.python.metadata import Metadata
from orchestrator.python.requirements import Asked, Link, Wanted, read, wanted_from
from orchestrator.python.requirements import Requirements as Requirements

UNKNOWN_VERSION = "0"
"""Of a folder or repository whose backend works its version out."""

_PYTHON = "python"
"""pip holds Requires-Python against its own, so a release for another depends on this instead."""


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
class Resolution:
    distributions: tuple[Distribution, ...]
    unmet: tuple[Unmet, ...] = ()


def resolve(
    requirements: Requirements,
    python: Python,
    context: Context,
    preferred: tuple[Distribution, ...] = (),
    built: Mapping[str, Path] = {},
) -> tuple[Distribution, ...]:
    """It asks the index, and runs no package's code. Of `preferred`, what still fits stays.

    `built` holds the wheels that were built from an earlier result, by its distributions' names.
    """
    return Resolver(requirements, python, context, built).required(preferred)


def fetch(
    distribution: Distribution, requirements: Requirements, python: Python, context: Context
) -> Path:
    """The file, checked against its hash and under its own name. `requirements` may name indexes.
    One that is in the cache needs no network."""
    if distribution.path:
        return _checked(distribution, distribution.path)
    if distribution.sha256 and (
        found := index.cached(distribution.file_name, distribution.sha256, context)
    ):
        return found
    return Resolver(requirements, python, context).fetch(distribution)


def source_of(requirement: str, python: Python, context: Context) -> Distribution:
    """The sdist of the best release that matches. `fetch` gets it, given the same line."""
    return Resolver(Requirements((requirement,)), python, context).source()


@dataclass(frozen=True)
class _Direct:
    distribution: Distribution
    file: Path
    metadata: Metadata


class Resolver:
    """It remembers what the indexes said, so that other choices can be tried."""

    def __init__(
        self,
        requirements: Requirements,
        python: Python,
        context: Context,
        built: Mapping[str, Path] = {},
    ) -> None:
        self.python, self.context = python, context
        self.asked: Asked = read(requirements, Index((), context).read)
        self.index = Index(self.asked.options, context)
        self._built = built
        self._metadata: dict[tuple[str, Version], Metadata] = {}
        self._origins: dict[Distribution, Release] = {}
        self._sources: dict[Distribution, Path | str | None] = {}
        self._links: dict[str, Link] = {}
        self.releases = cache(self._releases)
        self.located = cache(self._located)

    def resolve(
        self, preferred: Sequence[Distribution] = (), changes: Mapping[str, SpecifierSet] = {}
    ) -> Resolution:
        """`changes` replace all that the files say of a project's version."""
        with self.context.progress.step(f"Resolving the requirements for {self.python}"):
            return _Attempt(self, changes).run(preferred)

    def required(self, preferred: Sequence[Distribution] = ()) -> tuple[Distribution, ...]:
        """What cannot be met is an error."""
        for unused in self.asked.unused:
            self.context.progress.note(unused)
        found = self.resolve(preferred)
        if found.unmet:
            lines = (line for each in found.unmet for line in (each.message, *each.evidence))
            raise WorkError("\n  ".join(lines), found.unmet[0].fix)
        return found.distributions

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

    def fetch(self, distribution: Distribution) -> Path:
        name, file_name, sha256 = distribution.name, distribution.file_name, distribution.sha256
        if distribution.path:
            return _checked(distribution, distribution.path)
        if link := self._links.get(sha256):
            return self.index.fetch(link)
        if found := sha256 and index.cached(file_name, sha256, self.context):
            return found
        holding = [w for w in self.asked.wanted if holds(w.marker, self.python, groups=w.groups)]
        for wanted in sorted(holding, key=lambda each: not isinstance(each.source, Path)):
            may_be = wanted.source and wanted.name in (name, "")
            if may_be and (located := self.located(wanted)).distribution.name == name:
                return _checked(distribution, located.file)
        if self.context.settings.is_offline and not self.index.is_local:
            self.context.settings.require_network(file_name)
        links = [link for each in holding if each.name == name for link in each.locked or ()]
        links = [link for link in links or self.index.links(name) if link.file_name == file_name]
        if links:
            return self.index.fetch(*(replace(link, sha256=sha256) for link in links))
        for each in self.resolve([distribution]).distributions:  # a dependency's own address
            if (each.name, each.sha256) == (name, sha256):
                return self.fetch(each)
        raise WorkError(
            f"no index has {file_name or name}",
            "check pip's index settings (`pip config list`), or choose the releases again",
        )

    def release_of(self, distribution: Distribution) -> Release | None:
        """Of one that this resolver took from an index or a lock."""
        return self._origins.get(distribution)

    def is_direct(self, distribution: Distribution) -> bool:
        named = (each for each in self.wanted() if each.name == distribution.name)
        return distribution in self._sources or any(each.source for each in named)

    def shown_source(self, distribution: Distribution) -> str:
        """The path or address of a direct one, without any login."""
        named = (each.source for each in self.wanted() if each.name == distribution.name)
        source = self._sources.get(distribution) or next(filter(None, named))
        return os.path.relpath(source) if isinstance(source, Path) else without_secrets(source)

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


class _Attempt:
    def __init__(self, resolver: Resolver, changes: Mapping[str, SpecifierSet]) -> None:
        self.resolver, self.python = resolver, resolver.python
        self.changes = changes
        self.wanted = [_changed(each, changes) for each in resolver.wanted()]
        self.wanted += [Wanted("", name, v, is_constraint=True) for name, v in changes.items()]
        self.wanted += resolver.configured_constraints()
        self.sources = {each.name: each for each in self.wanted if each.source}
        self.locked = {each.name: each.locked for each in self.wanted if each.locked is not None}
        self.aliases: dict[str, Wanted] = {}
        """Dependencies with addresses, which count only once pip asks for them by these names."""
        self.prefers_wheels = resolver.index.config.is_on("prefer-binary")

    def run(self, preferred: Sequence[Distribution]) -> Resolution:
        unmet = list(self._wrong_board())
        for wanted in [each for each in self.wanted if not each.is_constraint]:
            if problem := self._unmet(wanted):
                unmet.append(problem)
                self.wanted.remove(wanted)
        try:
            versions = self._solve_keeping(preferred)
        except solver.ConflictError as conflict:
            return Resolution((), (*unmet, self._explained(conflict)))
        kept = {each.name: each for each in preferred}
        found = [self._chosen(name, version, kept.get(name)) for name, version in versions.items()]
        return Resolution(tuple(sorted(found)), (*unmet, *self._hash_faults(sorted(found))))

    def _releases(self, name: str) -> list[Release]:
        return self.resolver.releases(name, self.locked.get(name))

    def _wrong_board(self) -> Iterator[Unmet]:
        for file, condition in self.resolver.asked.conditions:
            if isinstance(condition, SpecifierSet):
                if self.python.markers["python_full_version"] not in condition:
                    message = f"{file} needs Python {condition}, and not {self.python}"
                    yield Unmet(message, "choose another with --python, or change requires-python")
            elif not any(holds(each, self.python) for each in condition):
                message = f"{file} was locked for other machines than {self.python}"
                yield Unmet(message, "lock it for the board too", tuple(map(str, condition)))

    def _unmet(self, wanted: Wanted) -> Unmet | None:
        if source := self.sources.get(wanted.name):
            link = Link(self.resolver.located(source).distribution.file_name, "")
            if not is_wheel(link) or not tags_of(link).isdisjoint(self.python.tags):
                return None
            message = f"{wanted.place} names {link.file_name}, which is not for {self.python}"
            return Unmet(message, "name the board's wheel, or add a marker", name=wanted.name)
        releases = self._releases(wanted.name)
        if any(wanted.specifier.filter(each.version for each in releases if each.usable)):
            return None
        return self.resolver.why_none(wanted, releases)

    def _explained(self, conflict: solver.ConflictError) -> Unmet:
        for line in conflict.lines:
            user, _, written = line.replace(solver.NOT_FOUND, " depends on ").partition(
                " depends on "
            )
            with suppress(InvalidRequirement):
                wanted = wanted_from(Requirement(written), user or "a dependency")
                if wanted.name == _PYTHON:
                    message = f"{user} needs Python {wanted.specifier}, and not {self.python}"
                    return Unmet(message, "choose an older release, or another with --python")
                if wanted.name not in self.aliases and (unmet := self._unmet(wanted)):
                    return unmet
        message = f"no set of releases meets all the requirements for {self.python}"
        return Unmet(message, "loosen one of the versions above", conflict.lines)

    def _solve_keeping(self, preferred: Sequence[Distribution]) -> dict[str, Version]:
        """All of them if that works. Otherwise as many as halving the list finds room for."""
        fitting = [
            f"{each.name}=={each.version}"
            for each in preferred
            if each.name not in self.sources and self._is_allowed(each.name, each.version)
        ]
        if fitting:
            with suppress(solver.ConflictError):
                return self._solve(fitting)
        held: list[str] = []
        best, waiting = self._solve([]), _halves(fitting)
        while waiting:
            pins = waiting.pop()
            names = (pin.partition("==")[0] for pin in pins)
            try:
                if any(n in best and f"{n}=={best[n]}" not in pins for n in names):
                    best = self._solve([*held, *pins])
                held += pins
            except solver.ConflictError:
                waiting += _halves(pins)
        return best

    def _is_allowed(self, name: str, version: Version | str) -> bool:
        limits = (each.specifier for each in self.wanted if each.name == name)
        return all(each.contains(version, prereleases=True) for each in limits)

    def _solve(self, pins: Sequence[str]) -> dict[str, Version]:
        limits = [w for w in self.wanted if w.is_constraint]
        problem = solver.Problem(
            [self._line(each) for each in self.wanted if not each.is_constraint],
            [*(self._line(replace(each, extras=frozenset())) for each in limits), *pins],
            self.resolver.index.config.is_on("pre"),
            self._offers,
            self._headers,
        )
        known = len(self.sources)
        try:
            found = solver.solve(problem)
            if len(self.sources) == known:  # or pip may have asked the index for one of them
                return {name: each for name, each in found.items() if name not in self.aliases}
        except solver.ConflictError:
            if len(self.sources) == known:
                if pins or not self.prefers_wheels:
                    raise
                self.prefers_wheels = False
        return self._solve(pins)

    def _line(self, wanted: Wanted) -> str:
        """A project with an address has one release, which may be a pre-release or unknown."""
        if (source := self.sources.get(wanted.name)) and not wanted.is_constraint:
            version = self.resolver.located(source).distribution.version
            if version == UNKNOWN_VERSION or not wanted.specifier:
                wanted = replace(wanted, specifier=SpecifierSet(f"=={version}"))
        return str(wanted)

    def _offers(self, name: str) -> list[solver.Offer]:
        if name == _PYTHON:
            return []
        if aliased := self.aliases.get(name):
            self.sources.setdefault(aliased.name, aliased)
            return [solver.Offer(Version(UNKNOWN_VERSION))]
        if source := self.sources.get(name):
            return [solver.Offer(Version(self.resolver.located(source).distribution.version))]
        releases = [each for each in self._releases(name) if each.usable]
        if self.prefers_wheels:
            wheels = [r for r in releases if r.has_wheel and self._is_allowed(name, r.version)]
            releases = wheels or releases
        return [solver.Offer(each.version, each.usable[0].is_yanked) for each in releases]

    def _headers(self, name: str, version: Version) -> list[str]:
        if aliased := self.aliases.get(name):
            return [f"Requires-Dist: {self._line(aliased)}"]
        if self._is_flat(name):
            return []
        if source := self.sources.get(name):
            found = self.resolver.located(source).metadata
        else:
            found = self.resolver.metadata_of(self._release(name, version))
        lines = [f"Provides-Extra: {extra}" for extra in sorted(found.extras)]
        pythons = metadata.specifier(found.requires_python)
        if self.python.markers["python_full_version"] not in pythons:
            return [*lines, f"Requires-Dist: {_PYTHON}{pythons}"]
        for requirement in found.requires or ():
            wanted = wanted_from(requirement, f"{name} {version}")
            extras = [e for e in ("", *found.extras) if holds(wanted.marker, self.python, extra=e)]
            if not extras:
                continue
            if wanted.source:
                line = f"address-of-{wanted.name}-{digest(wanted.source, sorted(wanted.extras))}"
                self.aliases[line] = wanted
            else:
                line = self._line(wanted)
            markers = [""] if "" in extras else [f' ; extra == "{each}"' for each in extras]
            lines += [f"Requires-Dist: {line}{marker}" for marker in markers]
        return lines

    def _is_flat(self, name: str) -> bool:
        """A lock is installed as it stands, until something in it is changed."""
        return name in self.locked and not self.changes

    def _release(self, name: str, version: Version) -> Release:
        return next(each for each in self._releases(name) if each.version == version)

    def _chosen(self, name: str, version: Version, kept: Distribution | None) -> Distribution:
        if source := self.sources.get(name):
            found = self.resolver.located(source).distribution
            return replace(found, has_known_dependencies=True) if self._is_flat(name) else found
        release = self._release(name, version)
        links = sorted(release.usable, key=lambda it: not kept or it.file_name != kept.file_name)
        link = next((each for each in links if self._is_listed(name, each)), links[0])
        is_known = self._is_flat(name) or self.resolver.metadata_of(release).requires is not None
        return replace(self.resolver.distribution(release, link), has_known_dependencies=is_known)

    def _hashes(self, name: str) -> list[tuple[str, ...]]:
        return [each.hashes for each in self.wanted if each.name == name and each.hashes]

    def _is_listed(self, name: str, link: Link) -> bool:
        indexes = self.resolver.index
        return all(
            f"sha256:{indexes.sha256(link)}" in hashes
            or (
                not all(each.startswith("sha256:") for each in hashes)
                and direct.has_hash(indexes.fetch(link), hashes)
            )
            for hashes in self._hashes(name)
        )

    def _hash_faults(self, found: Sequence[Distribution]) -> Iterator[Unmet]:
        """Once one requirement has a hash, pip wants each to be pinned and to have one."""
        is_checked = any(each.hashes for each in self.wanted if each.locked is None)
        is_checked = is_checked or self.resolver.index.config.is_on("require-hashes")
        for each in found:
            name, lists = each.name, self._hashes(each.name)
            if not lists and (not is_checked or self.changes or name in self.locked):
                continue
            own, source = [w for w in self.wanted if w.name == name], self.sources.get(name)
            line = f"--hash=sha256:{each.sha256}"
            if not each.sha256:
                message = f"pip cannot check the hash of the folder {name}, and so refuses it"
                yield Unmet(message, "move it to a requirements file without hashes", name=name)
            elif source and f"sha256={each.sha256}" in str(source.source) and not lists:
                continue
            elif not lists or not (source or any(map(_is_pinned, own))):
                message = f"{name} has no pinned version with a hash, and other requirements have"
                yield Unmet(message, f"add the line {name}=={each.version} {line}", name=name)
            elif not all(
                f"sha256:{each.sha256}" in hashes
                or direct.has_hash(self.resolver.fetch(each), hashes)
                for hashes in lists
            ):
                place = next(w.place for w in own if w.hashes)
                message = f"the hashes at {place} lack the board's file, {each.file_name}"
                fix = f"if you trust that file, add {line}"
                yield Unmet(message, fix, ("The board's pip refuses to install it.",), name)


def holds(
    marker: Marker | None, python: Python, *, extra: str = "", groups: frozenset[str] = frozenset()
) -> bool:
    environment: dict[str, str | frozenset[str]] = {**python.markers, "extra": extra}
    environment |= {"extras": frozenset(), "dependency_groups": groups}
    try:
        return marker is None or marker.evaluate(environment)
    except (UndefinedComparison, UndefinedEnvironmentName, InvalidVersion):
        return False  # as with the kernel's release, which is not known


def _changed(wanted: Wanted, changes: Mapping[str, SpecifierSet]) -> Wanted:
    if wanted.name not in changes:
        return wanted
    return replace(wanted, specifier=changes[wanted.name], source=None, hashes=(), locked=None)


def _is_pinned(wanted: Wanted) -> bool:
    return any(e.operator in ("==", "===") and "*" not in e.version for e in wanted.specifier)


def _halves(items: list[str]) -> list[list[str]]:
    middle = len(items) // 2
    return [items[middle:], items[:middle]] if middle else []


def _version(written: str) -> Version | None:
    try:
        return Version(written)
    except InvalidVersion:
        return None


def _checked(distribution: Distribution, file: Path) -> Path:
    if distribution.sha256 and file.is_file() and file_sha256(file) != distribution.sha256:
        raise WorkError(
            f"{distribution.file_name} has changed since it was chosen",
            "restore it, or write the lock again with `crossarm lock`",
        )
    return file
