from collections.abc import Iterator

from orchestrator.audit import wording
from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject

EXPLANATION = """
AddressSanitizer replaces the allocator, so its runtime must be the first library in the process. A
library built with -fsanitize=address brings the runtime in too late for a program that was not, and
the runtime then stops the program at start-up.

It is an error when a library needs libasan and the program's first library is another.

Set abi.sanitizer to address, which builds everything with it, or use another build of the library.
"""


def check(subject: Subject) -> Iterator[Finding]:
    for process in subject.processes:
        program = process.program
        if program is None or any(map(_is_runtime, program.needed[:1])):
            continue
        certain = filter(process.is_certain, process.modules)
        if users := [module for module in certain if any(map(_is_runtime, module.needed))]:
            yield RULE.finding(
                [*users, program],
                f"AddressSanitizer's runtime is not the first library of {program.name}",
                evidence=[f"It is needed by {wording.files(users)}."],
                fix=f"link {program.name} with -fsanitize=address, or build its libraries without",
            )


def _is_runtime(soname: str) -> bool:
    return soname.startswith("libasan.so")


RULE = Rule(
    "sanitizer", Severity.ERROR, "Only part of a process uses AddressSanitizer", EXPLANATION, check
)
