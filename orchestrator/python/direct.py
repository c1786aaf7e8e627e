"""Requirements that name a file, a folder, an address or a repository in place of an index."""

import gzip
import hashlib
import re
import tarfile
import tempfile
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from orchestrator.binary.unpack import unpack
from orchestrator.config.archives import GitCommit
from orchestrator.host import atomic
from orchestrator.host.errors import InputError
from orchestrator.packages import checkouts
from orchestrator.python import index, metadata
from orchestrator.python.requirements import ARCHIVES, Link, Wanted

_A_TIME_FOR_ZIPS = 1_000_000_000
"""A wheel cannot hold a file from before 1980."""
_ASKS_GIT = re.compile(rb"setuptools[-_]scm|hatch[-_]vcs")


def locate(wanted: Wanted, indexes: index.Index) -> Path:
    """The user's own file or folder, or a file in the cache. A repository becomes an archive, so
    that it has a hash to lock."""
    source, name = wanted.source, wanted.source_name
    if isinstance(source, Path):
        if metadata.is_project(source) or (source.is_file() and name.endswith(ARCHIVES)):
            return source
        what = "is not a wheel, an sdist or a project" if source.exists() else "is not there"
        raise InputError(f"{wanted.place}: {source} {what}", "check the path")
    assert source
    parts = urlsplit(source)
    fragment = {key: values[0] for key, values in parse_qs(parts.fragment).items()}
    address, inner = parts._replace(fragment="").geturl(), fragment.get("subdirectory", "")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "source")
        if parts.scheme.partition("+")[0] == "git":
            _check_out(address, root, indexes)
            _stand_in_for_git(root, root / inner, indexes)
        elif parts.scheme in ("http", "https"):
            name = name if name.endswith(ARCHIVES) else f"{wanted.name or name}.tar.gz"
            link = Link(name, address, _stated_sha256(fragment.get("sha256", ""), wanted))
            if not inner:
                return indexes.fetch(link)
            root.mkdir()
            unpack(indexes.fetch(link), root)
            root = top[0] if len(top := list(root.iterdir())) == 1 else root
        else:
            message = f"{wanted.place}: crossarm cannot fetch {indexes.shown(source)}"
            raise InputError(message, "check it out, and name the folder")
        if not metadata.is_project(root / inner):
            message = f"{wanted.place}: {name} has no pyproject.toml or setup.py in {inner or '.'}"
            raise InputError(message, "name the project's folder with #subdirectory=")
        stem = wanted.name or Path(inner or parts.path.partition("@")[0]).stem
        return indexes.fetch(Link(f"{stem}.tar.gz", _packed(root / inner, Path(scratch)).as_uri()))


def name_from(file: Path) -> str:
    """For a project whose backend works its name out."""
    stem = re.sub(r"(-\d.*)?(\.tar)?\.\w+$", "", file.name) if file.is_file() else file.name
    return "-".join(re.findall("[a-z0-9]+", stem.lower())) or "project"


def has_hash(file: Path, hashes: tuple[str, ...]) -> bool:
    for algorithm in {each.partition(":")[0] for each in hashes} & hashlib.algorithms_guaranteed:
        with file.open("rb") as content:
            if f"{algorithm}:{hashlib.file_digest(content, algorithm).hexdigest()}" in hashes:
                return True
    return False


def _stated_sha256(written: str, wanted: Wanted) -> str:
    if written and not (written.isalnum() and len(written) == len(hashlib.sha256().hexdigest())):
        raise InputError(f'{wanted.place}: "{written}" is not a SHA-256', "correct the address")
    return written.lower()


def _check_out(address: str, folder: Path, indexes: index.Index) -> None:
    parts = urlsplit(address.removeprefix("git+"))
    path, _, revision = parts.path.partition("@")
    repository = f"{parts.scheme}://{parts.netloc}{path}"
    what = indexes.shown(address)
    if revision.startswith("-"):
        raise InputError(f'"{revision}" is not a revision', "name a branch, a tag or a commit")
    with indexes.context.progress.step(f"Fetching {what}"):
        commit = GitCommit(repository, revision or "HEAD")
        checkouts.check_out(commit, what, folder, indexes.context.settings)


def _stand_in_for_git(root: Path, project: Path, indexes: index.Index) -> None:
    """setuptools-scm asks the repository for the version, and for the files to pack."""
    described = (project / name for name in ("pyproject.toml", "setup.py", "setup.cfg"))
    if any(_ASKS_GIT.search(file.read_bytes()) for file in described if file.is_file()):
        archival, listing = project / ".git_archival.txt", project / "MANIFEST.in"
        atomic.write(archival, checkouts.archival(root, indexes.context.settings))
        atomic.write(listing, b"graft .\n" + (listing.read_bytes() if listing.is_file() else b""))


def _packed(folder: Path, scratch: Path) -> Path:
    """The same bytes on every machine, so it is not compressed. Without .git, it has no login."""

    def plain(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.mode, member.mtime = 0o755 if member.mode & 0o100 else 0o644, _A_TIME_FOR_ZIPS
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    with (
        (scratch / "packed").open("wb") as file,
        gzip.GzipFile("", "wb", compresslevel=0, fileobj=file, mtime=0) as zipped,
        tarfile.open(fileobj=zipped, mode="w") as archive,
    ):
        for name in sorted(checkouts.all_files(folder)):
            archive.add(folder / name, f"source/{name}", recursive=False, filter=plain)
    return scratch / "packed"
