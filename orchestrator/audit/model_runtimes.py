"""Which runtime each model is judged against, and whether that runtime reads it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from orchestrator.audit.inventory import Inventory
from orchestrator.config.catalogue import catalogue
from orchestrator.config.recipes import recipes
from orchestrator.config.runtime_tables import Release, Table, parse_release, table
from orchestrator.contract.version import Version
from orchestrator.models.facts import Format, Kind, Model, Need
from orchestrator.models.runtimes import (
    READERS,
    ModelScope,
    Runtime,
    runtime_in,
    runtimes_beside,
    runtimes_installed,
)

_UNLISTED = "unlisted operators"
"""Marks a release whose opsets are known, and its operators are not."""
_WITHOUT_ARCHITECTURES = "ggml"


class RuntimeChooser:
    def __init__(self, inventory: Inventory, scope: ModelScope) -> None:
        self._inventory = inventory
        self._scope = scope
        self._pinned: dict[Format, Sequence[Runtime]] = {}

    def runtimes_for(self, model: Model) -> list[Runtime]:
        """From the first source that knows a version. Failing that, one of unknown version."""
        unknown: list[Runtime] = []
        for source in self._sources(model):
            found = _distinct(each for each in source if each.name in READERS[model.format])
            if known := [each for each in found if each.version]:
                # llama.cpp brings ggml, and LiteRT is TensorFlow Lite.
                first = min(known, key=lambda each: READERS[model.format].index(each.name))
                return [each for each in known if each.name == first.name]
            unknown += found
        if unknown or self._scope.listed is not None:
            return unknown[:1]
        return [_default(READERS[model.format][0])]

    def concerns(self, model: Model, runtime: Runtime | None) -> bool:
        """A Python package with binaries may hold the runtime for its own models. So one that is
        only assumed, or that came in a package which it does not require, says nothing of them."""
        inventory = self._inventory
        owner = inventory.distribution_of(model.name)
        module = next(
            (m for m in inventory.modules if owner and inventory.owner_of(m) is owner), None
        )
        if not (owner and module and (environment := inventory.environment_of(module))):
            return True
        if runtime is None or runtime.is_assumed:
            return False
        labels = (each for each in environment.distributions if each.info.endswith(runtime.origin))
        supplier = inventory.distribution_of(runtime.origin) or next(labels, None)
        return supplier in (None, owner, *environment.required_by(owner))

    def _sources(self, model: Model) -> Iterator[Iterable[Runtime]]:
        yield self._scope.runtimes
        yield self._audited
        if self._scope.listed is None:
            yield runtimes_beside(model.path)
        if model.format not in self._pinned:
            self._pinned[model.format] = self._scope.pinned(model.format)
        yield self._pinned[model.format]

    @cached_property
    def _audited(self) -> list[Runtime]:
        inventory = self._inventory
        found = (runtime_in(each.elf, inventory.file_names(each)) for each in inventory.modules)
        in_bytes = list(filter(None, found))
        stated = {each.name for each in in_bytes if each.version}
        sites = (site for each in inventory.environments for site in each.sites)
        folders = dict.fromkeys((*(tree.root for tree in inventory.trees), *sites))
        labelled = (each for folder in folders for each in runtimes_installed(folder))
        return [*in_bytes, *(each for each in labelled if each.name not in stated)]


def _distinct(runtimes: Iterable[Runtime]) -> list[Runtime]:
    first: dict[tuple[str, str | None], Runtime] = {}
    for runtime in runtimes:
        first.setdefault((runtime.name, runtime.version), runtime)
    return list(first.values())


def _default(name: str) -> Runtime:
    if name in recipes():
        version, origin = recipes()[name].versions[0], "crossarm's recipe"
    elif name in catalogue():
        version, origin = next(iter(catalogue()[name].releases)), "crossarm's catalogue"
    else:
        version, origin = str(table(name).releases[-1].version), "crossarm's newest table"
    return Runtime(name, version, origin, is_assumed=True)


@dataclass(frozen=True)
class Compatibility:
    """How a model's needs compare with what a release of a runtime reads."""

    model: Model
    runtime: Runtime | None
    """None in a project that pins none for this format."""

    @cached_property
    def version(self) -> Version | None:
        return parse_release(self.runtime.version or "") if self.runtime else None

    @cached_property
    def table(self) -> Table:
        return table(self.runtime.name if self.runtime else READERS[self.model.format][0])

    @cached_property
    def needs(self) -> tuple[Need, ...]:
        is_plain = self.runtime is not None and self.runtime.name == _WITHOUT_ARCHITECTURES
        needs = self.model.contents.needs
        return tuple(need for need in needs if not (is_plain and need.kind is Kind.ARCHITECTURE))

    @cached_property
    def releases(self) -> tuple[Release, ...]:
        """The runtime's own; or, where the table lacks it, those on either side."""
        if self.version is None:
            return ()
        around = tuple(filter(None, self.table.releases_around(self.version)))
        return self.table.releases_at(self.version) or around

    @property
    def is_newer(self) -> bool:
        """Whether the runtime is newer than any in the table."""
        return self._is_unlisted and self.releases[-1].version < (self.version or ())

    @property
    def is_older(self) -> bool:
        return self._is_unlisted and self.releases[0].version > (self.version or ())

    @property
    def _is_unlisted(self) -> bool:
        return self.version is not None and not self.table.releases_at(self.version)

    @cached_property
    def foreign(self) -> tuple[Need, ...]:
        """Operators and architectures that no known release of any runtime has."""
        releases = [each for name in READERS[self.model.format] for each in table(name).releases]
        named = (need for need in self.needs if need.kind not in (Kind.VERSION, Kind.OPSET))
        return tuple(need for need in named if not any(r.has(need.feature) for r in releases))

    @cached_property
    def unmet(self) -> tuple[Need, ...]:
        """What the runtime surely lacks. What a release has dropped does not come back."""
        lacking = [need for need in self._judged if self._readings(need) == {False}]
        if self.is_newer:
            earlier = self.table.releases[: self.table.releases.index(self.releases[-1])]
            return tuple(need for need in lacking if any(_reads(each, need) for each in earlier))
        return tuple(lacking)

    @cached_property
    def doubtful(self) -> tuple[Need, ...]:
        unsure = (need for need in self._judged if self._readings(need) - {True})
        unmet = set(self.unmet)
        return tuple(need for need in unsure if need not in unmet)

    @cached_property
    def saved_by(self) -> Version | None:
        """The release of TVM whose IR the model holds."""
        return parse_release(self.model.contents.saved_by or "")

    @property
    def is_from_later_release(self) -> bool:
        return bool(self.saved_by and self.version and self.saved_by[:2] > self.version[:2])

    @cached_property
    def readers(self) -> str | None:
        """The releases that read it: `ONNX Runtime 1.23.0 or later`."""
        if self.saved_by:
            return f"{self.table.title} {self.model.contents.saved_by}"
        for each in (self.table, *map(table, READERS[self.model.format])):
            if text := _last_readers(each.releases, self._judged):
                return text
        return None

    @property
    def files(self) -> list[str]:
        library = self.runtime.file if self.runtime else None
        return [self.model.name, library] if library else [self.model.name]

    @property
    def runtime_line(self) -> str:
        """Evidence of which runtime is meant."""
        if self.runtime is None:
            return f"No runtime for {self.model.format} models is pinned."
        if self.runtime.is_assumed:
            return (
                f"No runtime was given, so {self.runtime} is assumed, as in {self.runtime.origin}."
            )
        return f"{self.runtime} is taken from {self.runtime.origin}."

    @property
    def readers_line(self) -> str:
        if self.readers is None:
            return (
                f"No release that crossarm knows reads it, up to {self.table.releases[-1].title}."
            )
        return (
            f"It was saved by {self.readers}."
            if self.saved_by
            else f"It is read by {self.readers}."
        )

    @cached_property
    def _judged(self) -> tuple[Need, ...]:
        foreign = set(self.foreign)
        return tuple(need for need in self.needs if need not in foreign)

    def _readings(self, need: Need) -> set[bool | None]:
        return {_reads(release, need) for release in self.releases}


def _reads(release: Release, need: Need) -> bool | None:
    if need.kind is Kind.OPSET and not release.has(need.feature):
        return True
    if release.has(_UNLISTED) and need.kind in (Kind.OPERATOR, Kind.CUSTOM_OPERATOR):
        return True if need.kind is Kind.OPERATOR else None
    return release.has(need.feature, need.version)


def _last_readers(releases: Sequence[Release], needs: Sequence[Need]) -> str | None:
    """The last unbroken run of releases that meet all the needs."""
    run: list[Release] = []
    for release in reversed(releases):
        if all(_reads(release, need) for need in needs):
            run.append(release)
        elif run:
            break
    if not run:
        return None
    if run[0] is releases[-1]:
        return f"{run[-1].title} or later"
    return run[0].title if len(run) == 1 else f"{run[-1].title} to {run[0].title.split()[-1]}"
