"""The data files and models that a manifest lists."""

import filecmp
import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from orchestrator.config.manifest import Manifest
from orchestrator.config.values import ProjectPath, locate
from orchestrator.host import changes, private_files, tree
from orchestrator.host.errors import InputError
from orchestrator.host.progress import Progress
from orchestrator.models.facts import Listed, UnreadError
from orchestrator.models.reading import read_model


def data_files(manifest: Manifest, progress: Progress | None = None) -> dict[Path, Path]:
    """The files that `data` and `models` list, and models' weights, by their place in the stage.

    `progress` is told what their folders and globs leave out.
    """
    listing = _Listing(manifest)
    for entry in _entries(manifest):
        listing.add_entry(entry)
    shipped = listing.files.keys() | listing.folders.keys()
    left_out = {place: why for place, why in listing.left_out.items() if place not in shipped}
    remedy = "to ship one, list it by itself under data"
    private_files.report(left_out, "the stage", progress or Progress(), remedy)
    return listing.files


def main_script(manifest: Manifest) -> Path | None:
    """The place of `python.main`."""
    if not (entry := manifest.python and manifest.python.main):
        return None
    if not entry.path.is_file():
        raise entry.error(f"{entry.key}: there is no file {entry.text()}", "name your script")
    return next(iter(_Listing(manifest).add_entry(entry)))


def listed_models(manifest: Manifest) -> Listed:
    entries = (_Listing(manifest).add_entry(entry) for entry in manifest.models)
    return [{str(place): path for place, path in files.items()} for files in entries]


def model_inputs(manifest: Manifest) -> Iterator[Path]:
    """The files that a model's `input` may mean, with or without a `NAME=` before it."""
    for entry in manifest.model_entries:
        for text in (each.text() for each in entry.input):
            yield from (locate(entry.path.folder, name) for name in {text, text.split("=", 1)[-1]})


def inputs(manifest: Manifest) -> Iterator[changes.AnyPath]:
    """Those files, and each folder in which a new one would be taken too."""
    yield from data_files(manifest).values()
    yield from model_inputs(manifest)
    for entry in _entries(manifest):
        for match in _matches(entry)[1]:
            yield from changes.source_tree(match)
        parts = Path(_pattern(entry)).parts
        for end in range(len(_literal(entry).parts), len(parts)):
            above = f"{Path(*parts[:end])}/"
            yield from (entry.folder / name for name in _globbed(above, entry.folder))


def _entries(manifest: Manifest) -> list[ProjectPath]:
    main = [manifest.python.main] if manifest.python and manifest.python.main else []
    return [*manifest.data, *manifest.models, *main]


class _Listing:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self.files: dict[Path, Path] = {}
        self.left_out: dict[Path, str] = {}
        self.folders: dict[Path, Path] = {}
        """Each folder of the stage, with a file that is to lie in it."""

    def add_entry(self, entry: ProjectPath) -> dict[Path, Path]:
        """The entry's own files, without the weights that come with them."""
        own = {}
        for place, file in self._matched(entry):
            if not file.exists():
                raise entry.error(
                    f"{entry.key}: {place} is a link that leads nowhere",
                    "fetch the file that it stands for, or remove the link",
                )
            if file.is_file():
                self._add(entry, place, file)
                own[place] = file
        if entry in self._manifest.models:
            if not own:
                raise entry.error(
                    f"{entry.key}: {entry.text()} holds no files",
                    "put the model there, or remove the entry",
                )
            for place, file in own.items():
                for name in _weights(file):
                    self._add(entry, place.parent / name, file.parent / name)
        return own

    def _add(self, entry: ProjectPath, place: Path, file: Path) -> None:
        first = self.files.setdefault(place, file)
        if not first.samefile(file) and not filecmp.cmp(first, file, shallow=False):
            raise _clash(entry, f"{first} and {file} would both be staged as {place}")
        for folder in place.parents:
            self.folders.setdefault(folder, file)
        for name in (place, *place.parents):
            if name in self.files and name in self.folders:
                both = f"{self.files[name]} and the folder of {self.folders[name]}"
                raise _clash(entry, f"{both} would both be staged as {name}")

    def _matched(self, entry: ProjectPath) -> Iterator[tuple[Path, Path]]:
        """Each file with its place. Only one that the entry names outright is taken unjudged."""
        project = self._manifest.folder
        named, matches = _matches(entry)
        for match in matches:
            if project.is_relative_to(match):
                raise entry.error(f"{entry.text()} holds the whole project", "list its data only")
            base = project if match.is_relative_to(project) else match.parent
            files = [match / each for each in tree.walk(match)] if match.is_dir() else [match]
            if files != [named]:
                names = (Path(os.path.relpath(file, named)) for file in files)
                sifted = private_files.sift(named, names)
                files = [_normal(named / name) for name in sifted.kept]
                for name, why in sifted.left_out.items():
                    self.left_out[Path(os.path.relpath(named / name, base))] = why
            yield from ((file.relative_to(base), file) for file in files)


def _matches(entry: ProjectPath) -> tuple[Path, list[Path]]:
    """The path as far as the entry spells it out, and what the entry matches."""
    if (path := entry.path).exists():
        return _normal(path), [_normal(path)]
    if not (names := _globbed(_pattern(entry), entry.folder)):
        raise entry.error(
            f"{entry.key}: there is no {entry.text()}", "give a path from the manifest's folder"
        )
    return _normal(entry.folder / _literal(entry)), [_normal(entry.folder / name) for name in names]


def _pattern(entry: ProjectPath) -> str:
    return entry.text().replace("\\", "/")


def _literal(entry: ProjectPath) -> Path:
    return Path(*takewhile(lambda part: not glob.has_magic(part), Path(_pattern(entry)).parts))


def _globbed(pattern: str, project: Path) -> list[str]:
    names = glob.glob(pattern, root_dir=project, recursive=True)  # noqa: PTH207
    return sorted(name for name in names if Path(name).parts[:1] != ("build",))


def _weights(path: Path) -> list[str]:
    """The files that a model goes on in. What is wrong with it or them is the audit's to say."""
    with suppress(InputError, UnreadError):
        if model := read_model(path, path.name, is_expected=True):
            inside = (each.location for each in model.contents.companions if not each.leaves_folder)
            return [each for each in inside if os.path.isfile(path.parent / each)]  # noqa: PTH113
    return []


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _clash(entry: ProjectPath, message: str) -> InputError:
    return entry.error(message, "list their folders, or rename one")
