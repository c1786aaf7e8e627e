"""Which of the project's own libraries a file needs, where several answer to one name."""

from collections.abc import Iterable
from pathlib import Path

from orchestrator.binary.elf.reader import ElfFile, is_elf, read_elf
from orchestrator.binary.elf.stamps import build_id
from orchestrator.build.stage.clashes import clash, is_another_library
from orchestrator.build.workspace import Built


class OwnLibraries:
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
        return [Path(each.replace("$ORIGIN", str(path.parent))).resolve() for each in entries]


def _by_name(binaries: Iterable[Path]) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for path in binaries:
        found.setdefault(read_elf(path).soname or path.name, []).append(path)
    return found
