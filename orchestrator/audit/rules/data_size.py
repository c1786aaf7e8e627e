from collections.abc import Iterator

from orchestrator.audit import wording
from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject
from orchestrator.binary.loader.modules import definition_for

EXPLANATION = """
A program that uses a library's variable directly gets a copy of it, whose size is fixed at link
time, and the library then uses that copy too. If the library that ships has a larger variable, or a
larger vtable, it reads and writes past the copy's end. The loader prints "Symbol has different size
in shared object" and carries on.

Link the program again, against the library that ships.
"""


def check(subject: Subject) -> Iterator[Finding]:
    for user, provider, xref in subject.module_xrefs:
        copies = (user.imports[name] for name in xref.imported if user.imports[name].is_defined)
        rows = sorted(
            (wording.symbol(copy.name), f"{copy.size} bytes, now {original.size}")
            for copy in copies
            if (original := definition_for(copy, provider)) and original.size > copy.size
        )
        if rows:
            yield RULE.finding(
                [user, provider],
                f"{user.name} was linked against smaller variables than {provider.name} has",
                evidence=wording.columns(rows),
                fix=f"link {user.name} again, against this {provider.name}",
            )


RULE = Rule(
    "data-size",
    Severity.ERROR,
    "A library's variable has outgrown the program's copy of it",
    EXPLANATION,
    check,
)
