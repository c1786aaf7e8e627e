from collections.abc import Callable, Iterator
from pathlib import Path

from orchestrator.audit import wording
from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject
from orchestrator.binary.elf.non_pic import Addressing, NonPicReference, non_pic_references
from orchestrator.binary.elf.records import STB_LOCAL, STV_DEFAULT, Symbol
from orchestrator.binary.loader.linker import Link, LinkOutput
from orchestrator.binary.loader.modules import Module

EXPLANATION = """
A shared library can be loaded at any address, and another module may supply its global symbols.
Code compiled without -fPIC, or with -fPIE, assumes otherwise, and the link stops with "recompile
with -fPIC". With --link shared, the audit reads the relocations of each object that the link pulls
in: absolute addresses, direct references to symbols that can be preempted, and a program's form of
thread-local access.

Compile with -fPIC (CMAKE_POSITION_INDEPENDENT_CODE=ON). A direct reference to a symbol that the
link defines also links if a version script or -Bsymbolic binds it, which the audit cannot see.

Addresses that only make text relocations are a warning. So are absolute addresses in a program,
which then needs -no-pie.
"""
_PROBLEMS = {
    Addressing.ABSOLUTE: "takes the absolute address of",
    Addressing.DIRECT: "bypasses the GOT to reach",
    Addressing.PROGRAM_TLS: "uses a program's thread-local access for",
    Addressing.TEXT: "keeps in read-only memory the address of",
}


def check(subject: Subject) -> Iterator[Finding]:
    for link in (link for link in subject.links if link.output):
        is_shared, is_preemptible = link.output is LinkOutput.SHARED, _preemption(link)
        groups: dict[tuple[Path, Severity], dict[Module, NonPicReference]] = {}
        for module in link.objects:
            found = non_pic_references(module.elf, is_preemptible)
            references = [
                ref for ref in found if is_shared or ref.addressing is Addressing.ABSOLUTE
            ]
            if references and module.elf.arch is subject.target.arch:
                worst = min(references, key=lambda ref: ref.addressing.value)
                is_fatal = is_shared and worst.addressing is not Addressing.TEXT
                severity = Severity.ERROR if is_fatal else Severity.WARNING
                groups.setdefault((module.path, severity), {})[module] = worst
        for (_, severity), group in groups.items():
            rows = [
                (
                    module.name,
                    f"{ref.section} {_PROBLEMS[ref.addressing]} {wording.symbol(ref.target)}",
                )
                for module, ref in group.items()
            ]
            yield RULE.finding(
                group,
                f"{wording.files_that(group, 'is', 'are')} not position independent",
                evidence=wording.columns(rows),
                fix="compile it with -fPIC" + ("" if is_shared else ", or link with -no-pie"),
                severity=severity,
            )


def _preemption(link: Link) -> Callable[[Symbol], bool]:
    """One object that hides a symbol hides it for the whole link."""
    hidden = {
        symbol.name
        for module in link.objects
        for symbol in (*module.elf.exports, *module.elf.imports)
        if symbol.visibility != STV_DEFAULT
    }
    hidden |= {"_GLOBAL_OFFSET_TABLE_", "_DYNAMIC", "__dso_handle", "__ehdr_start"}
    return lambda symbol: symbol.binding != STB_LOCAL and symbol.name not in hidden


RULE = Rule(
    "non-pic",
    Severity.ERROR,
    "Code that is not position independent goes into a shared library",
    EXPLANATION,
    check,
)
