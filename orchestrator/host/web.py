"""HTTP on a company's network: certificates, proxies and logins, and what a failure means.

It imports requests, which is slow, so import it only to download.
"""

import netrc
import re
import ssl
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.auth import HTTPBasicAuth

from orchestrator.host import trust
from orchestrator.host.credentials import without_secrets
from orchestrator.host.errors import UnavailableError
from orchestrator.host.settings import Settings

TIMEOUT_SECONDS = (20, 60)
"""To connect, and between bytes."""

_UNAUTHORIZED, _PROXY_LOGIN, _TIMED_OUT, _TOO_MANY = 401, 407, 408, 429
_USUAL_RATE_LIMIT_SECONDS = 5
_PROXY_ADVICE = "put the user and password in the proxy's address"
_ANY_HOST = "default"


class _Adapter(HTTPAdapter):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        # As curl checks. Python 3.13's stricter default refuses many companies' own authorities.
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN

    def build_connection_pool_key_attributes(self, *arguments: Any, **keywords: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*arguments, **keywords)
        return host, pool if pool["cert_reqs"] == "CERT_NONE" else {
            **pool,
            "ssl_context": self._context,
        }

    def send(self, request: requests.PreparedRequest, *arguments: Any, **keywords: Any) -> Any:
        keywords["verify"] = str(trust.bundle(self._settings))
        if is_trusted(request.url or "", self._settings):
            warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)
            keywords["verify"] = False
        return super().send(request, *arguments, **keywords)


class _Session(requests.Session):
    """Left alone, requests puts .netrc before an address's own login, sends its default entry to
    every server, and forgets no_proxy at a redirect."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._logins = _netrc(settings)[0]
        self._proxies = dict.fromkeys(("http", "https") if settings.proxy else (), settings.proxy)
        self.cert = settings.client_certificate or None
        self.mount("https://", _Adapter(settings))

    def get(self, url: Any, **keywords: Any) -> requests.Response:
        parts, keywords["proxies"] = urlsplit(url), dict(self._proxies)
        login = self._logins.get(parts.hostname or "")
        if parts.username is not None:
            login = HTTPBasicAuth(*map(unquote_to_bytes, (parts.username, parts.password or "")))
        reply = super().get(url, auth=login or (lambda request: request), **keywords)
        is_asked = reply.status_code == _UNAUTHORIZED and not reply.history
        if is_asked and not login and _ANY_HOST in self._logins:
            reply.close()
            return super().get(url, auth=self._logins[_ANY_HOST], **keywords)
        return reply

    def rebuild_auth(self, request: requests.PreparedRequest, reply: requests.Response) -> None:
        if self.should_strip_auth(reply.request.url, request.url):  # type: ignore[no-untyped-call]
            request.headers.pop("Authorization", None)
            old, new = urlsplit(reply.request.url or ""), urlsplit(request.url or "")
            login = self._logins.get(new.hostname or "")
            if login and (old.scheme, new.scheme) != ("https", "http"):
                login(request)

    def rebuild_proxies(self, request: requests.PreparedRequest, _: Any) -> Any:
        return super().rebuild_proxies(request, self._proxies)  # type: ignore[no-untyped-call]


@contextmanager
def session(settings: Settings) -> Iterator[requests.Session]:
    """Whatever goes wrong in it is raised as an UnavailableError that holds no password."""
    try:
        with _Session(settings) as opened:
            yield opened
    except requests.HTTPError as error:
        raise _refusal(error.response, settings) from error
    except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
        raise _failure(error, settings) from error


def is_trusted(address: str, settings: Settings) -> bool:
    parts = urlsplit(address)
    return not {parts.hostname, parts.netloc.rpartition("@")[2]}.isdisjoint(settings.trusted_hosts)


def _netrc(settings: Settings) -> tuple[dict[str, HTTPBasicAuth], str]:
    """The logins by host, and what to do for a server that lacks one."""
    name = settings.text("NETRC") or "~/.netrc"
    entries, advice = {}, f"put a login for it in {name}"
    try:
        entries = netrc.netrc(str(Path(name).expanduser())).hosts
    except FileNotFoundError:
        pass
    except OSError as error:
        advice = f"cannot read {name}: {error.strerror}"
    except (netrc.NetrcParseError, UnicodeError):  # its message may quote a password
        advice = f"{name} is not in the form `machine HOST login USER password SECRET`, in UTF-8"
    return {
        host.lower(): HTTPBasicAuth((user or account or "").encode(), (password or "").encode())
        for host, (user, account, password) in entries.items()
    }, advice


def _refusal(reply: requests.Response, settings: Settings) -> UnavailableError:
    status, wait = reply.status_code, _retry_after(reply)
    reason = f"HTTP {status} {reply.reason}"
    if reply.history:
        reason += f", after a redirect to {urlsplit(reply.url).hostname}"
    if status == _UNAUTHORIZED:
        is_sent = "Authorization" in reply.request.headers
        reason += f" ({'it refused the login' if is_sent else _netrc(settings)[1]})"
    elif status == _PROXY_LOGIN:
        reason += f" ({_PROXY_ADVICE})"
    elif wait:
        reason += f" (it asks to wait {wait} s)"
    return UnavailableError(
        reason,
        is_transient=status >= 500 or status in (_TIMED_OUT, _TOO_MANY),
        wait=_USUAL_RATE_LIMIT_SECONDS if wait is None and status == _TOO_MANY else wait or 0,
    )


def _retry_after(reply: requests.Response) -> int | None:
    """Seconds or a date, which goes by the server's own clock."""
    given = reply.headers.get("Retry-After", "").strip()
    if re.fullmatch("[0-9]{1,18}", given):
        return int(given)
    now = _date(reply.headers.get("Date", "")) or datetime.now(UTC)
    return max(0, round((until - now).total_seconds())) if (until := _date(given)) else None


