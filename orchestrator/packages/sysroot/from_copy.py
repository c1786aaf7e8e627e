"""A root made from a copy of a board's files. The copy is only read: its links lead into this
machine, so builds use a mended copy of it in the cache."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.config.lock import Entry, Kind
from orchestrator.config.sysroots import CopiedRoot
from orchestrator.contract.dependencies import Sysroot
from orchestrator.host import changes
from orchestrator.host.digest import digest, file_sha256, long_digest
from orchestrator.host.errors import InputError
from orchestrator.host.progress import Progress
from orchestrator.packages.contents import remembered
from orchestrator.packages.sysroot import facts, layout
from orchestrator.packages.sysroot.layout import Layout, UnsafeMemberError

_TAKEN = ("usr", "opt", *layout.MERGED, "etc/alternatives", "etc/ld.so.conf", "etc/ld.so.conf.d")
_DEEPEST = 200


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    mode: int
    link: str | None


def install(root: CopiedRoot, context: Context) -> Sysroot:
    name = f"the copy in {root.folder}"
    with _read(root, context) as (members, sha256):
        content = digest(layout.FORMAT, sha256)
        folder = context.cache.folder("sysroots", content)
        context.cache.filled(
            folder,
            name,
            context.progress,
            lambda _: _fill(folder, root.folder, members, context.progress),
        )
    return facts.describe(folder, content, root.arch, name)


def identify(root: CopiedRoot, context: Context) -> Entry:
    with _read(root, context) as (_, sha256):
        return Entry(Kind.SYSROOT, f"{root.arch} copy", "", sha256)


def inputs(root: CopiedRoot) -> Iterator[str]:
    """Of all that a board holds, the paths that its sysroot follows from."""
    return (path for top in _tops(root.folder) for path in changes.tree(root.folder / top))


@contextmanager
def _read(root: CopiedRoot, context: Context) -> Iterator[tuple[list[_Member], str]]:
    try:
        members = [member for top in _tops(root.folder) for member in _members(root.folder, top)]
        yield members, _content_digest(root.folder, members, context)
    except UnsafeMemberError as error:
        raise InputError(
            f"the copy in {root.folder} cannot be a sysroot: {error}", "copy the board again"
        ) from None


def _tops(source: Path) -> list[str]:
    """Through a linked etc/, this machine's files would be read."""
    return [name for name in _TAKEN if "/" not in name or not (source / "etc").is_symlink()]


def _members(source: Path, name: str) -> Iterator[_Member]:
    """Devices are passed over, and so is what only the board's root may read."""
    path = source / name
    if not layout.is_used(name) or not os.path.lexists(path):
        return
    if name.count("/") > _DEEPEST:
        raise UnsafeMemberError(f"its folders are nested more than {_DEEPEST} deep")
    status = path.lstat()
    if stat.S_ISLNK(status.st_mode):
        yield _Member(name, 0, 0, str(path.readlink()))
    elif stat.S_ISDIR(status.st_mode) and os.access(path, os.R_OK | os.X_OK):
        for child in sorted(path.iterdir()):
            yield from _members(source, f"{name}/{child.name}")
    elif stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK):
        yield _Member(name, status.st_size, status.st_mode & 0o111, None)


def _content_digest(source: Path, members: list[_Member], context: Context) -> str:
    def read() -> str:
        return long_digest(
            [
                (each.name, each.mode, each.link or file_sha256(source / each.name))
                for each in members
            ]
        )

    files = (source / each.name for each in members if not each.link)
    return remembered(
        files, (source, [(m.name, m.link) for m in members]), str(source), context, read
    )


def _fill(folder: Path, source: Path, members: list[_Member], progress: Progress) -> None:
    copy = Layout(folder)
    with progress.step(f"Making a sysroot of {source}") as step:
        for done, member in enumerate(members, 1):
            if member.link:
                copy.add_link(member.name, member.link)
            else:
                with (source / member.name).open("rb") as file:
                    copy.add_file(member.name, file, member.size, member.mode)
            step.advance(done, len(members))
        copy.finish()
