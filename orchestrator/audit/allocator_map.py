"""The allocator map, as text and as JSON."""

from collections.abc import Iterator

from orchestrator.audit.report import visible
from orchestrator.audit.subject import Subject
from orchestrator.audit.wording import columns
from orchestrator.binary.loader.allocators import Role, Service, allocator_map
from orchestrator.binary.loader.modules import Module
from orchestrator.binary.loader.process import Host, Process


def as_text(subject: Subject) -> str:
    tables = []
    for process in subject.processes:
        rows = [("module", *Role)]
        rows += [(module.name, *map(_cell, services)) for module, services in _rows(process)]
        lines = (f"allocators in {_title(process)}", *columns(rows, limit=len(rows)))
        tables.append("\n  ".join(map(visible, lines)))
    return "\n\n".join(tables) or "no program or shared library, so no allocator map"


def as_json(subject: Subject) -> list[dict[str, object]]:
    return [
        {"process": _title(process), "module": module.name}
        | {service.role: [server.name for server in service.servers] for service in services}
        for process in subject.processes
        for module, services in _rows(process)
    ]


def _rows(process: Process) -> Iterator[tuple[Module, list[Service]]]:
    services = allocator_map(process)
    for module in process.modules:
        yield module, [service for service in services if service.module is module]


def _title(process: Process) -> str:
    return (
        f"Python with {process.first.name}" if process.host is Host.PYTHON else process.first.name
    )


def _cell(service: Service) -> str:
    names = ["itself" if server is service.module else server.name for server in service.servers]
    return " + ".join(names) or ("itself" if service.module.elf.is_static_program else "-")
