"""A file's bytes, without reading more of a large one than is looked at."""

import ctypes
import mmap
import os
import stat
import weakref
from pathlib import Path

from orchestrator.host.errors import InputError

HEAD = 4096
"""How much of a file's start is read to tell what it is."""

# A process has only some 65,000 mappings, so the many small files of a folder are read instead.
_MAP_FROM_BYTES = 1 << 18
_MAP_FAILED = ctypes.c_void_p(-1).value

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long)
_libc.mmap.restype = ctypes.c_void_p
_libc.munmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t)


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
            if (size := os.fstat(file.fileno()).st_size) < _MAP_FROM_BYTES:
                return memoryview(file.read())
            return _mapped(file.fileno(), size)
    except OSError as error:
        raise InputError(
            f"cannot read {path}: {error.strerror}", "check the path and its permissions"
        ) from error


def _mapped(descriptor: int, size: int) -> memoryview:
    """Before Python 3.13, each `mmap.mmap` keeps a descriptor open, and a folder has too many."""
    address = _libc.mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, descriptor, 0)
    if address == _MAP_FAILED:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    pages = (ctypes.c_ubyte * size).from_address(address)
    weakref.finalize(pages, _libc.munmap, address, size).atexit = False
    return memoryview(pages).cast("B").toreadonly()
