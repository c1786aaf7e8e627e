"""One relocatable folder: the project's files, their libraries, and the runtime the board lacks."""

import os
import re
import shutil
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.binary.elf import archive, search_path
from orchestrator.binary.elf.reader import ElfFile, is_elf, read_elf
from orchestrator.binary.elf.records import Kind
from orchestrator.binary.elf.stamps import build_id, identity
from orchestrator.build.stage import debug_files
from orchestrator.build.stage.clashes import clash, is_another_library, is_same
from orchestrator.build.workspace import Built
from orchestrator.contract.guards import HOST_FOLDERS
from orchestrator.contract.model import Contract, CxxRuntime
from orchestrator.contract.version import Version
from orchestrator.host import process
from orchestrator.host.cache import empty_folder
from orchestrator.host.errors import WorkError
from orchestrator.toolchain.wrappers import Setup

_LIBSTDCXX, _LIBGCC = "libstdc++.so.6", "libgcc_s.so.1"
_LIBGCC_EVERYWHERE = Version.parse("7.0.0")
_TAG = re.compile(r"(GLIBCXX|CXXABI|GCC)_(\d+(?:\.\d+)*)")


@dataclass(frozen=True)
class Stager:
    folder: Path
    setup: Setup
    patchelf: Path
    sources: dict[Path, Path] = field(default_factory=dict)
    """What each place was taken by."""

    def assemble(self, built: Built) -> None:
        empty_folder(self.folder)
        shipped = [(Path("bin", path.name), path) for path in self.setup.dependencies.programs]
        for place, source in (*own_files(built).items(), *shipped):
            if self.claim(place, source):
                _copy(source, self.folder / place, keep_link=place in built.installed)
        staged = [self.folder / place for place in self.sources if _is_dynamic(self.folder / place)]
        present = {path.name for path in staged if path.parent.name == "lib"}
        for soname, source in _libraries(
            list(map(read_elf, staged)), present, built, self.setup
        ).items():
            destination = self.folder / (place := Path("lib", soname))
            if os.path.lexists(destination):
                if is_another_library(source, destination):
                    raise clash(place, self.sources.get(place, destination), source)
                continue
            self.claim(place, source)
            if same := [path for path in staged if _answers_to(path, destination)]:
                destination.symlink_to(same[0].name)
            else:
                staged.append(_copy(source, destination))
        for path in staged:
            self._set_rpath(path)

    def claim(self, place: Path, source: Path) -> bool:
        """Whether the file is yet to be put there. Every file of the stage comes this way."""
        if other := self.sources.get(place):
            if not is_same(other, source):
                raise clash(place, other, source)
            return False
        if (self.folder / place).is_dir() and not source.is_dir():
            raise clash(place, self.folder / place, source)
        for above in place.parents:
            if (other := self.sources.get(above)) and (other.is_symlink() or not other.is_dir()):
                raise clash(above, other, source.parent)
        self.sources[place] = source
        return True

    def add_data(self, place: Path, source: Path) -> None:
        _copy(source, self.folder / place)

    def add_script(self, place: Path, text: str, source: Path) -> None:
        """`source` is what called for it."""
        self.claim(place, source)
        (self.folder / place).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / place).write_text(text)
        (self.folder / place).chmod(0o755)

    def strip(self, built: Built, done: Container[Path] = ()) -> None:
        """Move the debug information of the project's own binaries to the debug folder."""
        debug = self.folder.parent / debug_files.FOLDER
        own = {identity(read_elf(path)) for path in built.binaries} - {None}
        for path in sorted(self.folder.rglob("*")):
            is_candidate = path not in done and not path.is_symlink() and is_elf(path)
            if is_candidate and identity(read_elf(path)) in own:
                debug_files.split(path, debug, self.setup.toolchain)

    def _set_rpath(self, path: Path) -> None:
        """A library in lib/ gets one too, as a plugin's host would not look there."""
        if search_path.is_padded(read_elf(path)):
            path.write_bytes(search_path.without_padding(read_elf(path)))
        elf = read_elf(path)
        to_lib = os.path.relpath(self.folder / "lib", path.parent)
        kept = search_path.from_origin(elf)
        wanted = tuple(dict.fromkeys(["$ORIGIN" if to_lib == "." else f"$ORIGIN/{to_lib}", *kept]))
        if path.name not in (_LIBSTDCXX, _LIBGCC) and elf.needed and elf.rpath != wanted:
            self._edit(self.patchelf, "--force-rpath", "--set-rpath", ":".join(wanted), path)

    def _edit(self, *argv: str | Path) -> None:
        process.check(argv, env=os.environ, hint=f"check that {argv[-1]} is a sound ELF file")


def own_files(built: Built) -> dict[Path, Path]:
    """What the project installs; and, if that is no program or shared library, those it built."""
    files = (path for path in built.installed.values() if not path.is_symlink())
    has_binaries = any(_is_dynamic(path) or _is_program(path) for path in files)
    names = {place.name for place in built.installed}
    asked_for = (path for path in built.asked_for if path.name not in names)
    found: dict[Path, Path] = {}
    for path in asked_for if has_binaries else built.binaries:
        elf = read_elf(path)
        place = (
            Path("bin", path.name) if _is_program(path) else Path("lib", elf.soname or path.name)
        )
        if found.setdefault(place, path).resolve() != path.resolve():
            raise clash(place, found[place], path)
        if (other := built.installed.get(place)) and not other.is_symlink():
            raise clash(place, other, path)
    return dict(built.installed) | found


