"""Which runtime each model is judged against."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from orchestrator.audit.inventory import Inventory
from orchestrator.config.catalogue import catalogue
from orchestrator.config.recipes import recipes
from orchestrator.config.runtime_tables import table
from orchestrator.models.facts import Format, Model
from orchestrator.models.runtimes import (
    READERS,
    ModelScope,
    Runtime,
    runtime_in,
    runtimes_beside,
    runtimes_installed,
)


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
        labelled = (each for tree in inventory.trees for each in runtimes_installed(tree.root))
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
