"""The models among the audited files, and the files that should have been models."""

import os
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from orchestrator.binary.contents import HEAD, file_contents, first_bytes
from orchestrator.binary.data_formats import fault_in
from orchestrator.binary.elf.reader import ElfFile, is_elf
from orchestrator.binary.file_formats import describe_other_file, is_pointer
from orchestrator.binary.loader.modules import Module
from orchestrator.host.errors import InputError
from orchestrator.models import tvm
from orchestrator.models.facts import Format, Listed, Model, UnreadError
from orchestrator.models.reading import SUFFIXES, read_model


class Role(Enum):
    LISTED = auto()
    """The user says that it is a model, or lies beside one."""
    FOUND = auto()
    """In an audited folder. If it is a model, it is judged as one."""
    DATA = auto()
    """In a stage, and not under `models`."""


@dataclass(frozen=True)
class SkippedFile:
    name: str
    reason: str
    is_damaged: bool = False


class ModelSet:
    def __init__(self) -> None:
        self.models: list[Model] = []
        self.carried: list[Model] = []
        """Models that are judged against no runtime, and only have to be whole."""
        self.unread: list[SkippedFile] = []
        self._seen: set[str] = set()

    def __len__(self) -> int:
        return len(self.models) + len(self.carried) + len(self.unread)

    def add_named(self, path: Path, name: str) -> bool:
        """Whether it is a model. A damaged one raises."""
        return name in self._seen or self._add(path, name, Role.LISTED)

    def add(self, path: Path, name: str, role: Role) -> None:
        """Any file but a binary. One bad file among many is a finding, not the end of the audit."""
        if name in self._seen:
            return
        self._seen.add(name)
        if os.access(path, os.R_OK) and (fault := fault_in(path, first_bytes(path, HEAD))):
            self.unread.append(SkippedFile(name, fault, is_damaged=True))
            return
        try:
            is_model = self._add(path, name, role)
        except InputError as error:
            self.unread.append(SkippedFile(name, error.message.removeprefix(f"{name} "), True))
            return
        promised = SUFFIXES.get(path.suffix.lower())
        if promised and not is_model and role is not Role.DATA:
            reason = describe_other_file(path, otherwise=f"is not in the {promised} format")
            self.unread.append(SkippedFile(name, reason, is_damaged=role is Role.LISTED))

    def add_module(self, module: Module) -> None:
        if contents := tvm.read_module(module.elf):
            self.models.append(Model(module.name, module.path, Format.TVM, contents))

    def add_listed(self, entries: Listed) -> None:
        """An entry may hold labels and the like, but only beside a model."""
        for files in entries:
            for name, path in files.items():
                self.add(path, name, Role.LISTED)
        known = {model.name for model in self.models} | {each.name for each in self.unread}
        for files in entries:
            if files and known.isdisjoint(files) and not any(map(self.is_part, files.values())):
                name, path = next(iter(files.items()))
                reason = describe_other_file(path, otherwise="is in no format that crossarm reads")
                is_empty = len(files) == 1 and path.stat().st_size == 0
                self.unread.append(SkippedFile(name, reason, is_damaged=is_empty))

    def is_part(self, path: Path) -> bool:
        """Whether one of the models keeps weights in this file."""
        return any(
            os.path.realpath(model.path.parent / each.location) == os.path.realpath(path)
            for model in (*self.models, *self.carried)
            for each in model.contents.companions
        )

    def _add(self, path: Path, name: str, role: Role) -> bool:
        before, is_listed = len(self), role is Role.LISTED
        try:
            if is_listed and is_elf(path):
                self.add_module(Module(name, path, ElfFile(name, file_contents(path))))
            elif model := read_model(path, name, is_expected=is_listed):
                has_tables = model.format is not Format.OPENVINO
                (self.models if has_tables and role is not Role.DATA else self.carried).append(
                    model
                )
                self._add_companions(model, role)
                if is_listed and not has_tables:
                    raise UnreadError(f"is {model.format}, whose runtime crossarm has no table of")
        except UnreadError as error:
            if role is not Role.DATA:
                self.unread.append(SkippedFile(name, str(error)))
        return len(self) > before

    def _add_companions(self, model: Model, role: Role) -> None:
        """A GGUF shard has tensor types of its own, and any companion may be a pointer."""
        is_judged = model.format is Format.GGUF and role is not Role.DATA
        for each in model.contents.companions:
            path = model.path.parent / each.location
            is_there = not each.leaves_folder and os.path.isfile(path)  # noqa: PTH113
            if is_there and (model.format is Format.GGUF or is_pointer(path)):
                name = os.path.normpath(Path(model.name).parent / each.location)
                self.add(path, name, Role.LISTED if is_judged else Role.DATA)
