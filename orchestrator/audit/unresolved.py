"""Symbols that nothing defines, sorted by cause so that each is reported by one rule."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from orchestrator.audit.findings import Severity
from orchestrator.audit.subject import Subject
from orchestrator.binary.cxx.mangling import is_interface_name, leading_identifiers, without_abi
from orchestrator.binary.elf.c_library import foreign_c_library
from orchestrator.binary.elf.records import STV_DEFAULT, Symbol
from orchestrator.binary.loader.linker import Link, is_opaque
from orchestrator.binary.loader.modules import Module, Provider
from orchestrator.binary.loader.process import Host, Process

OPTIONAL_RUNTIMES = {
    re.compile(r"__atomic_\w+|atomic_(flag|thread|signal)_\w+"): "-latomic",
    re.compile(r"(GOMP|GOACC|omp|__kmpc)_\w+"): "-fopenmp",
    re.compile(r"__(asan|ubsan|tsan|hwasan|lsan)_\w+"): "the same -fsanitize option",
    re.compile(r"__gcov_\w+"): "--coverage",
}
"""Parts of the compiler's runtime that a link takes only when it is given an option."""
_FROM_PYTHON = re.compile(r"_?Py[A-Z_]")


class Cause(Enum):
    OTHER_ABI = auto()
    NO_RTTI = auto()
    RUNTIME = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Unresolved:
    user: Module
    symbol: Symbol
    severity: Severity | None
    """How sure the failure is, whatever its cause. None where undefined symbols are normal."""
    is_at_link: bool
    cause: Cause = Cause.UNKNOWN
    near: tuple[Module, str] | None = None
    """The module and the definition that were probably meant."""


def unresolved(subject: Subject, cause: Cause) -> list[list[Unresolved]]:
    """Those with one cause, in a group for each file and severity, the gravest first."""
    groups: dict[tuple[Path, Severity | None], list[Unresolved]] = defaultdict(list)
    for item in subject.fact(_all_unresolved):
        if item.cause is cause:
            groups[item.user.path, item.severity].append(item)
    return list(groups.values())


def option_for(name: str) -> str | None:
    return next(
        (option for names, option in OPTIONAL_RUNTIMES.items() if names.fullmatch(name)), None
    )


def _all_unresolved(subject: Subject) -> list[Unresolved]:
    return _Sorter(subject).all()


class _Sorter:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject

    def all(self) -> list[Unresolved]:
        found = [item for process in self.subject.processes for item in self._of_process(process)]
        found += [item for link in self.subject.links for item in self._of_link(link)]
        gravest: dict[tuple[Module, str], Unresolved] = {}
        for item in sorted(found, key=lambda i: i.severity.rank if i.severity else len(Severity)):
            gravest.setdefault((item.user, item.symbol.name), item)
        users = {user for user, _ in gravest}
        judged = {user for user in users if not foreign_c_library(user.elf)}
        return [self._with_cause(item) for item in gravest.values() if item.user in judged]

    def _of_process(self, process: Process) -> Iterator[Unresolved]:
        incomplete = {m.user for m in process.missing if m.name not in process.by_needed_name}
        for user, symbol in self.subject.bindings(process).unresolved:
            is_explained = not incomplete.isdisjoint(process.scope_of(user))
            if is_explained or _lacks_version(process, user, symbol):
                continue
            if severity := self._severity(process, user, symbol):
                yield Unresolved(user, symbol, severity, is_at_link=False)

    def _severity(self, process: Process, user: Module, symbol: Symbol) -> Severity | None:
        if symbol.version:
            return Severity.ERROR
        if process.host is Host.PROGRAM and process.is_certain(user):
            # Another plugin may have been opened with RTLD_GLOBAL.
            is_near = process.plugin_of(user) and _defined_in(process.libraries, symbol.name)
            return Severity.WARNING if is_near else Severity.ERROR
        if _FROM_PYTHON.match(symbol.name) or symbol.name in self._defined_anywhere:
            return None
        for link in self.subject.links:
            if _defined_in(link.objects, symbol.name):
                return None
            is_linked = any(xref.provider is process.first for xref in link.bindings.xrefs)
            if link.is_complete and is_linked and not _defined_in(link.libraries, symbol.name):
                return Severity.ERROR
        return Severity.WARNING

    def _of_link(self, link: Link) -> Iterator[Unresolved]:
        unread = any(s.is_damaged or s.may_define_symbols for s in self.subject.inventory.skipped)
        is_all_seen = not unread and not any(map(is_opaque, self.subject.modules))
        for user, symbol in link.bindings.unresolved:
            if user.elf.arch is self.subject.target.arch:
                is_hidden = link.output and not link.is_whole and symbol.visibility != STV_DEFAULT
                severity = Severity.ERROR if is_all_seen else Severity.WARNING
                must_resolve = link.is_complete or is_hidden
                yield Unresolved(user, symbol, severity if must_resolve else None, is_at_link=True)

    def _with_cause(self, item: Unresolved) -> Unresolved:
        name = item.symbol.name
        if is_interface_name(name):
            for module, other in self._by_identifiers.get(leading_identifiers(name), ()):
                if other != name and without_abi(other) == without_abi(name):
                    return replace(item, cause=Cause.OTHER_ABI, near=(module, other))
                if name.startswith("_ZTI") and other == f"_ZTV{name[4:]}":
                    return replace(item, cause=Cause.NO_RTTI, near=(module, other))
        is_runtime = option_for(name) or self.subject.board.elsewhere(name)
        return (
            replace(item, cause=Cause.RUNTIME) if is_runtime and not item.symbol.version else item
        )

    @cached_property
    def _defined_anywhere(self) -> set[str]:
        return {name for module in self.subject.linked_modules for name in module.definitions}

    @cached_property
    def _by_identifiers(self) -> dict[str, list[tuple[Module, str]]]:
        index: dict[str, list[tuple[Module, str]]] = defaultdict(list)
        for module in self.subject.modules:
            for name in filter(is_interface_name, module.definitions):
                index[leading_identifiers(name)].append((module, name))
        return index


def _defined_in(libraries: tuple[Provider, ...], name: str) -> bool:
    return any(name in library.definitions for library in libraries)


def _lacks_version(process: Process, user: Module, symbol: Symbol) -> bool:
    needs = (need for need in user.elf.version_needs if need.version == symbol.version)
    libraries = (process.by_needed_name.get(need.library) for need in needs)
    return any(library and not library.has_version(symbol.version) for library in libraries)
