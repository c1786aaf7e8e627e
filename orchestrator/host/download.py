"""Files fetched once and kept under their SHA-256."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from orchestrator.host import cache
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress, Step

_ATTEMPTS = 3
_TIMEOUT_SECONDS = 120
_CHUNK = 1 << 20


class _UnavailableError(Exception):
    def __init__(self, reason: str, *, passing: bool = False) -> None:
        super().__init__(reason)
        self.passing = passing


def store() -> Path:
    """Laid out as Conan's download cache, so that recipes find their sources in it."""
    return cache.folder("downloads")


def stored(sha256: str) -> Path:
    return store() / "s" / sha256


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
                    _download_with_retries(address, sha256, path, step)
                except _UnavailableError as error:
                    failures.append(f"\n  {_without_secrets(address)}: {error}")
                else:
                    return path
            raise WorkError(f"cannot download {name}{''.join(failures)}", hint)


def _download_with_retries(address: str, sha256: str, path: Path, step: Step) -> None:
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            return _download(address, sha256, path, step)
        except _UnavailableError as error:
            if not error.passing or attempt == _ATTEMPTS:
                raise
            time.sleep(attempt / 2)
    return None


def _download(address: str, sha256: str, path: Path, step: Step) -> None:
    partial = path.with_suffix(".part")
    checksum = hashlib.sha256()
    try:
        with partial.open("wb") as file:
            for chunk, total in _chunks(address):
                file.write(chunk)
                checksum.update(chunk)
                step.advance(file.tell(), total)
        if checksum.hexdigest() != sha256:
            raise _UnavailableError(
                f"wrong checksum: its SHA-256 is {checksum.hexdigest()}, not {sha256}"
            )
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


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
        raise _UnavailableError(str(error.strerror)) from error


def _http_chunks(address: str) -> Iterator[tuple[bytes, int | None]]:
    import requests

    headers = {"Accept-Encoding": "identity"}
    try:
        with requests.get(address, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as reply:
            if not reply.ok:
                raise _UnavailableError(
                    f"HTTP {reply.status_code} {reply.reason}", passing=reply.status_code >= 500
                )
            length = reply.headers.get("Content-Length", "")
            for chunk in reply.iter_content(_CHUNK):
                yield chunk, int(length) if length.isdecimal() else None
    except requests.exceptions.SSLError as error:
        raise _UnavailableError("untrusted certificate (see REQUESTS_CA_BUNDLE)") from error
    except (requests.Timeout, requests.exceptions.ChunkedEncodingError) as error:
        raise _UnavailableError("the transfer stalled or broke off", passing=True) from error
    except requests.ConnectionError as error:
        raise _UnavailableError("no connection", passing=True) from error
    except requests.RequestException as error:
        raise _UnavailableError("not a usable http, https or file address") from error


def _without_secrets(address: str) -> str:
    scheme, separator, rest = address.partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    return scheme + separator + host.rpartition("@")[2] + slash + path