def _date(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(text)
        return date.replace(tzinfo=date.tzinfo or UTC)
    return None


def _failure(error: Exception, settings: Settings) -> UnavailableError:
    causes = list(_causes(error))
    if untrusted := next((e for e in causes if isinstance(e, ssl.SSLCertVerificationError)), None):
        said = untrusted.verify_message.rstrip(".")
        is_unknown = re.search("self.signed|issuer|first certificate", said)
        advice = f" ({trust.advice(settings)})" if is_unknown else ""
        return UnavailableError(f"untrusted certificate: {said}{advice}")
    if isinstance(error, requests.exceptions.ProxyError):
        return _proxy_failure(error, causes[-1])
    if isinstance(error, requests.exceptions.SSLError):
        return UnavailableError("the secure connection failed", is_transient=True)
    if isinstance(error, requests.ConnectTimeout) or any(
        isinstance(each, urllib3.exceptions.NewConnectionError) for each in causes
    ):
        reason = f"no connection ({_said(causes[-1])})"
        return UnavailableError(reason, is_transient=True, is_reached=False)
    if isinstance(error, requests.TooManyRedirects):
        return UnavailableError("it redirects without end")
    if any(isinstance(each, urllib3.exceptions.DecodeError) for each in causes):
        return UnavailableError("it is not compressed as its Content-Encoding says")
    if isinstance(error, ValueError):
        is_proxy = re.search("(?i)socks|proxy", type(error).__name__ + str(error))
        kind = "http or https address for the proxy" if is_proxy else "http, https or file address"
        return UnavailableError(f"not a usable {kind}")
    return UnavailableError("the transfer stalled or broke off", is_transient=True)


def _proxy_failure(error: requests.RequestException, cause: BaseException) -> UnavailableError:
    url = str(error.request and error.request.url)
    proxy = requests.utils.select_proxy(url, requests.utils.get_environ_proxies(url)) or ""
    name = f"the proxy {without_secrets(proxy if '://' in proxy else f'http://{proxy}')}"
    if answer := re.search(r"Tunnel connection failed: ((\d+).*)", str(cause)):
        advice = f" ({_PROXY_ADVICE})" if int(answer[2]) == _PROXY_LOGIN else ""
        return UnavailableError(f"{name} answered HTTP {answer[1]}{advice}")
    reason = f"no connection to {name} ({_said(cause)})"
    return UnavailableError(reason, is_transient=True, is_reached=False)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        wrapped = (each for each in error.args if isinstance(each, BaseException))
        error = error.__cause__ or next(wrapped, None)


def _said(cause: BaseException) -> str:
    if isinstance(cause, TimeoutError):
        return "timed out"
    return getattr(cause, "strerror", None) or type(cause).__name__
