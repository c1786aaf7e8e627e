from collections.abc import Iterator

from orchestrator.audit import wording
from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject
from orchestrator.binary.arm.build_attributes import is_soft_float
from orchestrator.binary.elf.records import Kind
from orchestrator.binary.loader.modules import Module

EXPLANATION = """
32-bit Arm has two calling conventions. With -mfloat-abi=soft or softfp (armel, Android),
floating-point arguments travel in integer registers; with hard (armhf), in VFP registers. The
linker refuses a mix with "uses VFP register arguments". The loader passes a soft-float library
over, and says that it cannot be found.

Objects are judged by their build attributes, and linked files by their header. Rebuild with
-mfloat-abi=hard and an arm-linux-gnueabihf compiler.

It is a warning for an archive member that the link does not pull in. A static program agrees with
itself, and is not reported.
"""


def check(subject: Subject) -> Iterator[Finding]:
    groups: dict[bool, list[Module]] = {}
    for module in subject.modules:
        is_static = module.elf.kind is Kind.EXECUTABLE and module.elf.interpreter is None
        if is_soft_float(module.elf) and not is_static:
            groups.setdefault(subject.is_used(module), []).append(module)
    for is_used, modules in groups.items():
        yield RULE.finding(
            modules,
            f"{wording.files_that(modules, 'is', 'are')} built for the "
            f"soft-float ABI, and {subject.target.name} is hard-float",
            evidence=["It passes floating-point arguments in integer registers."],
            fix="rebuild it with -mfloat-abi=hard",
            severity=Severity.ERROR if is_used else Severity.WARNING,
        )


RULE = Rule(
    "float-abi",
    Severity.ERROR,
    "A 32-bit Arm file passes floating-point values in the wrong registers",
    EXPLANATION,
    check,
)
