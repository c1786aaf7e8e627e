"""Recognising OpenMP runtimes by what they define, whatever they have been renamed to."""

import re

from orchestrator.binary.loader.modules import Module, Provider

GNU, LLVM = "GNU", "LLVM or Intel"

ENTRY_POINT = re.compile(r"GOMP_|omp_|__kmpc_")
STARTS_TEAM = re.compile(r"GOMP_parallel|__kmpc_fork_")
_SETTINGS = {GNU: re.compile(rb"GOMP_SPINCOUNT"), LLVM: re.compile(rb"KMP_FOREIGN_THREADS")}


def openmp_family(library: Provider) -> str | None:
    if "__kmpc_fork_call" in library.definitions:
        return LLVM
    return GNU if "GOMP_barrier" in library.definitions else None


def hidden_openmp_family(module: Module) -> str | None:
    """A runtime that was linked in still holds the names of its environment variables."""
    if "pthread_create" not in module.imports or any(map(ENTRY_POINT.match, module.imports)):
        return None
    found = (f for f, name in _SETTINGS.items() if any(map(name.search, module.elf.constants)))
    return next(found, None)
