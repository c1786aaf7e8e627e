"""Which Python will load an audited file."""

import re

from orchestrator.audit.subject import Subject
from orchestrator.binary.elf.records import Kind
from orchestrator.binary.loader.modules import Module
from orchestrator.binary.python.extensions import module_name
from orchestrator.contract.python import Python, python_of
from orchestrator.contract.version import Version

NAME_A_PYTHON = "name the board's Python with --python, or as python.version in crossarm.yaml"

_INTERPRETER = re.compile(r"(?:lib)?python(3\.\d\d?)")


def if_the_board_has(series: Version) -> str:
    return f"if the board will run Python {series}, audit with --python {series}"


def shipped_series(subject: Subject) -> frozenset[Version]:
    """Of the interpreters among the audited files, as in a conda environment or an embedding."""
    names = ((m, _INTERPRETER.match(m.path.name)) for m in subject.linked_modules)
    return frozenset(
        Version.parse(name[1]) for m, name in names if name and "Py_Initialize" in m.definitions
    )


def python_for(subject: Subject, module: Module) -> Python | None:
    if environment := subject.inventory.environment_of(module):
        return environment.python
    name, shipped = module_name(module.path.name), subject.fact(shipped_series)
    if name and name.series in shipped:
        return python_of(subject.target, name.series)
    if shipped and not (name and name.series):
        return python_of(subject.target, max(shipped))
    return subject.python


def installable_libraries(subject: Subject) -> list[Module]:
    """Without those of packages for another Python or platform, whose tags tell the whole story."""
    refused = {
        each
        for environment in subject.inventory.environments
        for each in environment.own
        if each.wheel and environment.python and each.rank(environment.python) is None
    }
    return [
        module
        for module in subject.linked_modules
        if module.elf.kind is Kind.SHARED and subject.inventory.owner_of(module) not in refused
    ]
