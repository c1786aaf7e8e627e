import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from orchestrator.audit import wording
from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject
from orchestrator.binary.c_library import foreign_c_library
from orchestrator.binary.inventory import Packaging
from orchestrator.binary.loader import Host, Missing, Process
from orchestrator.binary.soft_float import is_soft_float_library

EXPLANATION = """
A file needs a library that the loader will not find: "cannot open shared object file". The audit
searches as glibc does. First comes the RPATH of the file and of each file that led to it, unless
the file has a RUNPATH; then --library-path; then its own RUNPATH, which is not inherited; then the
board's libraries. Folders of the build machine, and paths that depend on the working folder, are
not there on the board.

Ship the library, and link with -Wl,-rpath,'$ORIGIN/../lib' or the like. Without --sysroot, the
board is taken to have only glibc, libgcc_s, libstdc++, zlib and libcrypt. If it has more, such as
libgomp or a GPU driver, pass --sysroot with a copy of its files, or waive the finding.

It is less than an error when something that was not given may supply the library: the packages
that a deb depends on, another wheel that the search path points to, or the program that will link
a folder of libraries.
"""
_ORIGIN = re.compile(r"^\$(ORIGIN|\{ORIGIN\})")


def check(subject: Subject) -> Iterator[Finding]:
    groups: dict[tuple[str, Severity], list[Missing]] = defaultdict(list)
    for process in subject.processes:
        for missing in process.missing:
            if not _has_another_cause(subject, missing):
                groups[missing.name, _severity(subject, process, missing)].append(missing)
    for (name, severity), group in groups.items():
        users = list(dict.fromkeys(missing.user for missing in group))
        yield RULE.finding(
            [*users, *(missing.elsewhere for missing in group if missing.elsewhere)],
            f"{wording.files(users)} {wording.verb(users, 'needs', 'need')} {name}, "
            "which the loader will not find",
            evidence=_evidence(subject, group[0]),
            fix=_fix(subject, group[0]),
            severity=severity,
        )


def _has_another_cause(subject: Subject, missing: Missing) -> bool:
    if (found := missing.elsewhere) and not missing.blocker:
        return found.elf.arch is not subject.target.arch or is_soft_float_library(found.elf)
    return foreign_c_library(missing.user.elf) is not None


def _severity(subject: Subject, process: Process, missing: Missing) -> Severity:
    if missing.blocker or "/" in missing.name:
        return Severity.ERROR
    if missing.elsewhere and _is_installed_as_needed(subject, missing):
        if process.host is Host.UNKNOWN:
            return Severity.NOTE
        # Python code, or a host that was not seen to open it, may load its needs first.
        if process.host is Host.PYTHON or not process.is_certain(missing.user):
            return Severity.WARNING
    packaging = subject.inventory.tree_of(missing.user).packaging
    if packaging is Packaging.DEB and not missing.elsewhere:
        return Severity.WARNING
    if packaging is Packaging.WHEEL and _searches_another_wheel(subject, missing):
        return Severity.WARNING
    return Severity.ERROR


def _is_installed_as_needed(subject: Subject, missing: Missing) -> bool:
    found = missing.elsewhere
    return found is not None and missing.name in {
        found.soname,
        *subject.inventory.file_names(found),
    }


def _searches_another_wheel(subject: Subject, missing: Missing) -> bool:
    root = subject.inventory.tree_of(missing.user).root
    folders = (
        os.path.relpath(f"{missing.user.path.parent}{_ORIGIN.sub('', entry)}", root)
        for entry in missing.search_path
        if _ORIGIN.match(entry)
    )
    tops = (folder.partition("/")[0] for folder in folders)
    return any(not os.path.lexists(root / top) for top in tops) and not missing.elsewhere


def _evidence(subject: Subject, missing: Missing) -> Sequence[str]:
    path = ":".join(missing.search_path)
    lines = [f"{missing.user.name} " + (f"searches {path}" if path else "has no search path")]
    if missing.blocker:
        return [*lines, f"The search stops early: {missing.blocker}."]
    if "/" in missing.name:
        return ["It is needed by its path at link time, because it had no soname."]
    if missing.elsewhere:
        return [*lines, f"{missing.elsewhere.name} is there, but not under that name on that path."]
    board = f"the libraries in {subject.board.root}" if subject.board.root else "the base libraries"
    return [*lines, f"It is not among the audited files, nor {board} of {subject.target.name}."]


def _fix(subject: Subject, missing: Missing) -> str:
    if missing.blocker:
        return "replace that file with the real library"
    if "/" in missing.name:
        return f"link the library with -Wl,-soname,NAME, and then {missing.user.name} again"
    if (found := missing.elsewhere) is None:
        return "ship it on the search path; if the board has it, pass --sysroot or waive this"
    if missing.name not in subject.inventory.file_names(found):
        return f"add a link named {missing.name} beside {found.name}"
    folder = os.path.relpath(found.path.parent, missing.user.path.parent)
    entry = "$ORIGIN" if folder == "." else f"$ORIGIN/{folder}"
    return f"link {missing.user.name} with -Wl,-rpath,'{entry}', or audit with --library-path"


RULE = Rule(
    "missing-library",
    Severity.ERROR,
    "The loader will not find a needed library",
    EXPLANATION,
    check,
)
