"""Who serves each module's allocation functions."""

import re
from dataclasses import dataclass
from enum import StrEnum

from orchestrator.binary.loader.modules import Module, Provider
from orchestrator.binary.loader.process import Process


class Role(StrEnum):
    MALLOC = "malloc"
    FREE = "free"
    ALIGNED = "aligned"
    NEW = "new"
    DELETE = "delete"


def _operators(names: tuple[str, ...], forms: tuple[str, ...]) -> tuple[str, ...]:
    """size_t is `m` on 64-bit systems and `j` on 32-bit ones."""
    spelled = (name + form for name in names for form in forms)
    return tuple(dict.fromkeys(name.replace("#", size) for name in spelled for size in "mj"))


_ALIGNED, _NOTHROW = "St11align_val_t", "RKSt9nothrow_t"
_FORMS = ("", _NOTHROW, _ALIGNED, _ALIGNED + _NOTHROW)
FUNCTIONS = {
    Role.MALLOC: ("malloc", "calloc", "realloc"),
    Role.FREE: ("free",),
    Role.ALIGNED: ("posix_memalign", "aligned_alloc", "memalign", "valloc", "pvalloc"),
    Role.NEW: _operators(("_Znw#", "_Zna#"), _FORMS),
    Role.DELETE: _operators(("_ZdlPv", "_ZdaPv"), (*_FORMS, "#", "#" + _ALIGNED)),
}
_OPERATOR_ROLES = (Role.NEW, Role.DELETE)
_RETURNS_MALLOCED = re.compile(
    r"_*(strn?dup|wcsdup|v?asprintf|getline|getdelim|realpath|getcwd|get_current_dir_name|scandir"
    r"|canonicalize_file_name|open_w?memstream|backtrace_symbols|tempnam|reallocarray|v?[fs]?scanf"
    r"|isoc\d+_v?[fs]?scanf|cxa_demangle|libc_\w*(alloc|align)|argz_\w+|dlv?sym)(at)?(64)?(_chk)?"
)


@dataclass(frozen=True)
class Service:
    module: Module
    role: Role
    servers: tuple[Provider, ...]
    """None of them when the module is not seen to use the role."""


def allocator_map(process: Process) -> tuple[Service, ...]:
    return tuple(
        Service(module, role, tuple(dict.fromkeys(servers(process, module, role).values())))
        for module in process.modules
        for role in Role
    )


def servers(process: Process, module: Module, role: Role) -> dict[str, Provider]:
    """For each function of a role that a module calls or holds, whose code runs."""
    found: dict[str, Provider] = {}
    # Reading every local symbol is slow, and a module that imports the family holds none of it.
    family = _OPERATOR_ROLES if role in _OPERATOR_ROLES else (Role.MALLOC, Role.FREE)
    held = frozenset() if imports_any(module, *family) else module.local_functions
    for name in FUNCTIONS[role]:
        reference = module.imports.get(name) or module.preemptible.get(name)
        if reference and (provider := process.provider(module, reference)):
            found[name] = provider
        elif name in module.definitions or name in held:
            found[name] = module
    return found


def global_server(process: Process, name: str) -> Provider | None:
    """What the board's libraries get when they call a function."""
    return next((library for library in process.startup if name in library.definitions), None)


def imports_any(module: Module, *roles: Role) -> bool:
    return any(name in module.imports for role in roles for name in FUNCTIONS[role])


def gets_malloced_blocks(module: Module) -> bool:
    """Whether it calls malloc, or a function of the C library that does so for its caller."""
    if imports_any(module, Role.MALLOC, Role.ALIGNED):
        return True
    return any(map(_RETURNS_MALLOCED.fullmatch, module.imports))


def default_operator_target(name: str) -> str:
    """The basic form that the C++ runtime's version of an operator ends up calling."""
    aligned = _ALIGNED if _ALIGNED in name else ""
    return (f"_Znw{name[4]}" if name.startswith("_Zn") else "_ZdlPv") + aligned
