"""A file's bytes, without reading more of a large one than is looked at."""

import mmap
import os
import stat
from pathlib import Path

from orchestrator.host.errors import InputError

# A mapping holds a file descriptor open, so the many small files of a folder are read instead.
_MAP_FROM_BYTES = 1 << 18


def first_bytes(path: Path, count: int) -> bytes:
    """Nothing for what is not a readable regular file: opening a pipe could wait for ever."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(count)
    except OSError:
        return b""


def file_contents(path: Path) -> memoryview:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError(f"{path} is not a regular file", "name a program or a library")
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size < _MAP_FROM_BYTES:
                return memoryview(file.read())
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except OSError as error:
        raise InputError(
            f"cannot read {path}: {error.strerror}", "check the path and its permissions"
        ) from error
