"""The standard streams and the limit on open files, which must never change a verdict."""

import errno
import io
import os
import resource
import select
import sys
from typing import Any, TextIO

_USUAL_LIMIT = 1024  # and the most that `select` can take
_NOBODY_READS = (errno.EPIPE, errno.ECONNRESET, errno.EIO, errno.EBADF)

_users_limits: list[tuple[int, int]] = []


class _TolerantOutput(io.FileIO):
    """Drops what nobody reads. The descriptor stays, so a program that we run still gets its
    SIGPIPE. Results that are lost in another way, as on a full disk, are an error, once."""

    _has_failed = False

    def write(self, data: Any) -> int:
        try:
            while not self._has_failed:
                if (written := super().write(data)) is not None:
                    return written
                select.select([], [self], [])  # another process made the pipe non-blocking
        except OSError as error:
            self._has_failed = True
            if self.fileno() == 1 and error.errno not in _NOBODY_READS:
                raise
        return len(data)


def secure_standard_streams() -> None:
    """A closed one gets /dev/null, or the next file to be opened would take its number."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BufferedReader(io.FileIO(0, closefd=False)))
    if (sys.stdout, sys.stderr) == (sys.__stdout__, sys.__stderr__):  # or a caller redirects them
        sys.stdout, sys.stderr = _writer(1, sys.stdout), _writer(2, sys.stderr)


def _writer(descriptor: int, former: TextIO | None) -> TextIO:
    buffer = io.BufferedWriter(_TolerantOutput(descriptor, "w", closefd=False))
    encoding = former.encoding if former else "utf-8"
    return io.TextIOWrapper(buffer, encoding, "backslashreplace", line_buffering=True)


def raise_limit() -> None:
    soft, hard = limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < (wanted := min(hard, _USUAL_LIMIT)):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        _users_limits.append(limits)


def is_limit_raised() -> bool:
    return bool(_users_limits)


def restore_limit() -> None:
    """In a child, between fork and exec."""
    for limits in _users_limits:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
