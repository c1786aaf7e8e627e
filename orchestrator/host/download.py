"""Files fetched once and kept under their SHA-256. A download goes on from where it ended."""

import errno
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import unquote, urlsplit

from orchestrator.host import interruption, logged
from orchestrator.host.cache import Cache, note_use
from orchestrator.host.credentials import without_secrets
from orchestrator.host.digest import file_sha256
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress, Step
from orchestrator.host.settings import Settings

if TYPE_CHECKING:
    import requests

PARTIAL_SUFFIX = ".part"
_PAUSES_SECONDS = (0.5, 1, 2)
_LONGEST_PAUSE_SECONDS = 30
_Result = TypeVar("_Result")

_TIMEOUT_SECONDS = (20, 60)
"""To connect, and between bytes."""
_CHUNK_BYTES = 1 << 16
_BUSY = (408, 429)
_PARTIAL, _NO_SUCH_RANGE = 206, 416
_RANGE = re.compile(r"bytes (\d{1,18})-\d+/(?:(\d{1,18})|\*)")


class UnavailableError(Exception):
    def __init__(self, reason: str, *, is_transient: bool = False, wait: float = 0) -> None:
        super().__init__(reason)
        self.is_transient = is_transient
        self.wait = wait
        """The seconds that the server asks for before the next try."""


@dataclass(frozen=True)
class _Chunk:
    offset: int
    data: bytes
    total: int | None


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
        for chunk in _chunks(address):
            content += chunk.data
            if len(content) > limit:
                raise UnavailableError(f"larger than {limit >> 20} MiB")
        return bytes(content)

    return _retried(whole)


def _usable(settings: Settings, addresses: Iterable[str], name: str) -> Iterable[str]:
    """Offline, only files. Addresses that have yet to be looked up count as remote."""
    if not settings.is_offline:
        return addresses
    local = list(filter(_is_local, addresses)) if isinstance(addresses, Sequence) else []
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
            if not error.is_transient or not pauses:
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
        for chunk in _chunks(address, size):
            if chunk.offset != size:  # the server starts over
                file.truncate(chunk.offset)
            file.write(chunk.data)
            file.flush()
            size = chunk.offset + len(chunk.data)
            step.advance(size, chunk.total)


def _is_local(address: str) -> bool:
    return address.startswith("file:")


def _chunks(address: str, start: int = 0) -> Iterator[_Chunk]:
    """From an http, https or file address, in order. The first begins at or before `start`."""
    if _is_local(address):
        return _file_chunks(Path(unquote(urlsplit(address).path)))
    return _http_chunks(address, start)


def _file_chunks(path: Path) -> Iterator[_Chunk]:
    try:
        with path.open("rb") as file:
            while data := file.read(_CHUNK_BYTES):
                yield _Chunk(file.tell() - len(data), data, None)
    except OSError as error:
        raise UnavailableError(str(error.strerror)) from error


def _http_chunks(address: str, start: int) -> Iterator[_Chunk]:
    import requests  # noqa: PLC0415 - slow, and most builds download nothing

    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    try:
        with requests.get(address, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as reply:
            if span := _span(reply, start):
                offset, total = span
                for data in reply.iter_content(_CHUNK_BYTES):
                    interruption.check()
                    yield _Chunk(offset, data, total)
                    offset += len(data)
                if total and offset < total:
                    raise UnavailableError("the transfer broke off", is_transient=True)
                return
    except requests.exceptions.SSLError as error:
        if "CERTIFICATE" not in str(error).upper():
            raise UnavailableError("the secure connection failed", is_transient=True) from error
        raise UnavailableError("untrusted certificate (see REQUESTS_CA_BUNDLE)") from error
    except (requests.Timeout, requests.exceptions.ChunkedEncodingError) as error:
        raise UnavailableError("the transfer stalled or broke off", is_transient=True) from error
    except requests.ConnectionError as error:
        raise UnavailableError("no connection", is_transient=True) from error
    except requests.RequestException as error:
        raise UnavailableError("not a usable http, https or file address") from error
    yield from _http_chunks(address, 0)


def _span(reply: "requests.Response", start: int) -> tuple[int, int | None] | None:
    """Where the reply begins, and the whole file's size. None if it cannot continue the file."""
    status, is_encoded = reply.status_code, "Content-Encoding" in reply.headers
    if start and status in (_PARTIAL, _NO_SUCH_RANGE):
        given = _RANGE.fullmatch(reply.headers.get("Content-Range", ""))
        if status == _NO_SUCH_RANGE or is_encoded or not given or int(given[1]) > start:
            return None
        return int(given[1]), int(given[2]) if given[2] else None
    if not reply.ok:
        raise UnavailableError(
            f"HTTP {status} {reply.reason}",
            is_transient=status >= 500 or status in _BUSY,
            wait=_number(reply.headers.get("Retry-After", "")) or 0,
        )
    return 0, None if is_encoded else _number(reply.headers.get("Content-Length", ""))


def _number(header: str) -> int | None:
    return int(header) if re.fullmatch("[0-9]{1,18}", header) else None
