"""A prebuilt's files as a folder. The user's own files are only ever read."""

import os
import re
import sys
import tempfile
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from orchestrator.binary.unpack import is_container, unpack
from orchestrator.contract.target import Target
from orchestrator.host import cache, download, logged
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.progress import Progress
from orchestrator.host.tree import walk
from orchestrator.packages import debian
from orchestrator.project.archives import DebianSource, UrlSource
from orchestrator.project.document import Node
from orchestrator.project.manifest import Manifest
from orchestrator.project.prebuilts import Source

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


def open_source(source: Source, manifest: Manifest, target: Target, progress: Progress) -> Tree:
    location = source.location.for_target(target)
    sha256 = source.sha256.for_target(target).text().lower() if source.sha256 else None
    if source.kind == "path" or sha256 is None:
        return _local(manifest.path(location), location, sha256, progress)
    name = UrlSource(location.text(), sha256).file_name
    if source.kind == "url":
        hint = f"check {location.label} and its sha256 ({location.place})"
        file = download.fetch(name, sha256, lambda: [location.text()], progress, hint)
    elif source.kind == "debian":
        sha1 = source.sha1.for_target(target).text().lower() if source.sha1 else None
        file = debian.fetch(DebianSource(location.text(), sha256, sha1), progress)
    else:
        file = _wheel(location, sha256, progress)
    return open_file(file, sha256, name, progress)


def open_file(file: Path, sha256: str, name: str, progress: Progress) -> Tree:
    def fill(folder: Path) -> None:
        (folder / "files").mkdir()
        with progress.step(f"Unpacking {name}"):
            named = folder / name  # so that an error names the file as the user knows it
            named.symlink_to(file)
            if is_container(named):
                unpack(named, folder / "files")
            else:
                (folder / "files" / name).write_bytes(file.read_bytes())
            named.unlink()

    key = sha256 if is_container(file) else f"{sha256}-{name}"
    root = cache.filled(cache.folder("unpacked", key), name, progress, fill) / "files"
    return Tree(root, name, _files(root, name))


def _local(path: Path, node: Node, sha256: str | None, progress: Progress) -> Tree:
    if path.is_dir():
        if sha256:
            raise node.error(f"{node.text()} is a folder, which has no SHA-256", "remove sha256")
        return Tree(path.resolve(), node.text(), _files(path, node.text()))
    if not path.is_file():
        raise node.error(
            f"{node.label}: there is no {node.text()}", "give a path from the manifest's folder"
        )
    actual = cache.file_sha256(path)
    if sha256 and actual != sha256:
        raise WorkError(
            f"{node.text()} has the wrong checksum: its SHA-256 is {actual}, not {sha256}",
            f"get the file again; if it was replaced on purpose, update sha256 ({node.place})",
        )
    return open_file(path.resolve(), actual, path.name, progress)


def _files(root: Path, origin: str) -> tuple[Path, ...]:
    found = tuple(islice(walk(root), _MAX_FILES + 1))
    if len(found) > _MAX_FILES:
        raise InputError(
            f"{origin} holds more than {_MAX_FILES:,} files", "name the library's own folder"
        )
    return found


def _wheel(node: Node, sha256: str, progress: Progress) -> Path:
    """Through pip, so that the user's package index and credentials apply."""
    name = node.text()
    if (tags := _WHEEL.fullmatch(name)) is None:
        raise node.error(
            f"{node.label} is not a wheel's file name",
            "write the whole name, such as torch-2.5.1-cp311-cp311-manylinux2014_aarch64.whl",
        )
    if download.stored(sha256).exists():
        return download.stored(sha256)
    python = re.sub(r"\D", "", tags["python"].split(".")[-1])
    argv = [sys.executable, "-P", "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    argv += [f"--platform={platform}" for platform in tags["platform"].split(".")]
    argv += [f"--python-version={python}"] if len(python) > 1 else []
    argv += [f"--abi={tags['abi']}", "--no-input", f"{tags['name']}=={tags['version']}"]
    download.store().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=download.store()) as scratch:
        with progress.step(f"Downloading {name}") as step:
            log = cache.folder("logs", "pip.log")
            logged.run(
                f"downloading {name}",
                [*argv, f"--dest={scratch}"],
                env=os.environ,
                log=log,
                step=step,
            )
        addresses = [path.as_uri() for path in Path(scratch).iterdir()]
        hint = f"check {node.label} and its sha256 ({node.place})"
        return download.fetch(name, sha256, lambda: addresses, Progress(), hint)
