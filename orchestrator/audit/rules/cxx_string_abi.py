from collections.abc import Iterator

from orchestrator.audit import wording
from orchestrator.audit.disagreements import Disagreement, disagreements
from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject
from orchestrator.binary.cxx import StringAbi, acl_version, is_cxx_runtime
from orchestrator.binary.elf_records import Kind
from orchestrator.binary.modules import Module

EXPLANATION = """
libstdc++ has two layouts of std::string and std::list. The old one comes from GCC before 5, or
from -D_GLIBCXX_USE_CXX11_ABI=0. A function that takes a string gets another name under each, so
that mistake fails to link. But a string inside a struct or class leaves the name unchanged: the
link is clean, and the caller frees a pointer that was never allocated. No allocator flag helps.

Each side's layout is read from its symbols: members of std::string for the old one, std::__cxx11
for the new. It is an error when they differ and C++ symbols join the two. Each member of an archive
is judged alone. Behind a C interface the mix is safe.

Build both sides alike. For a prebuilt library in crossarm.yaml, on_mismatch: rebuild builds it from
source, and on_mismatch: match gives your code its layout.

Names do not show what a class holds, so an interface that passes no string is reported too: waive
it once you have checked. C++ objects passed through a C entry point are not seen. One program that
holds both layouts is a warning, as its inner joints are gone.
"""
_OLD, _NEW = StringAbi.OLD, StringAbi.NEW


def check(subject: Subject) -> Iterator[Finding]:
    for found in disagreements(subject, lambda a, b: {_layout(a), _layout(b)} == {_OLD, _NEW}):
        yield _mismatch(found)
    for found in disagreements(subject, _is_unproven):
        yield _unproven(found)
    for module in subject.linked_modules:
        abis = {evidence.abi for evidence in module.string_abis}
        if abis >= {_OLD, _NEW} and not is_cxx_runtime(module.soname):
            yield _mixed(module)


def _layout(module: Module) -> StringAbi | None:
    return module.string_abis[0].abi if len(module.string_abis) == 1 else None


def _is_unproven(user: Module, provider: Module) -> bool:
    """The new layout can be inlined without a trace, and it is the default."""
    return _layout(provider) is _OLD and not user.string_abis and user.path != provider.path


def _mismatch(found: Disagreement) -> Finding:
    rows = [
        (module.name, f"{module.string_abis[0].abi} ABI", f"({_why(module)})")
        for module in found.modules
    ]
    library = found.providers[0]
    return RULE.finding(
        found.modules,
        f"{found.sides} disagree on the layout of std::string",
        evidence=[
            *wording.columns(rows),
            found.shared,
            'This links, then dies with "free(): invalid pointer".',
        ],
        fix=f"rebuild {library.archive or library.name} from source, or build its users with "
        f"-D_GLIBCXX_USE_CXX11_ABI={int(_layout(library) is _NEW)}; for a prebuilt library "
        'in crossarm.yaml, set on_mismatch to "rebuild" or "match"',
    )


def _unproven(found: Disagreement) -> Finding:
    return RULE.finding(
        found.modules,
        f"could not tell whether {found.sides} agree on the layout of std::string",
        evidence=[
            f"{found.providers[0].name} has the old ABI ({_why(found.providers[0])}).",
            f"{found.users[0].name} shows no use of std::string.",
            found.shared,
        ],
        fix=f"check that {found.users[0].name} is built with -D_GLIBCXX_USE_CXX11_ABI=0",
        severity=Severity.NOTE,
    )


def _mixed(module: Module) -> Finding:
    rows = [(f"{evidence.abi} ABI", str(evidence)) for evidence in module.string_abis]
    return RULE.finding(
        [module],
        f"{module.name} holds code for both layouts of std::string",
        evidence=[
            *wording.columns(rows),
            "Whether the two kinds of code meet cannot be seen here.",
        ],
        fix="audit the objects and archives that it was linked from",
        severity=Severity.WARNING if module.elf.kind is Kind.EXECUTABLE else Severity.NOTE,
    )


def _why(module: Module) -> str:
    version = acl_version(module.elf)
    return str(module.string_abis[0]) + (f"; ACL {version}" if version else "")


RULE = Rule(
    "cxx-string-abi",
    Severity.ERROR,
    "Two sides of a C++ interface disagree on the layout of std::string",
    EXPLANATION,
    check,
)
