"""One process as glibc's loader builds it: breadth-first, each library once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from orchestrator.binary.elf.records import Symbol
from orchestrator.binary.loader.library_search import LibrarySearch, Loaded
from orchestrator.binary.loader.modules import Module, Provider, definition_for


class Host(StrEnum):
    PROGRAM = "program"
    PYTHON = "python"
    UNKNOWN = "unknown"
    """Some program that was not given will link or open the first library."""


@dataclass(frozen=True)
class Missing:
    """A needed library that the loader's search does not find."""

    user: Module
    name: str
    search_path: tuple[str, ...]
    elsewhere: Module | None
    """An audited file of that name. If it can be loaded, the model goes on as if it had been."""
    blocker: str
    is_opened: bool = False
    """It is not needed, but its bare name is among the strings of a module that calls dlopen."""


@dataclass(frozen=True, eq=False)
class Plugin:
    """A library opened with dlopen, and RTLD_LOCAL."""

    module: Module
    scope: tuple[Provider, ...]
    """Itself and all it needs, breadth-first."""
    added: tuple[Provider, ...]
    """The part of the scope that was not yet in the process."""
    is_certain: bool
    """False when nothing in the process names it, and it is only assumed to be opened."""


@dataclass(frozen=True, eq=False)
class Process:
    host: Host
    first: Module
    """The program; without one, the first library."""
    startup: tuple[Provider, ...]
    """The global scope, in look-up order."""
    plugins: tuple[Plugin, ...]
    missing: tuple[Missing, ...]
    by_needed_name: Mapping[str, Provider]

    @property
    def program(self) -> Module | None:
        return self.first if self.host is Host.PROGRAM else None

    @cached_property
    def libraries(self) -> tuple[Provider, ...]:
        """Everything in the process, the program and the board's libraries too."""
        return (*self.startup, *(library for plugin in self.plugins for library in plugin.added))

    @cached_property
    def modules(self) -> tuple[Module, ...]:
        """The audited files in the process."""
        return tuple(library for library in self.libraries if isinstance(library, Module))

    def plugin_of(self, library: Provider) -> Plugin | None:
        """The dlopen that brings a library in; None when it is there from the start."""
        return self._plugins_by_library.get(library)

    def is_certain(self, library: Provider) -> bool:
        plugin = self.plugin_of(library)
        return plugin is None or plugin.is_certain

    def scope_of(self, library: Provider) -> tuple[Provider, ...]:
        plugin = self.plugin_of(library)
        return tuple(dict.fromkeys((*self.startup, *plugin.scope))) if plugin else self.startup

    def provider(self, user: Module, reference: Symbol) -> Provider | None:
        """The first library in the user's scope with a definition that fits."""
        return next((p for p in self.scope_of(user) if definition_for(reference, p)), None)

    @cached_property
    def _plugins_by_library(self) -> dict[Provider, Plugin]:
        return {library: plugin for plugin in self.plugins for library in plugin.added}


class Loader:
    """Builds one process: `start`, then `open` for each plugin, then `process`."""

    def __init__(self, search: LibrarySearch) -> None:
        self._search = search
        self._loaded: dict[Provider, Loaded] = {}
        self._by_name: dict[str, Provider] = {}
        self._needs: dict[Provider, list[Provider]] = {}
        self._missing: list[Missing] = []
        self._plugins: list[Plugin] = []
        self._startup: tuple[Provider, ...] = ()

    @property
    def modules(self) -> list[Module]:
        return [library for library in self._loaded if isinstance(library, Module)]

    def start(self, first: Module | None, implied: tuple[str, ...] = ()) -> None:
        """`implied` names the board's libraries that a program which was not given needs."""
        roots = [Loaded(first, first.path.parent, None)] if first else []
        scope = self._load(roots)
        found = (self._by_name.get(name) or self._search.board.find(name) for name in implied)
        others = self._load([Loaded(library, None, None) for library in found if library])
        self._startup = tuple(dict.fromkeys((*scope, *others)))

    def open(self, module: Module, opener: Module | None, is_certain: bool) -> None:
        before = len(self._loaded)
        loaded_by = self._loaded[opener] if opener else None
        scope = self._load([Loaded(module, module.path.parent, loaded_by)])
        added = tuple(self._loaded)[before:]
        self._plugins.append(Plugin(module, scope, added, is_certain))

    def look_for(self, name: str, module: Module, opener: Module) -> None:
        """Record it if dlopen, given only this name, would not find the plugin."""
        user = self._loaded[opener]
        if not (outcome := self._search.find(name, user)).found:
            path = self._search.search_path(user)
            self._missing.append(Missing(opener, name, path, module, outcome.blocker, True))

    def process(self, host: Host, first: Module) -> Process:
        missing = tuple(self._missing)
        return Process(host, first, self._startup, tuple(self._plugins), missing, self._by_name)

    def _load(self, roots: list[Loaded]) -> tuple[Provider, ...]:
        scope = [self._add(root) for root in roots]
        seen = set(scope)
        for library in scope:
            if library not in self._needs:
                self._needs[library] = list(self._find_needs(self._loaded[library]))
            for need in self._needs[library]:
                if need not in seen:
                    seen.add(need)
                    scope.append(need)
        return tuple(scope)

    def _add(self, loaded: Loaded) -> Provider:
        self._loaded.setdefault(loaded.library, loaded)
        if loaded.library.soname:
            self._by_name.setdefault(loaded.library.soname, loaded.library)
        return loaded.library

    def _find_needs(self, user: Loaded) -> Iterator[Provider]:
        for name in user.library.needed:
            if name not in self._by_name and (found := self._find(name, user)):
                self._by_name[name] = self._add(found)
            if name in self._by_name:
                yield self._by_name[name]

    def _find(self, name: str, user: Loaded) -> Loaded | None:
        outcome = self._search.find(name, user)
        if outcome.found or not isinstance(user.library, Module):
            return outcome.found
        elsewhere = outcome.rejected or self._search.shipped_elsewhere(name, user.library)
        path = self._search.search_path(user)
        self._missing.append(Missing(user.library, name, path, elsewhere, outcome.blocker))
        if elsewhere and self._search.is_loadable(elsewhere):
            return Loaded(elsewhere, elsewhere.path.parent, user)
        return None
