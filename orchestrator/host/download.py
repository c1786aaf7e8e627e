"""Files fetched once and kept under their SHA-256."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote, urlsplit

from orchestrator.host import cache
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress, Step

_ATTEMPTS = 3
_TIMEOUT_SECONDS = 120
_CHUNK = 1 << 20
_Result = TypeVar("_Result")


class UnavailableError(Exception):
    def __init__(self, reason: str, *, passing: bool = False) -> None:
        super().__init__(reason)
        self.passing = passing


def store() -> Path:
    """Laid out as Conan's download cache, so that recipes find their sources in it."""
    return cache.folder("downloads")


def files_by_hash() -> Path:
    return store() / "s"


def stored(sha256: str) -> Path:
    return files_by_hash() / sha256


def fetch(
    name: str, sha256: str, addresses: Callable[[], Iterable[str]], progress: Progress, hint: str
) -> Path:
    """The file from the cache, else from the first address that has these very bytes."""
    path = stored(sha256)
    if path.exists():
        return path
    with cache.locked(path, name, progress):
        if path.exists():
            return path
        failures = []
        with progress.step(f"Downloading {name}", "bytes") as step:
            for address in addresses():
                try:
                    _retried(partial(_download, address, sha256, path, step))
                except UnavailableError as error:
                    failures.append(f"\n  {without_secrets(address)}: {error}")
                else:
                    return path
            raise WorkError(f"cannot download {name}{''.join(failures)}", hint)


def read(address: str, limit: int) -> bytes:
    """A small file that changes, so that the caller must check it. Raises UnavailableError."""

    def whole() -> bytes:
        content = bytearray()
        for chunk, _ in _chunks(address):
            content += chunk
            if len(content) > limit:
                raise UnavailableError(f"larger than {limit >> 20} MiB")
        return bytes(content)

    return _retried(whole)


def _retried(transfer: Callable[[], _Result]) -> _Result:
    for attempt in range(1, _ATTEMPTS):
        try:
            return transfer()
        except UnavailableError as error:
            if not error.passing:
                raise
            time.sleep(attempt / 2)
    return transfer()


def _download(address: str, sha256: str, path: Path, step: Step) -> None:
    unfinished = path.with_suffix(".part")
    checksum = hashlib.sha256()
    try:
        with unfinished.open("wb") as file:
            for chunk, total in _chunks(address):
                file.write(chunk)
                checksum.update(chunk)
                step.advance(file.tell(), total)
        if checksum.hexdigest() != sha256:
            raise UnavailableError(
                f"wrong checksum: its SHA-256 is {checksum.hexdigest()}, not {sha256}"
            )
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _chunks(address: str) -> Iterator[tuple[bytes, int | None]]:
    if address.startswith("file:"):
        return _file_chunks(Path(unquote(urlsplit(address).path)))
    return _http_chunks(address)


def _file_chunks(path: Path) -> Iterator[tuple[bytes, int | None]]:
    try:
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                yield chunk, None
    except OSError as error:
        raise UnavailableError(str(error.strerror)) from error


def _http_chunks(address: str) -> Iterator[tuple[bytes, int | None]]:
    import requests

    headers = {"Accept-Encoding": "identity"}
    try:
        with requests.get(address, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as reply:
            if not reply.ok:
                raise UnavailableError(
                    f"HTTP {reply.status_code} {reply.reason}", passing=reply.status_code >= 500
                )
            length = reply.headers.get("Content-Length", "")
            for chunk in reply.iter_content(_CHUNK):
                yield chunk, int(length) if length.isdecimal() else None
    except requests.exceptions.SSLError as error:
        raise UnavailableError("untrusted certificate (see REQUESTS_CA_BUNDLE)") from error
    except (requests.Timeout, requests.exceptions.ChunkedEncodingError) as error:
        raise UnavailableError("the transfer stalled or broke off", passing=True) from error
    except requests.ConnectionError as error:
        raise UnavailableError("no connection", passing=True) from error
    except requests.RequestException as error:
        raise UnavailableError("not a usable http, https or file address") from error


def without_secrets(address: str) -> str:
    if "://" not in address:
        return address
    scheme, separator, rest = address.partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    return scheme + separator + host.rpartition("@")[2] + slash + path