def refuse_nothing(built: Built) -> None:
    paths = (path for path in own_files(built).values() if not path.is_symlink())
    if not any(
        _is_dynamic(path) or _is_program(path) or archive.is_archive(path) for path in paths
    ):
        raise WorkError(
            "the build made no program or shared library, so there is nothing to stage",
            "add one to the project's default targets, or an install rule for a static library",
        )


def outgrow_runtime(files: Sequence[ElfFile], built: Built, setup: Setup) -> bool:
    """Whether they, or the libraries that they load, need a newer C++ runtime than the board's."""
    return _LIBSTDCXX in _libraries(files, (), built, setup)


def _libraries(
    needing: Sequence[ElfFile], present: Container[str], built: Built, setup: Setup
) -> dict[str, Path]:
    """What the files need, by soname, less what the board provides."""
    files, own = list(needing), _OwnLibraries(built)
    folders = [*setup.run_folders(), *_linked_folders(built, setup)]
    # A prebuilt may open its other libraries by name.
    found = {path.name: path for path in setup.prebuilt_files("*") if is_elf(path)}
    files += map(read_elf, found.values())
    for elf in files:
        for name in elf.needed:
            candidates = (folder / name for folder in folders if "/" not in name)
            path = own.find(name, elf)
            if path and name in found and is_another_library(path, found[name]):
                raise clash(Path("lib", name), found[name], path)
            if not path and name not in present:
                path = next(filter(is_elf, candidates), None)
            if path and name not in found:
                found[name] = path
                if name not in (_LIBSTDCXX, _LIBGCC):
                    files.append(read_elf(path))
    if not _bundles_runtime(files, setup.contract):
        return {name: path for name, path in found.items() if name not in (_LIBSTDCXX, _LIBGCC)}
    libgcc = setup.toolchain.runtime / _LIBGCC
    return found | ({_LIBGCC: libgcc} if _LIBSTDCXX in found and libgcc.exists() else {})


def _linked_folders(built: Built, setup: Setup) -> list[Path]:
    """Where the project found libraries by itself, as its unstaged binaries remember."""
    sysroot = setup.toolchain.sysroot
    system = (*HOST_FOLDERS, *([str(sysroot)] if sysroot != sysroot.parent else []))
    entries = (entry for elf in map(read_elf, built.binaries) for entry in elf.rpath + elf.runpath)
    folders = (Path(entry) for entry in dict.fromkeys(entries) if entry.startswith("/"))
    return [
        folder
        for folder in (*folders, *built.library_folders)
        if not any(map(folder.is_relative_to, system))
    ]


def _bundles_runtime(files: Sequence[ElfFile], contract: Contract) -> bool:
    if contract.process.cxx_runtime is not CxxRuntime.AUTO:
        return contract.process.cxx_runtime is CxxRuntime.BUNDLED
    system = contract.target.system
    newest = {"GLIBCXX": system.glibcxx, "CXXABI": system.cxxabi, "GCC": _LIBGCC_EVERYWHERE}
    return any(version > (newest[prefix] or ()) for prefix, version in _runtime_needs(files))


def _runtime_needs(files: Sequence[ElfFile]) -> Iterator[tuple[str, Version]]:
    for elf in files:
        for need in elf.version_needs:
            if match := _TAG.fullmatch(need.version):
                yield match[1], Version.parse(match[2])


def _copy(source: Path, destination: Path, *, keep_link: bool = False) -> Path:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if keep_link and source.is_symlink():
        destination.symlink_to(source.readlink())
    elif source.is_dir():
        destination.mkdir(exist_ok=True)
    else:
        shutil.copyfile(source, destination)
        if destination.suffix == ".a" and archive.is_archive(source):
            destination.write_bytes(archive.without_owners_and_times(source))
        destination.chmod(0o755 if source.stat().st_mode & 0o111 else 0o644)
    return destination


def _answers_to(library: Path, soname_path: Path) -> bool:
    return library.parent == soname_path.parent and read_elf(library).soname == soname_path.name


def _is_dynamic(path: Path) -> bool:
    return not path.is_symlink() and is_elf(path) and bool(read_elf(path).dynamic)


def _is_program(path: Path) -> bool:
    return is_elf(path) and read_elf(path).kind is Kind.EXECUTABLE


class _OwnLibraries:
    """Which of the project's own libraries a file needs, where several answer to one name."""

    def __init__(self, built: Built) -> None:
        installed = built.installed.values()
        made = [path for path in built.binaries if path not in built.from_install]
        self._made = _by_name(sorted(built.from_install)) | _by_name(made)
        self._installed = _by_name(p for p in installed if not p.is_symlink() and is_elf(p))
        self._by_id = {build_id(read_elf(path)): path for path in made}

    def find(self, name: str, user: ElfFile) -> Path | None:
        if not (made := self._made.get(name)):
            return None
        folders = self._searched_by(user)
        linked = [path for folder in folders for path in made if path.parent.resolve() == folder]
        if installed := self._installed.get(name):
            originals = [path for path in made if not is_another_library(installed[0], path)]
            if not originals:  # the install step linked it again, as libtool does
                return installed[0]
            linked = linked or originals
        first, *others = linked[:1] or made
        for other in others:
            if is_another_library(first, other):
                raise clash(Path("lib", name), first, other)
        return first

    def _searched_by(self, user: ElfFile) -> list[Path]:
        """Installing drops a search path, but the build's own copy still has it."""
        if not (key := build_id(user)) or not (path := self._by_id.get(key)):
            return []
        entries = filter(None, (*read_elf(path).rpath, *read_elf(path).runpath))
        return [Path(search_path.expand_origin(each, path.parent)).resolve() for each in entries]


def _by_name(binaries: Iterable[Path]) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for path in binaries:
        found.setdefault(read_elf(path).soname or path.name, []).append(path)
    return found
