from collections.abc import Iterator

from orchestrator.audit import wording
from orchestrator.audit.disagreements import Disagreement, disagreements
from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject
from orchestrator.binary.cxx import StringAbi, acl_version, is_cxx_runtime
from orchestrator.binary.elf_records import Kind
from orchestrator.binary.loader import Process
from orchestrator.binary.mangling import is_interface_name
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
it once you have checked. A side whose string code is all inlined shows no layout, which is a note.
It is a warning when one program holds both layouts, as its inner joints are gone, and when a plugin
that differs from its host has virtual classes, which can cross without a symbol.
"""
_OLD, _NEW = StringAbi.OLD, StringAbi.NEW


def check(subject: Subject) -> Iterator[Finding]:
    for found in disagreements(subject, lambda a, b: {_layout(a), _layout(b)} == {_OLD, _NEW}):
        yield _mismatch(found)
    for found in disagreements(subject, _is_unproven):
        yield _unproven(found)
    for process in subject.processes:
        yield from _through_virtual_calls(process)
    for module in subject.linked_modules:
        abis = {evidence.abi for evidence in module.string_abis}
        if abis >= {_OLD, _NEW} and not is_cxx_runtime(module.soname):
            yield _mixed(module)


def _layout(module: Module) -> StringAbi | None:
    return module.string_abis[0].abi if len(module.string_abis) == 1 else None


def _is_unproven(user: Module, provider: Module) -> bool:
    """The new layout can be inlined without a trace, and it is the default."""
    is_one_silent = not user.string_abis or not provider.string_abis
    return (
        is_one_silent and _OLD in (_layout(user), _layout(provider)) and user.path != provider.path
    )


def _mismatch(found: Disagreement) -> Finding:
    library = found.providers[0]
    return RULE.finding(
        found.modules,
        f"{found.sides} disagree on the layout of std::string",
        evidence=[
            *wording.columns(_rows(found.modules)),
            found.shared,
            'This links, then dies with "free(): invalid pointer".',
        ],
        fix=f"rebuild {library.archive or library.name} from source, or build its users with "
        f"-D_GLIBCXX_USE_CXX11_ABI={int(_layout(library) is _NEW)}; for a prebuilt library "
        'in crossarm.yaml, set on_mismatch to "rebuild" or "match"',
    )


def _unproven(found: Disagreement) -> Finding:
    old = next(module for module in found.modules if module.string_abis)
    silent = next(module for module in found.modules if not module.string_abis)
    return RULE.finding(
        found.modules,
        f"could not tell whether {found.sides} agree on the layout of std::string",
        evidence=[
            f"{old.name} has the old ABI ({_why(old)}).",
            f"{silent.name} shows no use of std::string.",
            found.shared,
        ],
        fix=f"check that {silent.name} is built with -D_GLIBCXX_USE_CXX11_ABI=0",
        severity=Severity.NOTE,
    )


def _through_virtual_calls(process: Process) -> Iterator[Finding]:
    """A plugin can hand its host an object through a C function, and no symbol joins them."""
    for plugin in (plugin.module for plugin in process.plugins if plugin.is_certain):
        host = process.program
        vtables = [n for n in plugin.definitions if n.startswith("_ZTV") and is_interface_name(n)]
        if host and vtables and {_layout(host), _layout(plugin)} == {_OLD, _NEW}:
            yield RULE.finding(
                [plugin, host],
                f"{host.name} and its plugin {plugin.name} disagree on the layout of std::string",
                evidence=[
                    *wording.columns(_rows([plugin, host])),
                    f"The plugin defines a {wording.symbol(vtables[0])}, which the host may call.",
                ],
                fix="build both with one value of _GLIBCXX_USE_CXX11_ABI, or pass only C types",
                severity=Severity.WARNING,
            )


def _rows(modules: list[Module]) -> list[tuple[str, str, str]]:
    return [(m.name, f"{m.string_abis[0].abi} ABI", f"({_why(m)})") for m in modules]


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
