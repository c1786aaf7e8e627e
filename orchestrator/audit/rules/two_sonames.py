import re
from collections.abc import Iterator

from orchestrator.audit import wording
from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject
from orchestrator.binary.cxx.mangling import is_runtime_name
from orchestrator.binary.elf.records import STB_GLOBAL, STT_FUNC, Kind
from orchestrator.binary.known_libraries import openmp_family
from orchestrator.binary.loader.allocators import FUNCTIONS
from orchestrator.binary.loader.binding import CrossReference
from orchestrator.binary.loader.modules import Module, Provider, definition_for
from orchestrator.binary.loader.process import Process

EXPLANATION = """
libfoo.so.1 and libfoo.so.2 can be loaded together, but without symbol versions the first one
serves every name that they share. Code that was linked against the second then calls the first,
with the wrong arguments or layouts.

It is an error when a file's calls go to another release of the library that it needs. It is a
warning when they go to an unrelated library that defines the same functions, such as a second copy
of ggml, since that may be meant. Functions whose code is the same in both are left out, as are
allocators and a program's own definitions.

Link everything against one release, or give the libraries symbol versions (-Wl,--default-symver).
"""
_RELEASE = re.compile(r"(-[0-9a-f]{8})?\.so.*|[-_.]?v?\d+")
_REPLACEABLE = frozenset(name for names in FUNCTIONS.values() for name in names)


def check(subject: Subject) -> Iterator[Finding]:
    groups: dict[tuple[Provider, Module], dict[Module, list[str]]] = {}
    for process in subject.processes:
        for xref in subject.bindings(process).xrefs:
            for meant, names in _diverted(process, xref):
                groups.setdefault((xref.provider, meant), {})[xref.user] = names
    for (winner, meant), users in groups.items():
        rows = [(user.name, f"calls {wording.symbols(names)}") for user, names in users.items()]
        yield RULE.finding(
            [*users, meant, winner],
            f"{winner.name} serves calls that are meant for {meant.name}",
            evidence=[
                *wording.columns(rows),
                f"Both define that, and {winner.name} is loaded first.",
            ],
            fix="link everything against one of them, or give their symbols versions",
            severity=Severity.ERROR if _are_releases(winner, meant) else Severity.WARNING,
        )


def _diverted(process: Process, xref: CrossReference) -> Iterator[tuple[Module, list[str]]]:
    user, winner = xref.user, xref.provider
    is_program = isinstance(winner, Module) and winner.elf.kind is Kind.EXECUTABLE
    # Allocators and sanitizers are loaded first in order to take other libraries' calls.
    if is_program or "malloc" in winner.definitions:
        return
    needed = [process.by_needed_name.get(name) for name in user.needed]
    suspects = [(user, xref.interposed)]
    if winner not in needed:
        suspects += [(meant, xref.imported) for meant in needed if isinstance(meant, Module)]
    for meant, names in suspects:
        if meant is user and not _are_releases(winner, meant):
            continue
        references = (
            user.imports.get(n) or user.preemptible[n] for n in names & meant.definitions.keys()
        )
        found = [
            r.name
            for r in references
            if definition_for(r, meant) and _differs(r.name, winner, meant)
        ]
        if found and not (openmp_family(winner) and openmp_family(meant)):
            yield meant, found


def _are_releases(first: Provider, second: Provider) -> bool:
    stems = {_RELEASE.sub("", (p.soname or p.name).rpartition("/")[2]) for p in (first, second)}
    return len(stems) == 1


def _differs(name: str, winner: Provider, meant: Module) -> bool:
    ours, theirs = meant.definitions[name][0], winner.definitions[name][0]
    if ours.binding != STB_GLOBAL or name in _REPLACEABLE or is_runtime_name(name):
        return False
    if not isinstance(winner, Module):
        return _are_releases(winner, meant)
    if ours.type != STT_FUNC and not _are_releases(winner, meant):
        return False
    contents = meant.elf.read(ours.value, ours.size), winner.elf.read(theirs.value, theirs.size)
    return ours.size != theirs.size or contents[0] != contents[1]


RULE = Rule(
    "two-sonames",
    Severity.ERROR,
    "Two releases of a library serve the same names in one process",
    EXPLANATION,
    check,
)
