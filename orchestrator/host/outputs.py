"""Files and folders that commands write outside the cache. `decide` alone decides what may be
replaced. Commands ask it before the work, which may take hours, and again as they write."""

import errno
import os
import shutil
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import Enum
from itertools import count
from pathlib import Path

from orchestrator.host import atomic
from orchestrator.host.errors import InputError
from orchestrator.host.progress import Progress

STDOUT = Path("-")
COPIES = ".crossarm-replaced"

_MOST_LINKS = 40
_NOT_REPLACEABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)


class OutputState(Enum):
    """What is at an output's path. The value of one that is refused says why."""

    NOTHING = "nothing that could be lost"
    OWN = "crossarm's output, as it was written"
    UNSEALED = "like crossarm's output, but with no checksum to show an edit; a copy is kept"
    EDITED = "has been edited since crossarm wrote it"
    DIFFERENT = "is another output of crossarm's"
    FOREIGN = "exists, and crossarm did not write it"

    @property
    def is_refused(self) -> bool:
        return self in (OutputState.EDITED, OutputState.DIFFERENT, OutputState.FOREIGN)


Recogniser = Callable[[Path], OutputState]
"""Is given a link, a folder, or a file that is not empty."""


def decide(name: str | Path, found: OutputState, *, force: bool, why: str = "") -> OutputState:
    """Raises unless crossarm may replace or remove it. `why` says more of a different output."""
    if found.is_refused and not force:
        reason = why if why and found is OutputState.DIFFERENT else found.value
        raise InputError(
            f"{name} {reason}, so it was left alone",
            "move it away or write elsewhere; --force overwrites it",
        )
    return found


def check(path: Path, recognise: Recogniser, *, force: bool = False, why: str = "") -> OutputState:
    return decide(_shown(path), found_at(path, recognise), force=force, why=why)


def found_at(path: Path, recognise: Recogniser) -> OutputState:
    try:
        status = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return OutputState.NOTHING
    kind = stat.S_IFMT(status.st_mode)
    if kind == stat.S_IFREG and not status.st_size:
        return OutputState.NOTHING
    try:
        is_readable = kind in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)
        return recognise(path) if is_readable else OutputState.FOREIGN
    except OSError:
        return OutputState.FOREIGN


def never_ours(_path: Path) -> OutputState:
    return OutputState.FOREIGN


def check_file(path: Path | None, option: str, recognise: Recogniser, *, force: bool) -> None:
    """For a file that the user names. A link stands for the file that it leads to."""
    if path is None:
        return
    if path == STDOUT:
        raise InputError(
            f"{option} cannot be -, as other results go to stdout",
            "name a file; --format json prints the report",
        )
    if path.is_dir():
        raise InputError(f"{option} {path} is a folder", "name a file")
    if _descriptor(path) is not None:
        return
    if not (os.access(path, os.W_OK) if path.exists() else _can_fill(_real(path).parent)):
        raise InputError(
            f"{option} {path} cannot be written", "name a file in a folder that you may write"
        )
    if not is_stream(path):
        check(path, _through_links(recognise), force=force)


def write_file(
    path: Path, text: str, recognise: Recogniser, progress: Progress, *, force: bool
) -> None:
    """For a path that has passed `check_file`."""
    content = text.encode(errors="backslashreplace")
    if is_stream(path):
        # Opened again by its name, a log that stdout is sent to would be emptied.
        number = _descriptor(path)
        target = path if number is None else os.dup(number)
        with suppress(BrokenPipeError), open(target, "wb") as stream:  # noqa: PTH123
            stream.write(content)
        return
    real = _real(path)
    if check(path, _through_links(recognise), force=force) is OutputState.UNSEALED:
        with suppress(PermissionError):  # a file that is mounted alone has no folder of the user's
            copy = keep_copy(real.parent, real.name)
            progress.note(f"{_shown(path)} has no checksum to show edits; a copy is {_shown(copy)}")
    _replace(real, content)


def remove_file(path: Path, recognise: Recogniser, *, force: bool) -> None:
    """Before work that writes it anew. A link stays, and so does what is yet to be copied."""
    is_own = check(path, _through_links(recognise), force=force) is OutputState.OWN
    if is_own and not path.is_symlink():
        path.unlink()


def keep_copy(folder: Path, name: str) -> Path:
    """Of a file or link. No earlier copy is replaced."""
    copies = folder / COPIES
    places = (copies / f"{name}.orig{number or ''}" for number in count())
    copy = next(place for place in places if not os.path.lexists(place))
    copy.parent.mkdir(parents=True, exist_ok=True)
    if not os.path.lexists(ignore_file := copies / ".gitignore"):
        ignore_file.write_text("*\n")
    shutil.copy2(folder / name, copy, follow_symlinks=False)
    return copy


def is_stream(path: Path) -> bool:
    is_special = path.is_char_device() or path.is_fifo() or path.is_socket()
    return is_special or _descriptor(path) is not None


def check_apart(paths: Mapping[str, Path | None]) -> None:
    """By option."""
    first_for: dict[Path, str] = {}
    for option, path in paths.items():
        if path is None or is_stream(path):
            continue
        if (first := first_for.setdefault(_real(path), option)) != option:
            raise InputError(f"{first} and {option} are one file", "give each a file of its own")


def check_folder(path: Path, option: str) -> None:
    if path == STDOUT:
        raise InputError(f"{option} cannot be -, as several files are written", "name a folder")
    if not _can_fill(path):
        raise InputError(f"cannot write to {path}", f"give {option} a folder that you may write")


def _replace(path: Path, content: bytes) -> None:
    """By a new file, so that a full disk or a second hard link costs nothing. An empty file is
    filled, as whoever made it may hold it open; so is one that a container has mounted."""
    old = path.stat() if path.exists() else None
    if old is None or old.st_size or old.st_nlink > 1:
        try:
            with atomic.replacing(path) as scratch:
                scratch.write_bytes(content)
                if old:
                    scratch.chmod(stat.S_IMODE(old.st_mode))
            return
        except OSError as error:
            if error.errno not in _NOT_REPLACEABLE or old is None or old.st_nlink > 1:
                raise
    path.write_bytes(content)


def _through_links(recognise: Recogniser) -> Recogniser:
    def at_the_end(path: Path) -> OutputState:
        real = _real(path)
        return found_at(real, never_ours if real.is_symlink() else recognise)

    return at_the_end


def _descriptor(path: Path) -> int | None:
    """The number behind a name such as /dev/stdout or /dev/fd/63."""
    own = _real(Path("/proc/self/fd"))
    for _ in range(_MOST_LINKS):
        if not path.is_symlink():
            break
        if _real(path.parent) == own:
            return int(path.name)
        path = path.parent / path.readlink()
    return None


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if Path.cwd() in path.parents else path


def _real(path: Path) -> Path:
    """Path.resolve raises at a loop of links."""
    return Path(os.path.realpath(path))


def _can_fill(folder: Path) -> bool:
    """Once it has been made, if need be."""
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    return nearest.is_dir() and os.access(nearest, os.W_OK)
