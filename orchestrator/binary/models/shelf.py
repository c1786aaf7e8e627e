"""The models among the audited files, and the files that should have been models."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.binary.contents import file_contents
from orchestrator.binary.elf import ElfFile, is_elf
from orchestrator.binary.file_formats import describe_other_file
from orchestrator.binary.models import tvm
from orchestrator.binary.models.facts import Format, Model, UnreadError
from orchestrator.binary.models.reading import SUFFIXES, read_model
from orchestrator.binary.modules import Module
from orchestrator.host.errors import InputError

Listed = Sequence[Mapping[str, Path]]
"""The files of each entry under a manifest's `models`, by their names in the stage."""


@dataclass(frozen=True)
class Unread:
    name: str
    reason: str
    is_damaged: bool = False


class Shelf:
    def __init__(self) -> None:
        self.models: list[Model] = []
        self.unread: list[Unread] = []
        self._shards: set[str] = set()

    def __len__(self) -> int:
        return len(self.models) + len(self.unread)

    def add_named(self, path: Path, name: str) -> bool:
        """Whether it is a model. A damaged one raises."""
        return name in self._shards or self._add(path, name, is_expected=True)

    def add_found(self, path: Path, name: str, *, is_listed: bool = False) -> None:
        """One bad file among many is a finding, not the end of the audit."""
        if name in self._shards:
            return
        try:
            is_model = self._add(path, name, is_listed)
        except InputError as error:
            self.unread.append(Unread(name, error.message.removeprefix(f"{name} "), True))
            return
        if not is_model and (promised := SUFFIXES.get(path.suffix.lower())):
            reason = describe_other_file(path, otherwise=f"is not in the {promised} format")
            self.unread.append(Unread(name, reason, is_damaged=is_listed))

    def add_module(self, module: Module) -> None:
        if contents := tvm.read_module(module.elf):
            self.models.append(Model(module.name, module.path, Format.TVM, contents))

    def add_listed(self, entries: Listed) -> None:
        """An entry may hold labels and the like, but only beside a model."""
        for name, path in {name: path for each in entries for name, path in each.items()}.items():
            self.add_found(path, name, is_listed=True)
        known = {model.name for model in self.models} | {each.name for each in self.unread}
        for files in entries:
            if files and known.isdisjoint(files) and not any(map(self.is_part, files.values())):
                name, path = next(iter(files.items()))
                reason = describe_other_file(path, otherwise="is in no format that crossarm reads")
                self.unread.append(Unread(name, reason))

    def is_part(self, path: Path) -> bool:
        """Whether one of the models keeps weights in this file."""
        return any(
            os.path.realpath(model.path.parent / each.location) == os.path.realpath(path)
            for model in self.models
            for each in model.contents.companions
        )

    def _add(self, path: Path, name: str, is_expected: bool) -> bool:
        before = len(self)
        try:
            if is_expected and is_elf(path):
                self.add_module(Module(name, path, ElfFile(name, file_contents(path))))
            elif model := read_model(path, name, is_expected=is_expected):
                self.models.append(model)
                self._add_shards(model)
        except UnreadError as error:
            self.unread.append(Unread(name, str(error)))
        return len(self) > before

    def _add_shards(self, first: Model) -> None:
        """Each has tensor types of its own, and may be cut short."""
        if first.format is not Format.GGUF:
            return
        known = {model.name for model in self.models} | {each.name for each in self.unread}
        for each in first.contents.companions:
            name = first.name.removesuffix(first.path.name) + each.location
            if name not in known and (path := first.path.parent / each.location).is_file():
                self.add_found(path, name, is_listed=True)
                self._shards.add(name)
