"""Finding the binaries and models among the paths that the user named."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from orchestrator.audit.packed import unread_in
from orchestrator.binary.contents import file_contents, first_bytes
from orchestrator.binary.data_formats import HEAD, fault_in
from orchestrator.binary.elf.archive import is_archive, read_archive
from orchestrator.binary.elf.reader import ElfFile, is_elf
from orchestrator.binary.elf.records import DamagedFileError, Kind
from orchestrator.binary.file_formats import describe_other_file, is_linker_script, pointer_in
from orchestrator.binary.loader.modules import Module
from orchestrator.binary.loader.rooted_paths import resolve_within
from orchestrator.binary.unpack import is_container, unpack
from orchestrator.host.errors import InputError
from orchestrator.models.collection import Listed, ModelSet, Role

_BINARY_NAME = re.compile(r".*\.(so(\.\d+)*|a|o)")
_SOURCE_SUFFIXES = (".h", ".hh", ".hpp", ".cuh", ".inc", ".py", ".pyi", ".pyc", ".cmake")
_REQUIREMENT = re.compile(rb"^Requires-Dist:(?!.*extra *==)", re.MULTILINE)
_ALLOW = "make it readable, and audit again"
_ACCEPTED = "name a Linux program, library, object, model, folder, wheel, tarball, zip or deb"


class Packaging(StrEnum):
    FOLDER = "folder"
    FILE = "file"
    TARBALL = "tarball"
    WHEEL = "wheel"
    DEB = "deb"


@dataclass(frozen=True)
class Tree:
    """One named path, as a folder on this machine."""

    root: Path
    prefix: str
    packaging: Packaging

    @property
    def is_unpacked(self) -> bool:
        return self.packaging not in (Packaging.FOLDER, Packaging.FILE)

    @property
    def installs_at_root(self) -> bool:
        """Whether it is laid out to be copied over the board's `/`."""
        if self.packaging in (Packaging.FILE, Packaging.WHEEL):
            return False
        return self.packaging is Packaging.DEB or any(
            (self.root / top).is_dir() for top in ("usr", "opt")
        )

    @property
    def requires_other_wheels(self) -> bool:
        texts = (first_bytes(file, 1 << 20) for file in self.root.glob("*.dist-info/METADATA"))
        return any(_REQUIREMENT.search(text) for text in texts)

    def name_of(self, path: Path) -> str:
        return os.path.normpath(self.prefix + os.path.relpath(path, self.root))


@dataclass(frozen=True)
class Skipped:
    """A file that looks as if it should have been audited, and could not be."""

    name: str
    reason: str
    is_damaged: bool = False
    is_suspect: bool = False
    """It should hold code, and does not."""
    is_unread: bool = True
    """False where it is known to hold nothing to judge."""
    may_define_symbols: bool = False
    fix: str = "put the real file there, or remove it"


