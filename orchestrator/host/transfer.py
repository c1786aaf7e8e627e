"""The bytes at an http, https or file address, from any offset that the server will give."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from orchestrator.host import interruption

if TYPE_CHECKING:
    import requests

_TIMEOUT_SECONDS = (20, 60)
"""To connect, and between bytes."""
_CHUNK = 1 << 16
_BUSY = (408, 429)
_PARTIAL, _NO_SUCH_RANGE = 206, 416
_RANGE = re.compile(r"bytes (\d{1,18})-\d+/(?:(\d{1,18})|\*)")


class UnavailableError(Exception):
    def __init__(self, reason: str, *, passing: bool = False, wait: float = 0) -> None:
        super().__init__(reason)
        self.passing = passing
        self.wait = wait
        """The seconds that the server asks for before the next try."""


@dataclass(frozen=True)
class Chunk:
    offset: int
    data: bytes
    total: int | None


def is_local(address: str) -> bool:
    return address.startswith("file:")


def chunks(address: str, start: int = 0) -> Iterator[Chunk]:
    """In order. The first begins at or before `start`."""
    if is_local(address):
        return _file_chunks(Path(unquote(urlsplit(address).path)))
    return _http_chunks(address, start)


def _file_chunks(path: Path) -> Iterator[Chunk]:
    try:
        with path.open("rb") as file:
            while data := file.read(_CHUNK):
                yield Chunk(file.tell() - len(data), data, None)
    except OSError as error:
        raise UnavailableError(str(error.strerror)) from error


def _http_chunks(address: str, start: int) -> Iterator[Chunk]:
    import requests  # noqa: PLC0415

    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    try:
        with requests.get(address, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as reply:
            if span := _span(reply, start):
                offset, total = span
                for data in reply.iter_content(_CHUNK):
                    interruption.check()
                    yield Chunk(offset, data, total)
                    offset += len(data)
                if total and offset < total:
                    raise UnavailableError("the transfer broke off", passing=True)
                return
    except requests.exceptions.SSLError as error:
        if "CERTIFICATE" not in str(error).upper():
            raise UnavailableError("the secure connection failed", passing=True) from error
        raise UnavailableError("untrusted certificate (see REQUESTS_CA_BUNDLE)") from error
    except (requests.Timeout, requests.exceptions.ChunkedEncodingError) as error:
        raise UnavailableError("the transfer stalled or broke off", passing=True) from error
    except requests.ConnectionError as error:
        raise UnavailableError("no connection", passing=True) from error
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
            passing=status >= 500 or status in _BUSY,
            wait=_number(reply.headers.get("Retry-After", "")) or 0,
        )
    return 0, None if is_encoded else _number(reply.headers.get("Content-Length", ""))


def _number(header: str) -> int | None:
    return int(header) if re.fullmatch("[0-9]{1,18}", header) else None
