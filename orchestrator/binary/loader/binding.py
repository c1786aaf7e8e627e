"""Which module serves each symbol in a process."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from orchestrator.binary.cxx.mangling import is_interface_name
from orchestrator.binary.elf.records import DF_SYMBOLIC, DT_FLAGS, DT_SYMBOLIC, Symbol
from orchestrator.binary.loader.modules import BoardLibrary, Module, Provider, definition_for
from orchestrator.binary.loader.process import Process


@dataclass(frozen=True, eq=False)
class CrossReference:
    """The symbols that one module gets from another, as in ld's --cref table."""

    user: Module
    provider: Provider
    imported: frozenset[str]
    interposed: frozenset[str] = frozenset()
    """Those that the user defines too, but where the provider's copy wins."""

    @cached_property
    def cxx_interface(self) -> tuple[str, ...]:
        """The imported C++ names that are not the standard library's."""
        return tuple(sorted(filter(is_interface_name, self.imported)))


@dataclass(frozen=True)
class Bindings:
    xrefs: tuple[CrossReference, ...]
    unresolved: tuple[tuple[Module, Symbol], ...]
    """Strong references that nothing serves."""


class Binder:
    """Remembers what each pair of files has in common, since processes share their libraries."""

    def __init__(self) -> None:
        self._served: dict[tuple[Module, Provider], frozenset[str]] = {}

    def bind(self, process: Process) -> Bindings:
        xrefs: list[CrossReference] = []
        unresolved: list[tuple[Module, Symbol]] = []
        for user in process.modules:
            own = list(self._xrefs(user, process.scope_of(user)))
            xrefs += own
            waiting = set(user.imports).difference(*(xref.imported for xref in own))
            unresolved += [
                (user, symbol)
                for symbol in (user.imports[name] for name in sorted(waiting))
                if not symbol.is_weak and not _is_assumed(symbol, user, process)
            ]
        return Bindings(tuple(xrefs), tuple(unresolved))

    def _xrefs(self, user: Module, scope: Iterable[Provider]) -> Iterator[CrossReference]:
        elf = user.elf
        is_past_user = DT_SYMBOLIC in elf.dynamic or elf.dynamic_value(DT_FLAGS) & DF_SYMBOLIC
        taken: set[str] = set()
        for provider in scope:
            if provider is user:
                is_past_user = True
            elif names := self._served_by(user, provider) - taken:
                taken |= names
                imported = frozenset(names & user.imports.keys())
                interposed = frozenset() if is_past_user else names - imported
                if imported or interposed:
                    yield CrossReference(user, provider, imported, interposed)

    def _served_by(self, user: Module, provider: Provider) -> frozenset[str]:
        if (user, provider) not in self._served:
            self._served[user, provider] = frozenset(
                name
                for references in (user.imports, user.preemptible)
                for name in references.keys() & provider.definitions.keys()
                if definition_for(references[name], provider)
            )
        return self._served[user, provider]


def merged(xrefs: Iterable[CrossReference]) -> tuple[CrossReference, ...]:
    """One for each user and provider, whichever processes and links they meet in."""
    found: dict[tuple[Module, Provider], CrossReference] = {}
    for xref in xrefs:
        key = (xref.user, xref.provider)
        if old := found.get(key):
            xref = CrossReference(
                *key, old.imported | xref.imported, old.interposed | xref.interposed
            )
        found[key] = xref
    return tuple(found.values())


def _is_assumed(symbol: Symbol, user: Module, process: Process) -> bool:
    """Where only a library's version numbers are known, a version vouches for its symbols."""
    needs = (need for need in user.elf.version_needs if need.version == symbol.version)
    return any(
        isinstance(library := process.by_needed_name.get(need.library), BoardLibrary)
        and library.assumes_version is not None
        for need in needs
    )
