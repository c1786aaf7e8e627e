"""The user's own source for a recipe, as an archive in the download store."""

import re
import shutil
import tarfile
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from orchestrator.config.archives import GitCommit, Origin, UrlSource
from orchestrator.config.context import Context
from orchestrator.config.lock import Kind
from orchestrator.host import atomic, credentials, download
from orchestrator.host.cache import note_use
from orchestrator.host.digest import digest, file_sha256
from orchestrator.host.errors import InputError
from orchestrator.host.settings import Settings
from orchestrator.packages import archives, checkouts, contents

_SHA256 = re.compile("[0-9a-f]{64}")
_TOP_FOLDER = "crossarm-source"
"""Unlike any `folder` that a user would name."""


def fetch(origin: Origin, context: Context) -> None:
    """Before the archive is unpacked: one that is damaged is made again."""
    if isinstance(origin.location, UrlSource):
        archives.fetch(origin.location, context)
    elif not download.has(context.cache, sha256 := stored(origin, context)):
        download.stored(context.cache, sha256).unlink(missing_ok=True)
        stored(origin, context)


def stored(origin: Origin, context: Context) -> str:
    """The archive's SHA-256. Where that is not given, the archive is made."""
    location = origin.location
    if isinstance(location, UrlSource):
        return location.sha256
    if isinstance(location, GitCommit):
        return _as_locked(location, context) or _of_commit(location, context)
    return _of_path(location, context)


def _of_commit(commit: GitCommit, context: Context) -> str:
    """A commit never changes, so its record only names its archive."""
    record, title = context.cache.folder("origins", commit.commit), shown(Origin(commit))
    with context.cache.locked(record, title, context.progress):
        sha256 = record.read_text(errors="replace") if record.exists() else ""
        if not (_SHA256.fullmatch(sha256) and download.stored(context.cache, sha256).is_file()):
            with context.progress.step(f"Fetching {title}"):
                atomic.write(record, sha256 := _store(commit, context))
        note_use(record)
        return sha256


def _of_path(path: Path, context: Context) -> str:
    files = checkouts.contents(path, context.settings) if path.is_dir() else {"": path}
    if not files:
        raise InputError(
            f"the source {path} holds no files",
            "check the path; for a submodule, run `git submodule update --init`",
        )
    store = partial(_store, path, context)
    sha256 = contents.remembered(
        files.values(), ("archive", list(files)), str(path), context, store
    )
    if not download.stored(context.cache, sha256).is_file():
        sha256 = store()
    record = context.cache.folder("origins", digest(sha256))  # by which `cache prune` knows it
    with context.cache.locked(record, str(path), context.progress):
        atomic.write(record, sha256)
        note_use(record)
    return sha256


def _store(location: GitCommit | Path, context: Context) -> str:
    download.files_by_hash(context.cache).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=download.store(context.cache)) as scratch:
        archive = _archived(location, Path(scratch), context.settings)
        archive.replace(download.stored(context.cache, sha256 := file_sha256(archive)))
    return sha256


def locked_name(origin: Origin) -> str:
    """What a lock says of it, which is nothing of where it is."""
    location = origin.location
    if isinstance(location, GitCommit):
        return f"commit {location.commit}"
    return location.file_name if isinstance(location, UrlSource) else ""


def _as_locked(commit: GitCommit, context: Context) -> str | None:
    """With a lock, a copy of the download store is enough to find a commit."""
    name = locked_name(Origin(commit))
    hashes = (each.sha256 for each in context.lock.of(Kind.SOURCE) if each.origin == name)
    return next((each for each in hashes if download.stored(context.cache, each).is_file()), None)


def shown(origin: Origin) -> str:
    location = origin.location
    if isinstance(location, GitCommit):
        repository = credentials.without_secrets(location.repository)
        return f"commit {location.commit[:12]} of {repository}"
    return location.file_name if isinstance(location, UrlSource) else str(location)


def _archived(location: GitCommit | Path, scratch: Path, settings: Settings) -> Path:
    archive = scratch / "source"
    if isinstance(location, GitCommit):
        checkouts.check_out(
            location, shown(Origin(location)), checkout := scratch / "checkout", settings
        )
        _pack({name: checkout / name for name in checkouts.all_files(checkout)}, archive)
    elif location.is_dir():
        _pack(checkouts.contents(location, settings), archive)
    else:
        shutil.copyfile(location, archive)
    return archive


def _pack(files: Mapping[str, Path], archive: Path) -> None:
    """The same files give the same bytes, wherever and whenever they were checked out."""

    def plain(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = member.mtime = 0
        member.uname = member.gname = ""
        member.mode = 0o755 if member.mode & 0o100 else 0o644
        return member

    with tarfile.open(archive, "w", format=tarfile.GNU_FORMAT) as tar:
        for name in sorted(files):
            tar.inodes.clear()  # type: ignore[attr-defined]  # hard links are not content
            tar.add(files[name], f"{_TOP_FOLDER}/{name}", recursive=False, filter=plain)
