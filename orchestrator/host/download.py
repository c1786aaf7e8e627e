"""Files fetched once and kept under their SHA-256. A download goes on from where it ended."""

import errno
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from orchestrator.host import interruption, logged, transfer
from orchestrator.host.cache import Cache, file_sha256, note_use
from orchestrator.host.credentials import without_secrets
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress, Step
from orchestrator.host.settings import Settings
from orchestrator.host.transfer import UnavailableError as UnavailableError

PARTIAL_SUFFIX = ".part"
_PAUSES_SECONDS = (0.5, 1, 2)
_LONGEST_PAUSE_SECONDS = 30
_Result = TypeVar("_Result")


def store(cache: Cache) -> Path:
    """Laid out as Conan's download cache, so that recipes find their sources in it."""
    return cache.folder("downloads")


def files_by_hash(cache: Cache) -> Path:
    return store(cache) / "s"


def stored(cache: Cache, sha256: str) -> Path:
    return files_by_hash(cache) / sha256


def has(cache: Cache, sha256: str) -> bool:
    """Whether the file is stored, and still has these very bytes."""
    with suppress(OSError):
        if file_sha256(stored(cache, sha256)) == sha256:
            note_use(stored(cache, sha256))
            return True
    return False


def fetch(
    cache: Cache,
    name: str,
    sha256: str,
    addresses: Callable[[], Iterable[str]],
    progress: Progress,
    hint: str,
) -> Path:
    """The file from the cache, else from the first address that has these very bytes."""
    path = stored(cache, sha256)
    if has(cache, sha256):
        return path
    with cache.locked(path, name, progress):
        if has(cache, sha256):
            return path
        if path.exists():
            progress.warning(f"the cache's copy of {name} is damaged, so it is fetched again")
            path.unlink()
        failures, usable = [], _usable(cache.settings, addresses(), name)
        with progress.step(f"Downloading {name}", "bytes") as step:
            for address in usable:
                try:
                    _download(address, sha256, path, step)
                except UnavailableError as error:
                    failures.append(f"\n  {without_secrets(address)}: {error}")
                except OSError as error:
                    if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                        raise
                    message = f"cannot store {name} in {path.parent}: {error.strerror}"
                    raise WorkError(message, logged.MAKE_ROOM) from error
                else:
                    return path
            raise WorkError(f"cannot download {name}{''.join(failures)}", hint)


def read(settings: Settings, address: str, limit: int) -> bytes:
    """A small file that changes, so that the caller must check it. Raises UnavailableError."""
    _usable(settings, [address], without_secrets(address))

    def whole() -> bytes:
        content = bytearray()
        for chunk in transfer.chunks(address):
            content += chunk.data
            if len(content) > limit:
                raise UnavailableError(f"larger than {limit >> 20} MiB")
        return bytes(content)

    return _retried(whole)


def _usable(settings: Settings, addresses: Iterable[str], name: str) -> Iterable[str]:
    """Offline, only files. Addresses that have yet to be looked up count as remote."""
    if not settings.is_offline:
        return addresses
    local = list(filter(transfer.is_local, addresses)) if isinstance(addresses, Sequence) else []
    if not local:
        settings.require_network(name)
    return local


def _retried(attempt: Callable[[], _Result], reached: Callable[[], int] = lambda: 0) -> _Result:
    """A try that gets further than any before it is not counted."""
    pauses, furthest = list(_PAUSES_SECONDS), reached()
    while True:
        try:
            return attempt()
        except UnavailableError as error:
            if reached() > furthest:
                pauses, furthest = [0, *_PAUSES_SECONDS], reached()
            if not error.passing or not pauses:
                raise
            time.sleep(min(max(pauses.pop(0), error.wait), _LONGEST_PAUSE_SECONDS))
            interruption.check()


def _download(address: str, sha256: str, path: Path, step: Step) -> None:
    part = path.with_suffix(PARTIAL_SUFFIX)

    def size() -> int:
        return part.stat().st_size if part.exists() else 0

    def is_whole() -> bool:
        return part.exists() and file_sha256(part) == sha256

    go_on = partial(_retried, partial(_continue, address, part, step), size)
    try:
        if size() and not is_whole():
            go_on()
        if not is_whole():  # nothing was kept from earlier, or it was wrong
            part.unlink(missing_ok=True)
            go_on()
            if (actual := file_sha256(part)) != sha256:
                part.unlink()
                raise UnavailableError(f"wrong checksum: its SHA-256 is {actual}, not {sha256}")
    except UnavailableError:
        if not size():
            part.unlink(missing_ok=True)
        raise
    part.replace(path)


def _continue(address: str, part: Path, step: Step) -> None:
    with part.open("ab") as file:
        size = file.tell()
        for chunk in transfer.chunks(address, size):
            if chunk.offset != size:  # the server starts over
                file.truncate(chunk.offset)
            file.write(chunk.data)
            file.flush()
            size = chunk.offset + len(chunk.data)
            step.advance(size, chunk.total)
