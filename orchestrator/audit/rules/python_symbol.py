from collections.abc import Iterator

from orchestrator.audit import wording
from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.pythons import installable_libraries, python_for
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject
from orchestrator.binary.loader.modules import Module
from orchestrator.binary.loader.process import Host
from orchestrator.binary.python.c_api import LIBPYTHON, exporters, tabled_series
from orchestrator.binary.python.extensions import module_name
from orchestrator.contract.python import Python
from orchestrator.contract.version import Version

EXPLANATION = """
An extension module takes the C API from the interpreter that imports it. Each Python adds some
functions and drops others, so a module with a plain .so or .abi3.so name that was compiled with
another Python's headers fails with "undefined symbol: PyLong_AsInt". A module that is linked to the
libpython of another version brings a second interpreter's functions into the process.

Build the module with the headers of the board's Python, and do not link it to libpython.

The rule knows the symbols of Python 3.9 to 3.14. It cannot see a structure whose layout changed. It
is a warning for a library that no extension module needs. A libpython that the board may lack is
reported by missing-library.
"""


def check(subject: Subject) -> Iterator[Finding]:
    judged = set(installable_libraries(subject))
    for process in (each for each in subject.processes if each.host is Host.PYTHON):
        unresolved: dict[Module, list[str]] = {}
        for user, symbol in subject.bindings(process).unresolved:
            unresolved.setdefault(user, []).append(symbol.name)
        for module in (each for each in process.modules if each in judged):
            plugin = process.plugin_of(module)
            if plugin and (python := _importer(subject, plugin.module)):
                severity = Severity.ERROR if plugin.is_certain else Severity.WARNING
                yield from _symbols(module, unresolved.get(module, []), python, severity)
                yield from _libpython(module, python, severity)


def _importer(subject: Subject, module: Module) -> Python | None:
    """None for a module that this Python passes over, which module-name reports."""
    python, name = python_for(subject, module), module_name(module.path.name)
    return python if name is None or name.fits(subject.target, python) else None


def _symbols(
    module: Module, names: list[str], python: Python, severity: Severity
) -> Iterator[Finding]:
    if python.series not in tabled_series():
        return
    known = {name: exporters()[name] for name in sorted(names) if name in exporters()}
    if lacking := {name: series for name, series in known.items() if python.series not in series}:
        rows = [(n, f"is in Python {wording.listed(map(str, s), 5)}") for n, s in lacking.items()]
        yield RULE.finding(
            [module],
            f"{module.name} uses {wording.symbols(lacking)}, which Python {python.series} lacks",
            evidence=wording.columns(rows, limit=4),
            fix=f"build it with the headers of Python {python.series}, or use --python",
            severity=severity,
        )


def _libpython(module: Module, python: Python, severity: Severity) -> Iterator[Finding]:
    for match in filter(None, map(LIBPYTHON.match, module.needed)):
        if Version.parse(match[1]) != python.series:
            yield RULE.finding(
                [module],
                f"{module.name} is linked to {match.string}, and {python} will import it",
                fix=f"build it for Python {python.series}, and link it without libpython",
                severity=severity,
            )


RULE = Rule(
    "python-symbol",
    Severity.ERROR,
    "A module needs the C API of another Python",
    EXPLANATION,
    check,
)
