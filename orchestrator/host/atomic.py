"""Changes to files that a reader, or the run after a kill, sees whole or not at all."""

import ctypes
import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestrator.host.errors import CrossarmError, WorkError

SCRATCH_PREFIX = ".crossarm-scratch-"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


class CutShortError(WorkError):
    """A tool was killed or ran out of disk, so the files that it was writing may be partial."""


@contextmanager
def replacing(path: Path, kind: str = "") -> Iterator[Path]:
    """A free name beside `path`. The file or link made there takes its place at the end."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = _beside(path, kind)
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            error.filename, error.filename2 = str(path), None
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


def write(path: Path, content: str | bytes, *, executable: bool = False) -> None:
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    with replacing(path) as scratch:
        scratch.write_bytes(data)
        if executable:
            scratch.chmod(0o755)


def swap(finished: Path, path: Path) -> Path:
    """Move a folder to `path`, in place of what is there. Both are on one file system."""
    if os.path.lexists(path) and _exchange(finished, path):
        discard(finished)
        return path
    old = _set_aside(path)
    finished.rename(path)
    remove(old)
    return path


def discard(path: Path) -> None:
    """Remove a folder so that no part of it is ever found under its name."""
    remove(_set_aside(path))


def remove(path: Path) -> None:
    """A file, link or folder, if it exists. Links are never followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:  # Bazel and some archives make folders read-only
        _make_writable(path)
        shutil.rmtree(path)


def sweep(folder: Path, kind: str = "") -> None:
    """Remove what killed writers of a kind left in a folder. Only for whoever holds its lock."""
    for leftover in folder.glob(f"{SCRATCH_PREFIX}{kind}*"):
        remove(leftover)


@contextmanager
def unfinished(mark: Path, *, survives_interrupt: bool = False) -> Iterator[None]:
    """For work in place. `mark` stays if it is cut short, which an ordinary failure is not."""
    mark.touch()
    try:
        yield
    except (CrossarmError, KeyboardInterrupt, SystemExit) as error:
        if not isinstance(error, CutShortError) and (
            survives_interrupt or isinstance(error, CrossarmError)
        ):
            mark.unlink(missing_ok=True)
        raise
    mark.unlink(missing_ok=True)


def _beside(path: Path, kind: str = "") -> Path:
    return path.with_name(SCRATCH_PREFIX + kind + os.urandom(6).hex())


def _set_aside(path: Path) -> Path:
    aside = _beside(path)
    with suppress(FileNotFoundError):
        try:
            path.rename(aside)
        except OSError as error:
            if error.errno not in (errno.EXDEV, errno.ENOSPC, errno.EDQUOT):
                raise
            remove(path)  # in a container image's layer, or with no room for a name
    return aside


def _exchange(one: Path, other: Path) -> bool:
    """False where the C library or the file system cannot, as on NFS."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    names = (_AT_FDCWD, os.fsencode(one), _AT_FDCWD, os.fsencode(other))
    return rename is not None and rename(*names, _RENAME_EXCHANGE) == 0


def _make_writable(folder: Path) -> None:
    folder.chmod(stat.S_IRWXU)
    for entry in os.scandir(folder):
        if entry.is_dir(follow_symlinks=False):
            _make_writable(Path(entry.path))
