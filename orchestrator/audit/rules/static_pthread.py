from collections.abc import Iterator

from orchestrator.audit import wording
from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject
from orchestrator.binary.arm.flow.dropped_calls import dropped_thread_calls
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.elf.records import STT_FUNC
from orchestrator.contract.target import Arch

EXPLANATION = """
A fully static program starts threads, but lacks some of the pthread functions that it calls. A
libstdc++ built for glibc before 2.34 refers to them weakly, and a weak reference does not pull a
member out of an archive. The link succeeds, and the program crashes or throws std::system_error
when it first joins a thread or waits for one.

On aarch64 the linker leaves a `nop` where each such call was. The rule reports one in a function
that the program uses, stripped or not, so a link that forced in just what it needs is clean. On
other architectures it needs the symbols, and reports a program that makes a std::thread and has
neither pthread_join nor pthread_detach.

Link dynamically, which is best. Otherwise link with -Wl,--whole-archive -lpthread
-Wl,--no-whole-archive, or name each function with -Wl,-u. From glibc 2.34 on, only -u helps, and
only a libstdc++.a that was built for an older glibc needs it.
"""


def check(subject: Subject) -> Iterator[Finding]:
    for module in subject.linked_modules:
        if not module.elf.is_static_program:
            continue
        if evidence := _dropped_calls(module.elf) or _absent_symbols(module.elf):
            yield RULE.finding(
                [module],
                f"{module.name} is static and uses threads, but part of pthread was left out",
                evidence=evidence,
                fix="link dynamically, or with -Wl,--whole-archive -lpthread "
                "-Wl,--no-whole-archive; from glibc 2.34 on, with -Wl,-u for each function",
            )


def _dropped_calls(elf: ElfFile) -> list[str]:
    addresses = dropped_thread_calls(elf) if elf.arch is Arch.AARCH64 else []
    return wording.columns(
        [(f"{at:#x}", f"a nop stands where a call was{_inside(elf, at)}") for at in addresses]
    )


def _inside(elf: ElfFile, address: int) -> str:
    functions = (s for s in elf.symbols if s.type == STT_FUNC and 0 <= address - s.value < s.size)
    return next((f", in {wording.symbol(function.name)}" for function in functions), "")


def _absent_symbols(elf: ElfFile) -> list[str]:
    """A std::thread must be joined or detached."""
    defined = {symbol.name for symbol in elf.symbols if symbol.is_defined}
    makes_thread = any(name.startswith("_ZNSt6thread11_State_impl") for name in defined)
    can_end_one = not defined.isdisjoint(("pthread_join", "pthread_detach"))
    if makes_thread and "pthread_create" in defined and not can_end_one:
        return ["It has std::thread and pthread_create, but no pthread_join or pthread_detach."]
    return []


RULE = Rule(
    "static-pthread",
    Severity.ERROR,
    "A static program that uses threads lacks pthread functions",
    EXPLANATION,
    check,
)
