"""Which of the audited files share a process.

Each program starts one. A library that nothing needs is a plugin: of the programs that name it,
of Python if it comes with extension modules, or else of the only program that calls dlopen.
Any other library stands alone with what it needs.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from orchestrator.binary.elf.records import Kind
from orchestrator.binary.loader.board_libraries import LIBC
from orchestrator.binary.loader.files import Packaging
from orchestrator.binary.loader.library_search import LibrarySearch
from orchestrator.binary.loader.modules import Module
from orchestrator.binary.loader.process import Host, Loader, Process

_PYTHON_NEEDS = ("libm.so.6", "libpthread.so.0", "libdl.so.2", LIBC)
_OPENERS = ("dlopen", "dlmopen")
_LIBRARY_FILE = re.compile(rb"\.so(?:\.[0-9]+)*\0")
_FILE_NAME_END = re.compile(rb"[\w.+/-]*\0\Z")
_MAX_FILE_NAME = 255


def find_processes(search: LibrarySearch) -> tuple[Process, ...]:
    return tuple(_Planner(search).processes())


def is_python_extension(module: Module) -> bool:
    entry = module.path.name.partition(".")[0]
    return any(f"{prefix}_{entry}" in module.definitions for prefix in ("PyInit", "PyModExport"))


class _Planner:
    def __init__(self, search: LibrarySearch) -> None:
        self.search = search
        self.files = search.files
        usable = [module for module in self.files.modules if search.is_loadable(module)]
        self.programs = [module for module in usable if module.elf.kind is Kind.EXECUTABLE]
        self.libraries = [module for module in usable if module.elf.kind is Kind.SHARED]
        needed = {name.rpartition("/")[2] for module in usable for name in module.needed}
        self.unneeded = [m for m in self.libraries if needed.isdisjoint(self._names(m))]
        self.name_counts = Counter(_identity(module) for module in self.libraries)
        self.mentions: dict[Module, frozenset[str]] = {}

    def processes(self) -> Iterator[Process]:
        placed: set[Module] = set()
        for process in (*self._of_programs(), *self._of_python()):
            placed.update(process.modules)
            yield process
        for library in (*self.unneeded, *self.libraries):
            if library not in placed:
                loader = Loader(self.search)
                loader.start(library, (LIBC,))
                placed.update(loader.modules)
                yield loader.process(Host.UNKNOWN, library)

    def _of_programs(self) -> Iterator[Process]:
        hosts = [p for p in self.programs if any(map(_can_open, self._started(p).modules))]
        candidates = [module for module in self.unneeded if not is_python_extension(module)]
        for program in self.programs:
            may_assume = hosts == [program] and not self._is_in_wheel(program)
            for flavour in self._flavours(candidates if program in hosts else []):
                loader = self._started(program)
                unnamed = self._open_named(loader, flavour)
                for module in unnamed if may_assume else ():
                    loader.open(module, program, is_certain=False)
                yield loader.process(Host.PROGRAM, program)

    def _of_python(self) -> Iterator[Process]:
        for tree in self.files.trees:
            inside = [module for module in self.libraries if self.files.tree_of(module) is tree]
            extensions = [module for module in inside if is_python_extension(module)]
            # What else a wheel holds is opened through ctypes, or by its extension modules.
            others = [m for m in self.unneeded if m in inside and self._is_in_wheel(m)]
            for flavour in self._flavours(list(dict.fromkeys((*extensions, *others)))):
                loader = Loader(self.search)
                loader.start(None, _PYTHON_NEEDS)
                for module in flavour:
                    loader.open(module, None, is_certain=module in extensions)
                if flavour:
                    yield loader.process(Host.PYTHON, flavour[0])

    def _started(self, program: Module) -> Loader:
        loader = Loader(self.search)
        loader.start(program)
        return loader

    def _open_named(self, loader: Loader, candidates: Sequence[Module]) -> list[Module]:
        """Open the libraries that the process names, as it grows; return the rest."""
        waiting, asked = list(candidates), 0
        while waiting and asked < len(modules := loader.modules):
            for opener in modules[asked:]:
                paths = self._mentioned_by(opener)
                names = {path.rpartition("/")[2] for path in paths}
                for module in [m for m in waiting if self._names(m) & names]:
                    for name in self._names(module) & paths if _can_open(opener) else ():
                        loader.look_for(name, module, opener)
                    loader.open(module, opener, is_certain=True)
                    waiting.remove(module)
            asked = len(modules)
        return waiting

    def _flavours(self, plugins: Sequence[Module]) -> list[list[Module]]:
        """Builds of one library never share a process; those in one folder belong together."""
        common = [module for module in plugins if self.name_counts[_identity(module)] == 1]
        groups: dict[tuple[Path, int], list[Module]] = {}
        seen: Counter[tuple[Path, str]] = Counter()
        for module in plugins:
            if self.name_counts[_identity(module)] > 1:
                key = (module.path.parent, _identity(module))
                groups.setdefault((module.path.parent, seen[key]), []).append(module)
                seen[key] += 1
        return [[*common, *group] for group in groups.values()] or [common]

    def _names(self, module: Module) -> set[str]:
        return self.files.file_names(module) | {module.soname or module.path.name}

    def _is_in_wheel(self, module: Module) -> bool:
        return self.files.tree_of(module).packaging is Packaging.WHEEL

    def _mentioned_by(self, module: Module) -> frozenset[str]:
        if module not in self.mentions:
            self.mentions[module] = frozenset(_library_file_names(module))
        return self.mentions[module]


def _identity(module: Module) -> str:
    """What two builds of one library have in common."""
    if is_python_extension(module):
        return module.path.name.partition(".")[0]
    return module.soname or module.path.name


def _can_open(module: Module) -> bool:
    return any(name in module.imports for name in _OPENERS)


def _library_file_names(module: Module) -> Iterator[str]:
    """The strings among its constants that end as a library's name does."""
    for data in module.elf.constants:
        for match in _LIBRARY_FILE.finditer(data):
            before = bytes(data[max(match.end() - _MAX_FILE_NAME, 0) : match.end()])
            if name := _FILE_NAME_END.search(before):
                yield name[0][:-1].decode()
