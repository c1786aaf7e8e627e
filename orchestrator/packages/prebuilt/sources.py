"""A prebuilt's files as a folder. The user's own files are only ever read."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache as memoized
from itertools import islice
from pathlib import Path

from orchestrator.binary.unpack import is_container, unpack
from orchestrator.config import lock as lock_file
from orchestrator.config.archives import DebianSource, UrlSource
from orchestrator.config.context import Context
from orchestrator.config.prebuilts import Source
from orchestrator.config.selectors import PerTarget
from orchestrator.config.values import ProjectPath, Text
from orchestrator.contract.target import Target
from orchestrator.host import download, wheels
from orchestrator.host.cache import is_filled
from orchestrator.host.digest import file_sha256
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.tree import walk
from orchestrator.packages import contents, debian

_WHEEL = re.compile(
    r"(?P<name>\w[\w.]*)-(?P<version>\d[\w.!+]*)(?:-\d\w*)?"
    r"-(?P<python>[\w.]+)-(?P<abi>[\w.]+)-(?P<platform>[\w.]+)\.whl"
)
_MAX_FILES = 500_000


@dataclass(frozen=True)
class Tree:
    root: Path
    origin: str
    """What the user calls it."""
    files: tuple[Path, ...]
    """Relative to the root, symbolic links included."""


@dataclass(frozen=True)
class Identity:
    file_name: str
    """Empty for the user's own files."""
    sha256: str


def open_source(source: Source, target: Target, context: Context) -> Tree:
    location, sha256 = source.location.for_target(target), _checksum(source.sha256, target)
    if isinstance(location, ProjectPath):
        return _local(location, sha256, context)
    assert sha256  # a download without one is refused as the manifest is read
    name = UrlSource(location.text(), sha256).file_name

    def fetch() -> Path:
        if source.kind == "url":
            hint = f"check {location.key} and its sha256 ({location.place})"
            return download.fetch(
                context.cache, name, sha256, lambda: [location.text()], context.progress, hint
            )
        if source.kind == "debian":
            sha1 = _checksum(source.sha1, target)
            return debian.fetch(DebianSource(location.text(), sha256, sha1), context)
        return _wheel(location, sha256, context)

    return open_file(fetch, sha256, name, context)


def identify(source: Source, target: Target, context: Context) -> Identity:
    """Nothing is downloaded: a file that is not on this machine has its hash in the manifest."""
    location, sha256 = source.location.for_target(target), _checksum(source.sha256, target)
    if not isinstance(location, ProjectPath):
        assert sha256  # as in open_source
        return Identity(UrlSource(location.text(), sha256).file_name, sha256)
    if sha256:
        return Identity("", sha256)
    if (path := location.path).is_dir():
        names = (name for name in _files(path, location.text()) if name.name != lock_file.NAME)
        files = {str(name): path / name for name in names}
        return Identity("", contents.of_files(files, location.text(), context))
    return Identity("", contents.of_file(_existing(path, location), context))


def open_file(fetch: Callable[[], Path], sha256: str, name: str, context: Context) -> Tree:
    """An archive that is unpacked already is neither fetched nor read again."""
    file_once = memoized(fetch)

    def fill(folder: Path) -> None:
        file = file_once()
        (folder / "files").mkdir()
        with context.progress.step(f"Unpacking {name}"):
            named = folder / name  # so that an error names the file as the user knows it
            named.symlink_to(file)
            if is_container(named):
                unpack(named, folder / "files")
            else:
                (folder / "files" / name).write_bytes(file.read_bytes())
            named.unlink()

    is_archive = is_filled(context.cache.folder("unpacked", sha256)) or is_container(file_once())
    key = sha256 if is_archive else f"{sha256}-{name}"
    root = (
        context.cache.filled(context.cache.folder("unpacked", key), name, context.progress, fill)
        / "files"
    )
    return Tree(root, name, _files(root, name))


def _checksum(written: PerTarget[str] | None, target: Target) -> str | None:
    return written.for_target(target) if written else None


def _local(location: ProjectPath, sha256: str | None, context: Context) -> Tree:
    path = location.path
    if path.is_dir():
        if sha256:
            raise location.error(
                f"{location.text()} is a folder, which has no SHA-256", "remove sha256"
            )
        return Tree(path.resolve(), location.text(), _files(path, location.text()))
    actual = file_sha256(_existing(path, location))
    if sha256 and actual != sha256:
        raise WorkError(
            f"{location.text()} has the wrong checksum: its SHA-256 is {actual}, not {sha256}",
            f"get the file again; if it was replaced on purpose, update sha256 ({location.place})",
        )
    return open_file(path.resolve, actual, path.name, context)


def _existing(file: Path, location: Text) -> Path:
    if not file.is_file():
        raise location.error(
            f"{location.key}: there is no {location.text()}",
            "give a path from the manifest's folder",
        )
    return file


def _files(root: Path, origin: str) -> tuple[Path, ...]:
    found = tuple(islice(walk(root), _MAX_FILES + 1))
    if len(found) > _MAX_FILES:
        raise InputError(
            f"{origin} holds more than {_MAX_FILES:,} files", "name the library's own folder"
        )
    return found


def _wheel(location: Text, sha256: str, context: Context) -> Path:
    name = location.text()
    if (tags := _WHEEL.fullmatch(name)) is None:
        raise location.error(
            f"{location.key} is not a wheel's file name",
            "write the whole name, such as torch-2.5.1-cp311-cp311-manylinux2014_aarch64.whl",
        )
    python = re.sub(r"\D", "", tags["python"].split(".")[-1])
    wanted = [f"--platform={platform}" for platform in tags["platform"].split(".")]
    wanted += [f"--python-version={python}"] if len(python) > 1 else []
    wanted += [f"--abi={tags['abi']}", f"{tags['name']}=={tags['version']}"]
    hint = f"check {location.key} and its sha256 ({location.place})"
    return wheels.fetch(context.cache, name, sha256, wanted, context.progress, hint)
