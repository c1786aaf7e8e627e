from collections.abc import Iterator

from orchestrator.audit import wording
from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject
from orchestrator.binary.elf.records import SHF_GROUP, SHT_NOBITS, Section, Symbol
from orchestrator.binary.loader.linker import is_strong
from orchestrator.binary.loader.modules import Module

EXPLANATION = """
Two objects in one link both give a strong definition of a symbol, and the linker stops with
"multiple definition". The usual cause is a header that defines a variable without `extern`. GCC
merged such variables until release 10 made -fno-common the default.

Declare the variable `extern` in the header and define it in one file; -fcommon is a stopgap. Only
the archive members that the link pulls in count, and weak, common and COMDAT definitions may
repeat.

It is a warning for loose objects with no `main` and no --link, which may belong to different links.
"""


def check(subject: Subject) -> Iterator[Finding]:
    for link in (link for link in subject.links if not link.is_whole):
        owners: dict[str, list[Module]] = {}
        for module in link.objects:
            for symbol in filter(is_strong, module.elf.exports):
                if (section := _section(module, symbol)) and not _may_repeat(section):
                    owners.setdefault(symbol.name, []).append(module)
        clashes: dict[tuple[Module, ...], list[str]] = {}
        for name, modules in owners.items():
            if len(modules) > 1:
                clashes.setdefault(tuple(modules), []).append(name)
        for clashing, names in clashes.items():
            section = _section(clashing[0], clashing[0].definitions[names[0]][0])
            yield RULE.finding(
                clashing,
                f"{wording.files(clashing)} each define {wording.symbols(names)}",
                fix="declare it extern in the header and define it once, or compile with -fcommon"
                if section and section.type == SHT_NOBITS
                else "keep one definition, or make it static or inline",
                severity=Severity.ERROR if link.output else Severity.WARNING,
            )


def _section(module: Module, symbol: Symbol) -> Section | None:
    sections = module.elf.sections
    return sections[symbol.section] if 0 < symbol.section < len(sections) else None


def _may_repeat(section: Section) -> bool:
    return bool(section.flags & SHF_GROUP) or section.name.startswith(".gnu.linkonce")


RULE = Rule(
    "multiple-definition",
    Severity.ERROR,
    "Two objects in a link define the same symbol",
    EXPLANATION,
    check,
)
