from collections.abc import Iterator

from orchestrator.audit import wording
from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject
from orchestrator.audit.unresolved import Cause, unresolved
from orchestrator.binary.cxx.abi import StringAbi, abi_of_name, mentions_debug_containers

EXPLANATION = """
A C++ function is undefined, and another file defines the same declaration under another name. The
two were compiled for different layouts of the standard library: the old and the new std::string,
libc++ and libstdc++, or with and without _GLIBCXX_DEBUG. The linker reports an undefined reference
that mentions std::__cxx11, [abi:cxx11], std::__1 or std::__debug; the loader, an undefined symbol.

Compile both sides alike. Do not work around the one symbol: those that do link are no safer.
"""


def check(subject: Subject) -> Iterator[Finding]:
    for group in unresolved(subject, Cause.OTHER_ABI):
        first = group[0]
        assert first.near
        owner, defined = first.near
        rows = [
            (first.user.name, "wants", wording.symbol(first.symbol.name)),
            (owner.name, "defines", wording.symbol(defined)),
        ]
        yield RULE.finding(
            [module for item in group if item.near for module in (item.user, item.near[0])],
            f"{first.user.name} wants {wording.counted(len(group), 'C++ symbol')} that "
            f"{owner.name} defines for another ABI",
            evidence=wording.columns(rows),
            fix=f"compile both with the same {_setting(first.symbol.name, defined)}",
        )


def _setting(*names: str) -> str:
    if any(map(mentions_debug_containers, names)):
        return "choice of -D_GLIBCXX_DEBUG"
    if StringAbi.LIBCXX in map(abi_of_name, names):
        return "standard library (-stdlib)"
    return "value of -D_GLIBCXX_USE_CXX11_ABI"


RULE = Rule(
    "cxx-abi-link",
    Severity.ERROR,
    "A C++ symbol is defined, but for another standard library or ABI",
    EXPLANATION,
    check,
)
