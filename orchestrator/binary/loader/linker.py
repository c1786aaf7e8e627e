"""The links that audited objects and archives would make, and the members that each pulls in.

The order of archives on a command line is not known, so they are searched as one group.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from orchestrator.binary.elf.c_library import LIBC
from orchestrator.binary.elf.records import SHN_COMMON, STB_GLOBAL, Kind, Symbol
from orchestrator.binary.loader.binding import Bindings, CrossReference
from orchestrator.binary.loader.board_libraries import LIBSTDCXX, BoardLibraries
from orchestrator.binary.loader.modules import Module, Provider

# The libraries that a compiler links by itself, or that every build of glibc has.
_USUAL_LIBRARIES = (
    *(LIBSTDCXX, "libm.so.6", "libgcc_s.so.1", LIBC, "libpthread.so.0", "libdl.so.2"),
    *("librt.so.1", "libutil.so.1", "libresolv.so.2", "libmvec.so.1", "libz.so.1"),
    *("libcrypt.so.1", "libanl.so.1"),
)
_LINKER_DEFINED = re.compile(
    r"_GLOBAL_OFFSET_TABLE_|_DYNAMIC|_TLS_MODULE_BASE_|__GNU_EH_FRAME_HDR|_*(etext|edata|end)_*"
    r"|_+(ehdr|executable|bss|exidx|(pre)?init_array|fini_array|rela?_iplt)_(start|end)_*"
    r"|__(start|stop|real)_\w+"
)


class LinkOutput(StrEnum):
    SHARED = "shared"
    EXECUTABLE = "executable"


@dataclass(frozen=True, eq=False)
class Link:
    output: LinkOutput | None
    """None when neither the user nor a `main` says what is being linked."""
    objects: tuple[Module, ...]
    """The loose objects, and the members that they pull in."""
    is_whole: bool
    """True when there is no object to pull members in, so that all are taken."""
    libraries: tuple[Provider, ...]
    bindings: Bindings

    @property
    def is_complete(self) -> bool:
        """Whether a symbol that no input defines makes it fail."""
        return self.output is LinkOutput.EXECUTABLE and not self.is_whole


def find_links(
    modules: Sequence[Module], board: BoardLibraries, output: LinkOutput | None
) -> tuple[Link, ...]:
    objects = [module for module in modules if module.elf.kind is Kind.OBJECT]
    if not objects:
        return ()
    arch = board.target.arch
    shared = [m for m in modules if m.elf.kind is Kind.SHARED and m.elf.arch is arch]
    loose = [module for module in objects if module.archive is None]
    members = [module for module in objects if module.archive is not None]
    system = _system_libraries(board)
    links = []
    for roots, optional in _object_sets(loose):
        near = roots[0].path.parent
        libraries = (*_nearest(shared, near), *system)
        has_main = any("main" in module.definitions for module in roots)
        chosen = output or (LinkOutput.EXECUTABLE if has_main else None)
        archived = _without_shared_twins(_nearest(members, near), shared)
        taken = _pull(roots, [*optional, *archived], _nearest(shared, near), chosen)
        links.append(Link(chosen, taken, False, libraries, _bind(taken, libraries)))
    # Without a program or a stated output, any member may be wanted by code that was not given.
    if not any(link.output for link in links):
        for folder, whole in _by_folder(members).items():
            libraries = (*_nearest(shared, folder), *system)
            links.append(Link(output, tuple(whole), True, libraries, _bind(whole, libraries)))
    return tuple(links)


def is_opaque(module: Module) -> bool:
    """Whether it holds GCC's link-time bytecode alone, with its real symbols inside that."""
    return module.elf.kind is Kind.OBJECT and "__gnu_lto_slim" in module.definitions


def is_strong(symbol: Symbol) -> bool:
    return symbol.binding == STB_GLOBAL and symbol.section != SHN_COMMON


def _system_libraries(board: BoardLibraries) -> tuple[Provider, ...]:
    found = [library for name in _USUAL_LIBRARIES if (library := board.find(name))]
    loaders = (board.find(name) for library in found for name in library.needed)
    return tuple(dict.fromkeys((*found, *filter(None, loaders), board.static_runtime)))