class Inventory:
    def __init__(
        self,
        paths: Sequence[Path],
        scratch: Path,
        will_run: bool = False,
        models: Listed | None = None,
    ) -> None:
        """Containers are unpacked under `scratch`, which must outlive the inventory.

        Their headers and scripts are left out, unless a program `will_run` and may read them.
        Given `models`, any others only have to be whole.
        """
        self.will_run = will_run
        self._omitted = () if will_run else _SOURCE_SUFFIXES
        self.trees: list[Tree] = []
        self.modules: list[Module] = []
        self.skipped: list[Skipped] = []
        self.model_set = ModelSet()
        self._seeks_models = models is None
        self._folders = [Path(os.path.realpath(path)) for path in (*paths, scratch)]
        self._others: dict[str, Path] = {}
        self._strangers: list[Path] = []
        self._by_path: dict[Path, Module | None] = {}
        self._file_names: dict[Module, set[str]] = {}
        self._trees_of: dict[Module, Tree] = {}
        self._by_size: dict[tuple[Path, int], list[Module]] = {}
        for number, path in enumerate(paths):
            self._add_named(path, len(paths) > 1, scratch / str(number))
        # The bytes in the stage count, not those that they were copied from.
        staged = [
            {n: self._others.get(n, path) for n, path in each.items()} for each in models or ()
        ]
        self.model_set.add_listed(staged)
        for name, path in self._others.items():
            self.model_set.add(path, name, Role.FOUND if self._seeks_models else Role.DATA)
        for path in self._strangers:
            if not self.model_set.is_part(path):
                what = describe_other_file(path, "is not an ELF file, an archive or a known model")
                raise InputError(f"{path} {what}", _ACCEPTED)
        found = self.modules or self.model_set.models or self.model_set.unread
        has_any = found or any(each.is_damaged for each in self.skipped)
        damaged = (each for each in self.model_set.unread if each.is_damaged)
        self.skipped += [Skipped(each.name, each.reason, is_damaged=True) for each in damaged]
        if paths and not has_any:
            reasons = "".join(f"; {s.name} {s.reason}" for s in self.skipped[:3])
            named = ", ".join(map(str, paths))
            raise InputError(f"found nothing to audit in {named}{reasons}", _ACCEPTED)

    def tree_of(self, module: Module) -> Tree:
        return self._trees_of[module]

    def file_names(self, module: Module) -> set[str]:
        """Its own, and those of the links to it and the copies beside it."""
        return self._file_names.get(module, set())

    def module_at(self, path: Path, tree: Tree) -> Module | None:
        """The ELF file at a resolved path. One that was not named joins the audit."""
        if path not in self._by_path and is_elf(path):
            self._add_leniently(path, tree.name_of(path), tree)
        return self._by_path.get(path)

    def resolve(self, path: Path, tree: Tree) -> Path | None:
        """What exists at `path` after links, which cannot lead out of a container or a root."""
        if (tree.is_unpacked or tree.installs_at_root) and path.is_relative_to(tree.root):
            return resolve_within(tree.root, str(path.relative_to(tree.root)))
        return resolve_within(Path("/"), str(path))

    def _add_named(self, path: Path, is_one_of_many: bool, scratch: Path) -> None:
        try:
            path.stat()
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}", "check the path") from error
        real = path.resolve()
        prefix = f"{path}/" if is_one_of_many else ""
        if real.is_dir():
            self._add_tree(Tree(real, prefix, Packaging.FOLDER))
        elif is_elf(real) or is_archive(real):
            tree = Tree(real.parent, f"{path.parent}/" if prefix else "", Packaging.FILE)
            self.trees.append(tree)
            self._add_file(real, tree.name_of(real.parent / path.name), tree)
            self._add_file_name(real, path.name)
        elif real.is_file() and is_container(real):
            scratch.mkdir(parents=True)
            unpack(path, scratch, omitted=self._omitted)
            self._add_tree(Tree(scratch.resolve(), prefix, _packaging_of(real, scratch)))
        elif not self.model_set.add_named(path, str(path) if prefix else path.name):
            self._strangers.append(path)

    def _add_tree(self, tree: Tree) -> None:
        self.trees.append(tree)
        # Files before links, so that a library is reported under its own name.
        for path in sorted(self._walk(tree), key=lambda path: (path.is_symlink(), path)):
            name = tree.name_of(path)
            real = self.resolve(path, tree) if path.is_symlink() else path
            if real is None:
                self.skipped += _broken_link(name, tree)
            elif real in self._by_path or is_elf(real) or is_archive(real):
                self._add_leniently(real, name, tree)
                self._add_file_name(real, path.name)
            elif real.is_file():
                # A link that only resolves under the tree's own root has to be read there.
                self._add_other(path if real is path or path.resolve() == real else real, name)
            elif real.is_dir() and not any(real.is_relative_to(each) for each in self._folders):
                reason = "is a link to a folder outside, which was not entered"
                self.skipped.append(
                    Skipped(name, reason, fix="name that folder too, or copy it in")
                )

    def _add_other(self, path: Path, name: str) -> None:
        is_binary = bool(_BINARY_NAME.fullmatch(name))
        try:
            with path.open("rb") as file:
                head = file.read(HEAD)
            if is_binary and not pointer_in(head):
                if not is_linker_script(path):
                    reason = describe_other_file(path)
                    self.skipped.append(
                        Skipped(name, reason, is_suspect=True, may_define_symbols=True)
                    )
                return
            if not fault_in(path, head) and (unread := unread_in(path, name, head)):
                self.skipped.append(Skipped(name, unread, fix="audit it by itself, or unpack it"))
            self._others[name] = path
        except DamagedFileError as error:
            self.skipped.append(_damaged(error))
        except OSError as error:
            reason = f"cannot be read: {str(error.strerror).lower()}"
            self.skipped.append(
                Skipped(
                    name, reason, is_suspect=is_binary, may_define_symbols=is_binary, fix=_ALLOW
                )
            )

    def _walk(self, tree: Tree) -> Iterator[Path]:
        pending = [tree.root]
        while pending:
            folder = pending.pop()
            try:
                entries = list(os.scandir(f"{folder}/."))  # which takes the right to enter it too
            except OSError as error:
                reason = f"cannot be listed: {error.strerror}"
                self.skipped.append(Skipped(tree.name_of(folder), reason, fix=_ALLOW))
                continue
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(folder / entry.name)
                else:
                    yield folder / entry.name

    def _add_leniently(self, path: Path, name: str, tree: Tree) -> None:
        """One bad file among many is a finding, not the end of the audit."""
        try:
            self._add_file(path, name, tree)
        except DamagedFileError as error:
            self.skipped.append(_damaged(error))
        except InputError as error:
            reason = error.message.removeprefix(f"{name} ")
            self.skipped.append(Skipped(name, reason, is_damaged=True))

    def _add_file(self, path: Path, name: str, tree: Tree) -> None:
        if path in self._by_path:
            return
        self._by_path[path] = None
        if is_archive(path):
            self._add_archive(path, name, tree)
            return
        elf = ElfFile(name, file_contents(path))
        if elf.kind is Kind.OTHER:
            fix = "nothing, if it is debug information or a core dump"
            reason = "holds no code to load or link"
            self.skipped.append(Skipped(name, reason, is_unread=False, fix=fix))
            return
        # Wheels and zips turn a library's links into copies.
        alike = self._by_size.setdefault((path.parent, len(elf.data)), [])
        module = next((other for other in alike if _is_copy(other.elf, elf)), None)
        if module is None:
            module = Module(name, path, _checked(elf))
            alike.append(module)
            self._register(module, tree)
        self._by_path[path] = module
        self._add_file_name(path, path.name)

    def _add_archive(self, path: Path, name: str, tree: Tree) -> None:
        members = read_archive(path, name)
        objects = [_checked(member.read_elf()) for member in members if member.is_elf]
        for elf in objects:
            if elf.kind is Kind.OBJECT:
                self._register(Module(elf.name, path, elf, archive=name), tree)
        if others := [member for member in members if not member.is_elf]:
            reason = f"has members that are not ELF objects, such as {others[0].name}"
            fix = "if they hold code, audit the program or library that it is linked into"
            is_unread = any(0 in bytes(member.data[:HEAD]) for member in others)  # or all is text
            self.skipped.append(
                Skipped(name, reason, is_unread=is_unread, may_define_symbols=True, fix=fix)
            )

    def _register(self, module: Module, tree: Tree) -> None:
        self.modules.append(module)
        self._trees_of[module] = tree
        if self._seeks_models and module.elf.kind is Kind.SHARED and module.elf.arch:
            self.model_set.add_module(module)

    def _add_file_name(self, path: Path, file_name: str) -> None:
        if module := self._by_path.get(path):
            self._file_names.setdefault(module, set()).add(file_name)


