"""Choosing one release of each package from a catalog, and saying why where that cannot be."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from orchestrator.host.digest import digest
from orchestrator.python import direct, metadata, solver
from orchestrator.python.catalog import UNKNOWN_VERSION, Catalog, Distribution, Unmet, holds
from orchestrator.python.index import Release, is_wheel, tags_of
from orchestrator.python.requirements import Link, Wanted, wanted_from

_PYTHON = "python"
"""pip holds Requires-Python against its own, so a release for another depends on this instead."""


@dataclass(frozen=True)
class Resolution:
    distributions: tuple[Distribution, ...]
    unmet: tuple[Unmet, ...] = ()


class Choice:
    def __init__(self, catalog: Catalog, changes: Mapping[str, SpecifierSet]) -> None:
        self.catalog, self.python = catalog, catalog.python
        self.changes = changes
        self.wanted = [_changed(each, changes) for each in catalog.wanted()]
        self.wanted += [Wanted("", name, v, is_constraint=True) for name, v in changes.items()]
        self.wanted += catalog.configured_constraints()
        self.sources = {each.name: each for each in self.wanted if each.source}
        self.locked = {each.name: each.locked for each in self.wanted if each.locked is not None}
        self.aliases: dict[str, Wanted] = {}
        """Dependencies with addresses, which count only once pip asks for them by these names."""
        self.prefers_wheels = catalog.index.config.is_on("prefer-binary")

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
        return self.catalog.releases(name, self.locked.get(name))

    def _wrong_board(self) -> Iterator[Unmet]:
        for file, condition in self.catalog.asked.conditions:
            if isinstance(condition, SpecifierSet):
                if self.python.markers["python_full_version"] not in condition:
                    message = f"{file} needs Python {condition}, and not {self.python}"
                    yield Unmet(message, "choose another with --python, or change requires-python")
            elif not any(holds(each, self.python) for each in condition):
                message = f"{file} was locked for other machines than {self.python}"
                yield Unmet(message, "lock it for the board too", tuple(map(str, condition)))

    def _unmet(self, wanted: Wanted) -> Unmet | None:
        if source := self.sources.get(wanted.name):
            located = self.catalog.located(source)
            pythons = metadata.specifier(located.metadata.requires_python)
            if self.python.markers["python_full_version"] not in pythons:
                message = f"{wanted.name} needs Python {pythons}, and not {self.python}"
                fix = "choose another with --python, or change requires-python"
                return Unmet(message, fix, name=wanted.name)
            link = Link(located.distribution.file_name, "")
            if not is_wheel(link) or not tags_of(link).isdisjoint(self.python.tags):
                return None
            message = f"{wanted.place} names {link.file_name}, which is not for {self.python}"
            return Unmet(message, "name the board's wheel, or add a marker", name=wanted.name)
        releases = self._releases(wanted.name)
        if any(wanted.specifier.filter(each.version for each in releases if each.usable)):
            return None
        return self.catalog.why_none(wanted, releases)

    def _explained(self, conflict: solver.ConflictError) -> Unmet:
        for user, written in conflict.needs():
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
            self.catalog.index.config.is_on("pre"),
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
            version = self.catalog.located(source).distribution.version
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
            return [solver.Offer(Version(self.catalog.located(source).distribution.version))]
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
            found = self.catalog.located(source).metadata
        else:
            found = self.catalog.metadata_of(self._release(name, version))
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
            found = self.catalog.located(source).distribution
            return replace(found, has_known_dependencies=True) if self._is_flat(name) else found
        release = self._release(name, version)
        links = sorted(release.usable, key=lambda it: not kept or it.file_name != kept.file_name)
        link = next((each for each in links if self._is_listed(name, each)), links[0])
        is_known = self._is_flat(name) or self.catalog.metadata_of(release).requires is not None
        return replace(self.catalog.distribution(release, link), has_known_dependencies=is_known)

    def _hashes(self, name: str) -> list[tuple[str, ...]]:
        return [each.hashes for each in self.wanted if each.name == name and each.hashes]

    def _is_listed(self, name: str, link: Link) -> bool:
        indexes = self.catalog.index
        return all(
            f"sha256:{indexes.sha256(link)}" in hashes
            or (
                not all(each.startswith("sha256:") for each in hashes)
                and direct.has_hash(indexes.fetch(link), hashes)
            )
            for hashes in self._hashes(name)
        )

    def _has_hash(self, chosen: Distribution, hashes: tuple[str, ...]) -> bool:
        if f"sha256:{chosen.sha256}" in hashes:
            return True
        return (file := self.catalog.find(chosen)) is not None and direct.has_hash(file, hashes)

    def _hash_faults(self, found: Sequence[Distribution]) -> Iterator[Unmet]:
        """Once one requirement has a hash, pip wants each to be pinned and to have one."""
        is_checked = any(each.hashes for each in self.wanted if each.locked is None)
        is_checked = is_checked or self.catalog.index.config.is_on("require-hashes")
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
            elif not all(self._has_hash(each, hashes) for hashes in lists):
                place = next(w.place for w in own if w.hashes)
                message = f"the hashes at {place} lack the board's file, {each.file_name}"
                fix = f"if you trust that file, add {line}"
                yield Unmet(message, fix, ("The board's pip refuses to install it.",), name)


def _changed(wanted: Wanted, changes: Mapping[str, SpecifierSet]) -> Wanted:
    if wanted.name not in changes:
        return wanted
    return replace(wanted, specifier=changes[wanted.name], source=None, hashes=(), locked=None)


def _is_pinned(wanted: Wanted) -> bool:
    return any(e.operator in ("==", "===") and "*" not in e.version for e in wanted.specifier)


def _halves(items: list[str]) -> list[list[str]]:
    middle = len(items) // 2
    return [items[middle:], items[:middle]] if middle else []
