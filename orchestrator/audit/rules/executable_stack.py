from collections.abc import Iterator

from orchestrator.audit import wording
from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject
from orchestrator.binary.elf.records import PF_X, PT_GNU_STACK, SHF_EXECINSTR, Kind
from orchestrator.binary.loader.modules import Module
from orchestrator.binary.loader.process import Host
from orchestrator.contract.target import Arch
from orchestrator.contract.version import Version

EXPLANATION = """
A file asks for an executable stack when it uses GCC's nested functions or, more often, when one
assembly file in it lacks a .note.GNU-stack section. From glibc 2.41 (Debian 13), dlopen refuses
such a library: "cannot enable executable stack as shared object requires". That includes Python
extension modules.

Link with -Wl,-z,noexecstack, or add the section to the assembly file.

It is an error for a plugin on glibc 2.41 or later, and a warning for a library that may become one
there. Otherwise it loads, with one defence fewer, and is a note.
"""
_GLIBC_THAT_REFUSES = Version.parse("2.41")


def check(subject: Subject) -> Iterator[Finding]:
    levels = {m: Severity.NOTE for m in subject.modules if subject.is_used(m) and _asks(m)}
    for process in subject.processes if subject.target.system.glibc >= _GLIBC_THAT_REFUSES else ():
        if process.host is Host.UNKNOWN:
            unsure = (m for m in process.modules if levels.get(m) is Severity.NOTE)
            levels |= dict.fromkeys(unsure, Severity.WARNING)
        elif levels.keys().isdisjoint(process.startup):
            levels |= dict.fromkeys((m for m in process.modules if m in levels), Severity.ERROR)
    for severity in Severity:
        if group := [module for module, level in levels.items() if level is severity]:
            yield RULE.finding(
                group,
                f"{wording.files_that(group, 'asks', 'ask')} for an executable stack",
                evidence=[f"From glibc {_GLIBC_THAT_REFUSES}, dlopen refuses such a library."],
                fix="link with -Wl,-z,noexecstack, or mark assembly files with .note.GNU-stack",
                severity=severity,
            )


def _asks(module: Module) -> bool:
    if module.elf.kind is Kind.OBJECT:
        section = module.elf.section(".note.GNU-stack")
        return bool(section and section.flags & SHF_EXECINSTR)
    segment = module.elf.segment(PT_GNU_STACK)
    return bool(segment.flags & PF_X) if segment else module.elf.arch is not Arch.AARCH64


RULE = Rule(
    "executable-stack", Severity.ERROR, "A file asks for an executable stack", EXPLANATION, check
)
