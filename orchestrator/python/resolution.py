"""What the board's pip would install. No package's code is run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from packaging.specifiers import SpecifierSet

from orchestrator.config.context import Context
from orchestrator.contract.python import Python
from orchestrator.host.errors import WorkError
from orchestrator.python import index
from orchestrator.python.catalog import Catalog, checked
from orchestrator.python.catalog import Distribution as Distribution
from orchestrator.python.choice import Choice, Resolution
from orchestrator.python.requirements import Requirements as Requirements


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
        return checked(distribution, distribution.path)
    if distribution.sha256 and (
        found := index.cached(distribution.file_name, distribution.sha256, context)
    ):
        return found
    return Resolver(requirements, python, context).fetch(distribution)


def source_of(requirement: str, python: Python, context: Context) -> Distribution:
    """The sdist of the best release that matches. `fetch` gets it, given the same line."""
    return Resolver(Requirements((requirement,)), python, context).source()


class Resolver(Catalog):
    def resolve(
        self, preferred: Sequence[Distribution] = (), changes: Mapping[str, SpecifierSet] = {}
    ) -> Resolution:
        """`changes` replace all that the files say of a project's version."""
        with self.context.progress.step(f"Resolving the requirements for {self.python}"):
            return Choice(self, changes).run(preferred)

    def required(self, preferred: Sequence[Distribution] = ()) -> tuple[Distribution, ...]:
        """What cannot be met is an error."""
        for unused in self.asked.unused:
            self.context.progress.note(unused)
        found = self.resolve(preferred)
        if found.unmet:
            lines = (line for each in found.unmet for line in (each.message, *each.evidence))
            raise WorkError("\n  ".join(lines), found.unmet[0].fix)
        return found.distributions

    def fetch(self, distribution: Distribution) -> Path:
        if found := self.find(distribution):
            return found
        for each in self.resolve([distribution]).distributions:  # a dependency's own address
            if each == distribution and (found := self.find(each)):
                return found
        raise WorkError(
            f"no index has {distribution.file_name or distribution.name}",
            "check pip's index settings (`pip config list`), or choose the releases again",
        )
