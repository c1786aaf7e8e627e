"""What one run of a program brings to the stage: itself, and the files that its arguments name."""

import os
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from orchestrator.binary.elf.reader import read_elf
from orchestrator.binary.elf.stamps import abi_stamps
from orchestrator.build.testing.binaries import Binaries
from orchestrator.build.testing.path_map import PathMap, apart
from orchestrator.host import private_files, tree
from orchestrator.host.digest import digest
from orchestrator.run.remote.folder import STAGE, TESTS
from orchestrator.run.sandbox import LIBRARY_PATH, PRELOAD


@dataclass
class Runfiles:
    folders: PathMap
    binaries: Binaries
    root: PurePosixPath
    """The room's."""
    cwd: Path
    searched: Sequence[Path]
    """Where the test tells the loader to look."""
    is_remote: bool
    files: dict[PurePosixPath, Path | None] = field(default_factory=dict)
    """None stands for a folder."""
    origins: dict[PurePosixPath, Path] = field(default_factory=dict)
    """Of the named files, which the program may change."""
    left_out: dict[Path, str] = field(default_factory=dict)

    @property
    def working_place(self) -> PurePosixPath:
        return self.folders.working_place(self.cwd)

    def origin(self, place: PurePosixPath) -> Path:
        """Where the test looks for a file that the program wrote."""
        if place in self.origins:
            return self.origins[place]
        if place.is_relative_to(TESTS):
            return Path("/", place.relative_to(TESTS))
        if not self.working_place.is_relative_to(STAGE):
            return self.folders.project / place.relative_to(STAGE)
        return _normal(self.cwd / os.path.relpath(place, self.working_place))

    def program(self, path: Path, is_taken: Callable[[PurePosixPath], bool]) -> PurePosixPath:
        """One that is not staged lies where the staged ones do, for as long as it runs."""
        self.files[self.working_place] = None
        if staged := self.binaries.staged_place(path):
            return staged
        place = STAGE / "bin" / path.name
        place = STAGE / f"bin-{digest(path)}" / path.name if is_taken(place) else place
        self.files |= self.binaries.brought(path, place, self.searched)
        return place

    def argument(self, word: str) -> str:
        """A relative path stays as it is, as it may be an ordinary word too."""
        path, (option, equals, value) = _normal(self.cwd / word), word.partition("=")
        is_scratch = self.is_remote and path.is_relative_to(tempfile.gettempdir())
        if equals and not word.startswith("/") and not self._exists(path):
            return option + equals + self.argument(value)
        if word.startswith("/") and self._exists(path):
            is_ours = self._whole_paths.match(word) or is_scratch
            return self._whole(path) + "/" * word.endswith("/") if is_ours else word
        if self._whole_paths.search(word):
            return self._whole_paths.sub(lambda found: self._whole(_normal(found[0])), word)
        if word.startswith("/"):
            return self._whole(path) if is_scratch else word
        if not word or not (self._exists(path) or ("/" in word and self._exists(path.parent))):
            return word
        place = PurePosixPath(os.path.normpath(self.working_place / word))
        is_inside = place.is_relative_to(self.working_place.parts[0])
        if not is_inside or ("/" in word and self.binaries.staged_place(path)):
            return self._whole(path) + "/" * word.endswith("/")
        if not self.folders.is_too_wide(path):
            self._bring(path, place)
        return word

    def variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        """A variable brings no file: a path in it leads to what the stage has."""
        found = {
            name: self._whole_paths.sub(lambda found: self._pointed_at(_normal(found[0])), value)
            for name, value in variables.items()
        }
        if LIBRARY_PATH in variables:  # only the stage's folders, lest brought files be found
            entries = found[LIBRARY_PATH].split(":")
            kept = (each for each in entries if not each.startswith(str(self.root / TESTS)))
            found[LIBRARY_PATH] = ":".join(filter(None, kept))
        if PRELOAD in variables:
            found[PRELOAD] = ":".join(map(self.argument, variables[PRELOAD].split(":")))
        return found

    @property
    def _whole_paths(self) -> re.Pattern[str]:
        """Those of the project, also within a word such as -I/path or a:b."""
        roots = "|".join(re.escape(str(root)) for root in sorted(self.folders.roots, reverse=True))
        return re.compile(rf"(?:{roots})(?:/.*?)?(?=[:,;]/|:$|[\"']|\s[-/]|$)")

    def _whole(self, path: Path) -> str:
        if staged := self.binaries.staged_place(path):
            return str(self.root / staged)
        if self.folders.is_too_wide(path):
            return str(self.root / STAGE) if self.folders.is_ours(path) else str(path)
        self._bring(path, apart(path))
        return str(self.root / apart(path))

    def _pointed_at(self, path: Path) -> str:
        place = self.binaries.staged_place(path) or self.folders.in_stage(path)
        if place is None:  # in the build folder, where the program may be meant to write
            place = apart(path)
            if os.path.isdir(path.parent):  # noqa: PTH112 - never raises
                self.files.setdefault(place if os.path.isdir(path) else place.parent)  # noqa: PTH112
        return str(self.root / place)

    def _exists(self, path: Path) -> bool:
        return os.path.exists(path) or os.path.exists(self.folders.shadowed(path))  # noqa: PTH110 - never raises

    def _bring(self, path: Path, place: PurePosixPath) -> None:
        if self._exists(path.parent):
            self.files.setdefault(place.parent)
        for source in (path, self.folders.shadowed(path)):
            if os.path.isfile(source):  # noqa: PTH113 - never raises
                self._add(source, place, path)
            elif os.path.isdir(source):  # noqa: PTH112
                self.files.setdefault(place)
                sifted = private_files.sift(source, tree.walk(source))
                self.left_out |= {Path(path.name, at): why for at, why in sifted.left_out.items()}
                for name in (name for name in sifted.kept if (source / name).is_file()):
                    self._add(source / name, place / name, path / name)

    def _add(self, source: Path, place: PurePosixPath, origin: Path) -> None:
        if self.binaries.is_for_board(source) and abi_stamps(read_elf(source)):
            self.files |= self.binaries.brought(source, place, self.searched)
        else:
            self.files[place], self.origins[place] = source.resolve(), origin


def _normal(path: str | Path) -> Path:
    return Path(os.path.normpath(path))
