"""Which of a tree's files are a prebuilt's headers, and where an #include finds them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.config.prebuilts import Headers
from orchestrator.config.recipes import Recipe
from orchestrator.config.values import Text
from orchestrator.contract.target import Target
from orchestrator.packages import archives
from orchestrator.packages.prebuilt.sources import Tree, open_file, open_source

_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".inl", ".inc", ".ipp", ".tcc", ".def")
_ACL_VERSION = re.compile(r'^VERSION = "v([\d.]+)"|(?<![\d.])v?(\d\d\.\d\d(?:\.\d)?)(?!\d)', re.M)


@dataclass(frozen=True)
class FoundHeaders:
    files: Mapping[Path, Path]
    """Each file, by the name that an #include gives it."""
    version: str | None
    """ACL's headers do not state theirs, so this comes from where they were found."""


def find_headers(
    wanted: Headers,
    beside: Tree,
    library_folder: Path,
    companions: Sequence[Tree],
    target: Target,
    context: Context,
) -> FoundHeaders:
    tree, named = beside, [Path(folder.text()) for folder in wanted.folders]
    if wanted.recipe and wanted.version:
        tree = _source_of(wanted.recipe, wanted.version, context)
        named = named or [Path(folder) for folder in wanted.recipe.header_folders]
    elif wanted.source:
        tree = open_source(wanted.source, target, context)
    top = _top_folder(tree.files)
    for folder in wanted.folders:
        if not any((tree.root / base / folder.text()).is_dir() for base in (Path(), top)):
            raise folder.error(f"{tree.origin} has no folder {folder.text()}", "check the path")
    folders = [top / each if (tree.root / top / each).is_dir() else each for each in named]
    folders = folders or _usual_folders(
        tree, top, library_folder if tree is beside else None, target
    )
    files = _files_in(tree, folders)
    for each in companions:
        usual = _usual_folders(each, _top_folder(each.files), None, target)
        files = _files_in(each, usual) | files
    version = wanted.version or _stated_version(tree, top, tree is not beside)
    return FoundHeaders(_matching(files, wanted.files) if wanted.files else files, version)


def of_recipe(recipe: Recipe, version: str, context: Context) -> dict[Path, Path]:
    tree = _source_of(recipe, version, context)
    return _files_in(tree, [_top_folder(tree.files) / each for each in recipe.header_folders])


def _source_of(recipe: Recipe, version: str, context: Context) -> Tree:
    source = recipe.sources[version]
    fetch = partial(archives.fetch, source, context)
    return open_file(fetch, source.sha256, source.file_name, context)


def _files_in(tree: Tree, folders: Sequence[Path]) -> dict[Path, Path]:
    files: dict[Path, Path] = {}
    for folder in folders:
        takes_all = "include" in folder.parts  # such headers as <Eigen/Core> have no suffix
        for path in tree.files:
            if (takes_all or path.suffix in _SUFFIXES) and path.is_relative_to(folder):
                files.setdefault(path.relative_to(folder), tree.root / path)
    return {name: path for name, path in files.items() if path.is_file()}


def _matching(files: Mapping[Path, Path], patterns: Sequence[Text]) -> dict[Path, Path]:
    kept: dict[Path, Path] = {}
    for pattern in patterns:
        matches = {name: path for name, path in files.items() if fnmatch(str(name), pattern.text())}
        if not matches:
            raise pattern.error(
                f'no header matches "{pattern.text()}"',
                "write it as an #include does, or as a glob",
            )
        kept |= matches
    return kept


def _usual_folders(tree: Tree, top: Path, near: Path | None, target: Target) -> list[Path]:
    includes = {
        Path(*path.parts[: path.parts.index("include") + 1])
        for path in tree.files
        if "include" in path.parts[:-1]
    }
    # Of several, those that belong with the chosen libraries; else the shallowest.
    above = [each for each in includes if near and near.is_relative_to(each.parent)]
    depth = max(len(each.parts) for each in above) if above else None
    depth = depth or min((len(each.parts) for each in includes), default=0)
    folders = sorted(each for each in above or includes if len(each.parts) == depth)
    folders += [folder / f"{target.arch}-linux-gnu" for folder in folders]
    if (tree.root / top / "arm_compute").is_dir():
        return [top, *folders]
    if not folders:
        headers = [path for path in tree.files if path.suffix in _SUFFIXES]
        return [Path(), _top_folder(headers)] if headers else []
    return folders


def _top_folder(files: Sequence[Path]) -> Path:
    """The one folder that an archive wraps everything in, if it does."""
    firsts = {path.parts[0] if len(path.parts) > 1 else "" for path in files}
    return Path(firsts.pop()) if len(firsts) == 1 else Path()


def _stated_version(tree: Tree, top: Path, is_separate: bool) -> str | None:
    script = tree.root / top / "SConscript"
    if script.is_file():
        stated = (match[1] for match in _ACL_VERSION.finditer(script.read_text(errors="replace")))
        if version := next(filter(None, stated), None):
            return version
    match = _ACL_VERSION.search(f"{Path(tree.origin).name} {top}") if is_separate else None
    return match[2] if match else None
