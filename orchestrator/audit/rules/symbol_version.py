from collections import defaultdict
from collections.abc import Iterator

from orchestrator.audit import wording
from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject
from orchestrator.binary.elf.c_library import LIBC
from orchestrator.binary.loader.board_libraries import LIBSTDCXX, tag_order
from orchestrator.binary.loader.modules import Module, Provider
from orchestrator.contract.target import Libc

EXPLANATION = """
A file needs a symbol version that the library it gets on the board does not define, and the loader
stops with "version `GLIBC_2.38' not found". The linker records the newest version of each symbol
that the build machine has, so a build on a new system does not start on an old one. Versions are
compared as sets of names, since some, such as GLIBC_ABI_DT_RELR, are not numbers. A library that
is shipped on the search path is judged in place of the board's.

For glibc, link against a sysroot no newer than the board's; a new compiler over an old glibc is
fine. For libstdc++ or libgcc_s, ship the compiler's own copy on the search path, or use an older
compiler. A plugin cannot rely on a shipped copy when its host has already loaded the board's.

It is a warning when the library defines no versions at all, which the loader only complains of.
"""


def check(subject: Subject) -> Iterator[Finding]:
    if subject.target.libc is Libc.MUSL:
        return  # its loader refuses no file for a version
    lacking: dict[Provider, dict[Module, set[str]]] = defaultdict(lambda: defaultdict(set))
    for process in subject.processes:
        for module in process.modules:
            for need in module.elf.version_needs:
                library = process.by_needed_name.get(need.library)
                if library and not need.is_weak and not library.has_version(need.version):
                    lacking[library][module].add(need.version)
    for library, users in lacking.items():
        yield _finding(subject, library, users)


def _finding(subject: Subject, library: Provider, users: dict[Module, set[str]]) -> Finding:
    tags = sorted(set().union(*users.values()), key=tag_order, reverse=True)
    is_shipped = isinstance(library, Module)
    holder = library.name if is_shipped else f"{library.name} of {subject.target.name}"
    rows = [(user.name, _needs(user, versions)) for user, versions in users.items()]
    return RULE.finding(
        [*users, *([library] if is_shipped else [])],
        f"{wording.files_that(users, 'needs', 'need')} {wording.listed(tags)}, "
        f"which {holder} does not define",
        evidence=[*wording.columns(rows), f"{library.name} {_newest(library, tags[0])}."],
        fix=_fix(subject, library, tags[0]),
        severity=Severity.ERROR if library.versions else Severity.WARNING,
    )


def _needs(user: Module, versions: set[str]) -> str:
    imports = [symbol for symbol in user.imports.values() if symbol.version in versions]
    if not imports:
        return f"needs {wording.listed(sorted(versions))}"
    newest = max((symbol.version for symbol in imports), key=tag_order)
    return f"{newest} for {wording.symbols(s.name for s in imports if s.version == newest)}"


def _newest(library: Provider, wanted: str) -> str:
    family = wanted.rpartition("_")[0]
    related = [t for t in library.versions if t.rpartition("_")[0] == family and t[-1:].isdigit()]
    if related:
        return f"goes up to {max(related, key=tag_order)}"
    return "has no version of that family" if library.versions else "has no versions"


def _fix(subject: Subject, library: Provider, tag: str) -> str:
    if isinstance(library, Module):
        return f"ship the release of {library.name} that was linked against, or link against this"
    if library.name == LIBC or tag.startswith("GLIBC_"):
        return f"link against a sysroot with glibc {subject.target.system.glibc} or older"
    if library.name in (LIBSTDCXX, "libgcc_s.so.1"):
        return f"ship the compiler's {library.name} on the search path, or use an older compiler"
    return f"link against the board's {library.name}, or ship the newer one"


RULE = Rule(
    "symbol-version",
    Severity.ERROR,
    "A needed symbol version, such as GLIBC_2.38, is not on the board",
    EXPLANATION,
    check,
)