def _packaging_of(container: Path, unpacked: Path) -> Packaging:
    if first_bytes(container, 7) == b"!<arch>":
        return Packaging.DEB
    return Packaging.WHEEL if any(unpacked.glob("*.dist-info/WHEEL")) else Packaging.TARBALL


def _damaged(error: DamagedFileError) -> Skipped:
    return Skipped(error.name, f"is truncated or corrupt: {error.problem}", is_damaged=True)


def _broken_link(name: str, tree: Tree) -> list[Skipped]:
    reason, is_binary = "is a link that loops or leads nowhere", bool(_BINARY_NAME.fullmatch(name))
    if tree.packaging is not Packaging.DEB:
        return [Skipped(name, reason, is_suspect=is_binary)]
    fix = "nothing, if a package that this one depends on has the file"
    return [Skipped(name, reason, is_unread=False, fix=fix)] if is_binary else []


def _is_copy(first: ElfFile, second: ElfFile) -> bool:
    if first.kind is not Kind.SHARED or first.soname is None or first.soname != second.soname:
        return False
    step = 1 << 20
    return all(
        bytes(first.data[start : start + step]) == bytes(second.data[start : start + step])
        for start in range(0, len(first.data), step)
    )


def _checked(elf: ElfFile) -> ElfFile:
    """Decode what the rules will ask for, so that damage is reported once and for the file."""
    for segment in elf.segments:
        elf.segment_data(segment)
    for section in elf.sections:
        elf.section_data(section)
    if elf.kind is not Kind.OBJECT and not elf.loaded_segments:
        raise DamagedFileError(elf.name, "it has no segment to load")
    if elf.arch or elf.kind is Kind.OBJECT:
        _ = elf.interpreter, elf.rpath, elf.runpath, elf.version_needs, elf.version_definitions
        _ = elf.exports, elf.dynamic_relocations, elf.notes
    _ = elf.soname, elf.needed
    return elf
