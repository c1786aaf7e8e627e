from collections.abc import Iterable, Iterator

from orchestrator.audit import wording
from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject
from orchestrator.binary.elf.records import PT_TLS, R_STATIC_TLS_OFFSET, Kind
from orchestrator.binary.loader.modules import Module
from orchestrator.binary.loader.process import Host, Process
from orchestrator.contract.target import Arch
from orchestrator.contract.version import Version

EXPLANATION = """
Code compiled with -ftls-model=initial-exec keeps its thread-local data in a block that is sized
when the process starts. glibc leaves about 1,664 bytes of it for all the libraries opened later.
Past that, dlopen fails with "cannot allocate memory in static TLS block". The rule finds such code
by its relocations, as the STATIC_TLS flag is not set on aarch64, and counts the whole TLS segment.

Compile with -ftls-model=global-dynamic, or have the program link or preload the library. From
glibc 2.32, GLIBC_TUNABLES=glibc.rtld.optional_static_tls=BYTES also makes room.

It is a warning when it is not known that the library is opened with dlopen, and when failure
depends on the order of loading: on aarch64, ordinary thread-local data takes the spare room too.
"""
_SPARE_BYTES = 1664
# Rounding of the start-up block can leave this much more.
_SLACK, _BLOCK_ALIGNMENT = 64, 64
_OPTIONAL_BYTES, _GLIBC_WITH_OPTIONAL_LIMIT = 512, Version.parse("2.32")


def check(subject: Subject) -> Iterator[Finding]:
    for process in subject.processes:
        if process.host is Host.UNKNOWN:
            # Whatever defines malloc, libc included, is there from the start.
            owners = [m for m in _owners(process, process.modules) if "malloc" not in m.definitions]
            if _size(owners) > _SPARE_BYTES + _SLACK:
                yield _finding(owners, Severity.WARNING)
        else:
            yield from _of_plugins(subject, process)


def _of_plugins(subject: Subject, process: Process) -> Iterator[Finding]:
    fitting: list[Module] = []
    for plugin in process.plugins:
        users = [library for library in plugin.added if isinstance(library, Module)]
        owners = [m for m in _owners(process, users) if process.plugin_of(m) and m not in fitting]
        if _size(owners) > _SPARE_BYTES + _SLACK or _is_overaligned(process, owners):
            may_be_preloaded = not plugin.is_certain and "malloc" in plugin.module.definitions
            severity = Severity.WARNING if may_be_preloaded else Severity.ERROR
            yield _finding(owners, severity, plugin.module)
        else:
            fitting += owners
    certain = [m for m in fitting if process.host is Host.PROGRAM and process.is_certain(m)]
    if _size(certain) > _SPARE_BYTES + _SLACK:
        yield _finding(certain, Severity.ERROR)
    elif fitting and _size(fitting) + _taken_by_others(subject, process, fitting) > _SPARE_BYTES:
        yield _finding(fitting, Severity.WARNING)


def _owners(process: Process, users: Iterable[Module]) -> list[Module]:
    """The libraries whose data the users reach by a fixed offset."""
    owners: dict[Module, None] = {}
    for user in users:
        symbols, tls_offset = user.elf.dynamic_symbols, R_STATIC_TLS_OFFSET[user.elf.machine]
        for index in {index for kind, index in user.elf.relocated_symbols if kind == tls_offset}:
            is_named = index < len(symbols) and symbols[index].binding
            owner = process.provider(user, symbols[index]) if is_named else user
            if isinstance(owner, Module) and owner.elf.kind is Kind.SHARED:
                owners[owner] = None
    return sorted(owners, key=lambda owner: owner.name)


def _size(modules: Iterable[Module]) -> int:
    return sum(tls.memory_size for module in modules if (tls := module.elf.segment(PT_TLS)))


def _alignment(modules: Iterable[Module]) -> int:
    return max((tls.alignment for m in modules if (tls := m.elf.segment(PT_TLS))), default=0)


def _is_overaligned(process: Process, owners: list[Module]) -> bool:
    at_start = (module for module in process.modules if not process.plugin_of(module))
    return _alignment(owners) > max(_BLOCK_ALIGNMENT, _alignment(at_start))


def _taken_by_others(subject: Subject, process: Process, owners: list[Module]) -> int:
    if subject.target.arch is not Arch.AARCH64:
        return 0
    is_limited = subject.target.system.glibc >= _GLIBC_WITH_OPTIONAL_LIMIT
    limit = _OPTIONAL_BYTES if is_limited else _SPARE_BYTES
    sizes = (_size([m]) for m in process.modules if process.plugin_of(m) and m not in owners)
    return min(limit, sum(size for size in sizes if size <= limit))


def _finding(owners: list[Module], severity: Severity, plugin: Module | None = None) -> Finding:
    rows = [(m.name, f"{_size([m]):,} bytes, aligned to {_alignment([m])}") for m in owners]
    outcome = "will" if severity is Severity.ERROR else "may"
    return RULE.finding(
        [*owners, *([plugin] if plugin else [])],
        f"the static thread-local data of {wording.files(owners)} {outcome} not fit at dlopen",
        evidence=[
            *wording.columns(rows),
            f"All plugins share about {_SPARE_BYTES:,} bytes, aligned up to {_BLOCK_ALIGNMENT}.",
        ],
        fix="compile it with -ftls-model=global-dynamic, or load it when the program starts",
        severity=severity,
    )


RULE = Rule(
    "static-tls",
    Severity.ERROR,
    "A plugin needs more static thread-local storage than the loader keeps",
    EXPLANATION,
    check,
)
