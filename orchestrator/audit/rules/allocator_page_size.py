from collections.abc import Iterator

from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject
from orchestrator.binary.arm.jemalloc import compiled_page_size, holds_jemalloc

EXPLANATION = """
jemalloc fixes its page size when it is configured, by default to the build machine's. On a kernel
with larger pages it prints "<jemalloc>: Unsupported system page size", and every allocation fails.
The rule finds jemalloc by that message, in a library or linked into a program, and reads the size
from the comparison that guards it.

Configure jemalloc with --with-lg-page=16, which suits every page size. For Rust, set
JEMALLOC_SYS_WITH_LG_PAGE=16.

When the comparison is not found, a note says so.
"""
_SMALLEST_PAGE = 4096


def check(subject: Subject) -> Iterator[Finding]:
    page = subject.target.board.page_size
    for module in subject.linked_modules if page > _SMALLEST_PAGE else ():
        if holds_jemalloc(module.elf) and (size := compiled_page_size(module.elf) or 0) < page:
            built = f"for {size // 1024}K pages" if size else "whose page size could not be read"
            yield RULE.finding(
                [module],
                f"{module.name} holds a jemalloc {built}, "
                f"and {subject.target.name} has {page // 1024}K pages",
                fix="configure jemalloc with --with-lg-page=16",
                severity=Severity.ERROR if size else Severity.NOTE,
                is_gap=not size,
            )


RULE = Rule(
    "allocator-page-size",
    Severity.ERROR,
    "jemalloc is compiled for smaller pages than the board's",
    EXPLANATION,
    check,
)
