"""What is being audited, and the facts about it that rules share."""

import gc
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from orchestrator.audit.inventory import Inventory
from orchestrator.audit.model_runtimes import Compatibility, RuntimeChooser
from orchestrator.binary.elf.records import Kind
from orchestrator.binary.loader.binding import Binder, Bindings, CrossReference, merged
from orchestrator.binary.loader.board_libraries import BoardLibraries
from orchestrator.binary.loader.library_search import LibrarySearch
from orchestrator.binary.loader.linker import LinkOutput, find_links
from orchestrator.binary.loader.modules import Module
from orchestrator.binary.loader.process import Process, find_processes
from orchestrator.binary.python.distributions import Distribution
from orchestrator.contract.python import Python, python_of
from orchestrator.contract.target import Target
from orchestrator.host.digest import digest, file_sha256
from orchestrator.models.runtimes import ModelScope

_Found = TypeVar("_Found")


@dataclass(frozen=True)
class CleanResults:
    """Processes in which a slow rule found nothing, so that the next audit need not look again.

    They hold for one target and one version of the rules."""

    earlier: frozenset[str]
    current: set[str] = field(default_factory=set)


class Subject:
    def __init__(
        self,
        inventory: Inventory,
        board: BoardLibraries,
        library_path: Sequence[Path],
        link: LinkOutput | None,
        models: ModelScope,
        python: Python | None,
    ) -> None:
        self.target = board.target
        self.python = python
        """The one that will import the extension modules, if that is known."""
        self.board = board
        self.inventory = inventory
        self.processes = find_processes(LibrarySearch(inventory, board, library_path))
        """Each program with its libraries and plugins, and each library that stands alone."""
        self.all_modules = tuple(self.inventory.modules)
        self.modules = tuple(m for m in self.all_modules if m.elf.arch is self.target.arch)
        """Those of the target's architecture, which are all that most rules need."""
        objects = (m for m in self.all_modules if m.elf.kind is Kind.OBJECT)
        # The archives in a Python package are for those who compile against it.
        will_link = link or not all(map(inventory.owner_of, objects))
        self.links = find_links(self.all_modules, self.board, link) if will_link else ()
        self._models = models
        self.is_stage = models.listed is not None
        self._binder = Binder()
        self._bindings: dict[Process, Bindings] = {}
        self._digests: dict[Path, str] = {}
        self._facts: dict[object, Any] = {}
        self.clean_results: CleanResults | None = None
        self.header_folders: Sequence[Path] = ()
        """Those of the dependencies, whose headers a stage leaves out."""

    def fact(self, work_out: Callable[["Subject"], _Found]) -> _Found:
        """What several rules ask of the subject, worked out once."""
        if work_out not in self._facts:
            self._facts[work_out] = work_out(self)
        found: _Found = self._facts[work_out]
        return found

    def distribution_of(self, name: str) -> Distribution | None:
        """The wheel or installed package that a file in a finding belongs to."""
        return self.inventory.distribution_of(name)

    def unless_known_clean(
        self, rule: str, process: Process, search: Callable[[Process], Iterable[_Found]]
    ) -> list[_Found]:
        """For a search that sees nothing outside the process. A change to any of its files, on
        whichever side of a finding, makes it another process."""
        if self.clean_results is None:
            return list(search(process))
        for path in {module.path for module in process.modules} - self._digests.keys():
            self._digests[path] = file_sha256(path)
        key = digest(
            rule,
            self._arrangement,
            process.host,
            [self._digests[module.path] for module in process.modules],
            [library.name for library in process.startup],
            [(each.is_certain, [lib.name for lib in each.scope]) for each in process.plugins],
            [each.name for each in process.missing],
        )
        found = [] if key in self.clean_results.earlier else list(search(process))
        if not found:
            self.clean_results.current.add(key)
        return found

    @cached_property
    def _arrangement(self) -> str:
        """A search may leave a library to the first process that has it."""
        return digest([[library.name for library in each.libraries] for each in self.processes])

    @cached_property
    def linked_modules(self) -> tuple[Module, ...]:
        """The programs and shared libraries."""
        return tuple(module for module in self.modules if module.elf.kind is not Kind.OBJECT)

    def bindings(self, process: Process) -> Bindings:
        if process not in self._bindings:
            self._bindings[process] = self._binder.bind(process)
        return self._bindings[process]

    @cached_property
    def xrefs(self) -> tuple[CrossReference, ...]:
        """Every pair of a module and what serves its symbols, in any process or link."""
        groups = (*map(self.bindings, self.processes), *(link.bindings for link in self.links))
        return merged(xref for bindings in groups for xref in bindings.xrefs)

    @cached_property
    def module_xrefs(self) -> tuple[tuple[Module, Module, CrossReference], ...]:
        """User, provider and cross reference, where both sides are audited files for the target."""
        return tuple(
            (xref.user, xref.provider, xref)
            for xref in self.xrefs
            if isinstance(xref.provider, Module)
            and xref.user.elf.arch is xref.provider.elf.arch is self.target.arch
        )

    @cached_property
    def model_fits(self) -> tuple[Compatibility, ...]:
        """Each model with each runtime that it is judged against."""
        chooser = RuntimeChooser(self.inventory, self._models)
        return tuple(
            Compatibility(model, runtime)
            for model in self.inventory.model_set.models
            for runtime in chooser.runtimes_for(model) or (None,)
            if chooser.concerns(model, runtime)
        )

    def may_hold_another_runtime(self, fit: Compatibility) -> bool:
        """A runtime that is linked into a program leaves no sure sign."""
        return bool(fit.runtime and fit.runtime.is_assumed and self.all_modules)

    def is_used(self, module: Module) -> bool:
        """False for an object or archive member that no link takes."""
        return module.elf.kind is not Kind.OBJECT or module in self._taken

    @cached_property
    def _taken(self) -> frozenset[Module]:
        return frozenset(module for link in self.links for module in link.objects)


@contextmanager
def open_subject(
    paths: Sequence[Path],
    target: Target,
    *,
    link: LinkOutput | None = None,
    sysroot: Path | None = None,
    library_path: Sequence[Path] = (),
    will_run: bool = False,
    models: ModelScope | None = None,
    python: Python | None = None,
) -> Iterator[Subject]:
    """Containers stay unpacked, so that their modules' paths hold, until the block ends."""
    models, python = models or ModelScope(), python or python_of(target)
    board = BoardLibraries(target, sysroot)
    with tempfile.TemporaryDirectory(prefix="crossarm-audit-") as scratch, _no_collection():
        inventory = Inventory(paths, Path(scratch), target, python, will_run, models.listed)
        yield Subject(inventory, board, library_path, link, models, python)


@contextmanager
def _no_collection() -> Iterator[None]:
    """Millions of symbols live until the end, and each collection would visit them all."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
