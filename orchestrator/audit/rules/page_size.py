from collections.abc import Iterator

from orchestrator.audit import wording
from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject
from orchestrator.binary.elf.pages import misfit
from orchestrator.binary.elf.records import Kind
from orchestrator.binary.loader.modules import Module
from orchestrator.contract.version import Version

EXPLANATION = """
The Raspberry Pi 5 has 16K pages, and some servers 64K. A segment can be mapped only if its address
and its place in the file are equal modulo the page size, and if it shares no page with a segment
that needs other contents or rights. Before 2.35, glibc also refuses any library whose segments ask
for less than a page of alignment. The loader says "not page-aligned", or the program dies at once.

Link with -Wl,-z,max-page-size=65536, which suits every page size. If patchelf added the segment,
run it with --page-size 65536.

A file with too small an alignment whose segments happen to fit is a note.
"""
_GLIBC_THAT_IGNORES_ALIGNMENT = Version.parse("2.35")


def check(subject: Subject) -> Iterator[Finding]:
    page = subject.target.board.page_size
    groups: dict[Severity, dict[Module, str]] = {}
    for module in subject.linked_modules:
        alignment = min(segment.alignment for segment in module.elf.loaded_segments)
        is_refused = (
            module.elf.kind is Kind.SHARED
            and subject.target.system.glibc < _GLIBC_THAT_IGNORES_ALIGNMENT
        )
        if problem := misfit(module.elf, page):
            groups.setdefault(Severity.ERROR, {})[module] = problem
        elif alignment % page:
            severity = Severity.ERROR if is_refused else Severity.NOTE
            groups.setdefault(severity, {})[module] = f"its segments are aligned to {alignment}"
    for severity, group in groups.items():
        yield RULE.finding(
            group,
            f"{wording.files_that(group, 'is', 'are')} linked for smaller pages "
            f"than the {page // 1024}K of {subject.target.name}",
            evidence=wording.columns([(module.name, text) for module, text in group.items()]),
            fix="link it with -Wl,-z,max-page-size=65536",
            severity=severity,
        )


RULE = Rule(
    "page-size",
    Severity.ERROR,
    "A file is linked for smaller pages than the board's",
    EXPLANATION,
    check,
)
