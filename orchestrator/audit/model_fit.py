"""How a model's needs compare with what a release of a runtime reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from orchestrator.config.runtime_tables import Release, Table, parse_release, table
from orchestrator.contract.version import Version
from orchestrator.models.facts import Kind, Model, Need
from orchestrator.models.runtimes import READERS, Runtime

_UNLISTED = "unlisted operators"
"""Marks a release whose opsets are known, and its operators are not."""
_WITHOUT_ARCHITECTURES = "ggml"


@dataclass(frozen=True)
class Fit:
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