def _object_sets(loose: Sequence[Module]) -> Iterator[tuple[list[Module], list[Module]]]:
    """The objects that each link certainly takes, and those that it takes only if it must."""
    mains = [module for module in loose if "main" in module.definitions]
    if len(mains) > 1:
        others = [module for module in loose if "main" not in module.definitions]
        yield from (([main], _nearest(others, main.path.parent)) for main in mains)
    elif mains:
        yield [*mains, *(m for m in _nearest(loose, mains[0].path.parent) if m not in mains)], []
    else:
        yield from ((objects, []) for objects in _by_folder(loose).values())


def _by_folder(modules: Iterable[Module]) -> dict[Path, list[Module]]:
    folders: dict[Path, list[Module]] = {}
    for module in modules:
        folders.setdefault(module.path.parent, []).append(module)
    return folders


def _nearest(modules: Sequence[Module], folder: Path) -> list[Module]:
    """Of files with one name, which are flavours of one library, only the nearest."""
    chosen: dict[str, Path] = {}

    def nearness(path: Path) -> int:
        return len(os.path.commonpath((path.parent, folder)))

    for path in dict.fromkeys(module.path for module in modules):
        if path.name not in chosen or nearness(path) > nearness(chosen[path.name]):
            chosen[path.name] = path
    return [module for module in modules if chosen[module.path.name] == module.path]


def _without_shared_twins(members: Sequence[Module], shared: Sequence[Module]) -> list[Module]:
    """Given libx.so and libx.a, `-lx` takes the first."""
    twins = {(m.path.parent, m.path.name.partition(".so")[0]) for m in shared}
    return [member for member in members if (member.path.parent, member.path.stem) not in twins]


def _pull(
    roots: Sequence[Module],
    members: Sequence[Module],
    shared: Sequence[Module],
    output: LinkOutput | None,
) -> tuple[Module, ...]:
    """Scan as ld does: each archive until it gives no more, then the next, then all again."""
    taken: dict[Module, None] = {}
    defined: set[str] = set()
    wanted = {"main"} if output is LinkOutput.EXECUTABLE else set()

    def take(module: Module) -> None:
        taken[module] = None
        defined.update(module.definitions)
        wanted.difference_update(module.definitions)
        wanted.update(n for n, s in module.imports.items() if not s.is_weak and n not in defined)

    def scan(archive: Sequence[Module]) -> bool:
        before = len(taken)
        for member in archive:
            if member not in taken and not wanted.isdisjoint(member.definitions):
                take(member)
        return len(taken) > before

    for root in roots:
        take(root)
    archives: dict[Path, list[Module]] = {}
    for member in members:
        archives.setdefault(member.path, []).append(member)
    wanted.update(n for m in shared for n, s in m.imports.items() if not s.is_weak)
    wanted -= defined
    is_growing = True
    while is_growing:
        is_growing = False
        for archive in archives.values():
            while scan(archive):
                is_growing = True
    return tuple(taken)


def _bind(objects: Sequence[Module], libraries: Sequence[Provider]) -> Bindings:
    owners: dict[str, list[Module]] = {}
    for module in objects:
        for name in module.definitions:
            owners.setdefault(name, []).append(module)
    xrefs: list[CrossReference] = []
    unresolved: list[tuple[Module, Symbol]] = []
    for user in objects:
        served: dict[Provider, set[str]] = {}
        for name, symbol in user.imports.items():
            if provider := _provider(name, user, owners.get(name, ()), libraries):
                served.setdefault(provider, set()).add(name)
            elif not symbol.is_weak and not _LINKER_DEFINED.fullmatch(name):
                unresolved.append((user, symbol))
        xrefs += [
            CrossReference(user, provider, frozenset(names)) for provider, names in served.items()
        ]
    return Bindings(tuple(xrefs), tuple(unresolved))


def _provider(
    name: str, user: Module, owners: Sequence[Module], libraries: Sequence[Provider]
) -> Provider | None:
    if owners:
        return max(owners, key=lambda m: (is_strong(m.definitions[name][0]), m.path == user.path))
    bare, _, version = name.partition("@")
    for library in libraries:
        for symbol in library.definitions.get(bare, ()):
            if symbol.version == version if version else symbol.is_default_version:
                return library
    return None
