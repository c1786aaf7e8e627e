"""The settings by which a team shares packages, objects and compiles. Offline, there are none."""

import re
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import unquote

from orchestrator.host.errors import InputError
from orchestrator.host.settings import Settings

WORKER_PORT = 3632
MOST_SLOTS = 128

_DEFAULT_SLOTS = 4
_HOST = r"(?P<host>\w[\w.-]*|\[[0-9A-Fa-f:]+\])"
_PORT = r"(?::(?P<port>[0-9]{1,5}))?"
_WORKER = re.compile(rf"{_HOST}{_PORT}(?:/(?P<slots>[0-9]{{1,4}}))?", re.ASCII)
_CONAN_REMOTE = re.compile(
    rf"(?P<scheme>https?://)(?:(?P<user>[^\s/:]*):(?P<password>[^\s/]*)@)?"
    rf"(?P<place>{_HOST}{_PORT}(?:/[^\s?#@]*)?)",
    re.ASCII,
)
# Narrower than ccache's own grammar: what ccache cannot read fails every compile.
_WORD = r"(?:[\w.~!&'+,;=-]|%[0-9A-Fa-f]{2})"
_ATTRIBUTES = (
    r"(?:\|(?:read-only(?:=true|=false)?|(?:connect|operation)-timeout=[1-9][0-9]{0,4}"
    rf"|layout=(?:flat|subdirs|bazel)|bearer-token=(?:{_WORD}|/)+))*"
)
_CCACHE_REMOTES = (
    rf"redis://(?:(?:{_WORD}*:)?{_WORD}+@)?{_HOST}{_PORT}(?:/[0-9]{{0,4}})?",
    rf"http://(?:{_WORD}+:{_WORD}+@)?{_HOST}{_PORT}(?:/{_WORD}*)*",
    rf"(?:file|redis\+unix):(?://)?(?:/{_WORD}+)+/?",
)
_ESCAPING = "write special characters in a password as %40, %2F and so on"


@dataclass(frozen=True)
class ConanRemote:
    url: str
    """Without credentials."""
    takes_uploads: bool
    timeout: int
    login: dict[str, str] = field(repr=False)
    """Conan's own variables for it."""


@dataclass(frozen=True)
class Worker:
    address: str
    """HOST:PORT"""
    slots: int


def check(settings: Settings) -> None:
    """Refuse a bad setting before any work. No error repeats an address: it may hold a password."""
    conan_remote(settings), ccache_remote(settings), workers(settings), worker_timeout(settings)


def conan_remote(settings: Settings) -> ConanRemote | None:
    if not (text := _setting(settings, "CROSSARM_CONAN_REMOTE")):
        return None
    if not (match := _matched(_CONAN_REMOTE, text)):
        raise InputError(
            "CROSSARM_CONAN_REMOTE is not the address of a Conan remote",
            f"set it to https://[USER:PASSWORD@]HOST[:PORT][/PATH]; {_ESCAPING}",
        )
    names = ("CONAN_LOGIN_USERNAME", "CONAN_PASSWORD")
    login = {name: settings.variables[name] for name in names if name in settings.variables}
    if match["password"] is not None:
        login = dict(zip(names, map(_decoded, match.group("user", "password")), strict=True))
    url = match["scheme"] + match["place"].rstrip("/")
    return ConanRemote(
        url, _uploads(settings), _seconds(settings, "CROSSARM_CONAN_TIMEOUT", 30), login
    )


def ccache_remote(settings: Settings) -> str | None:
    """With its credentials. What the user has set for ccache itself is ccache's to judge."""
    if not (text := _setting(settings, "CROSSARM_CCACHE_REMOTE")):
        return " ".join(_setting(settings, "CCACHE_REMOTE_STORAGE").split()) or None
    if not any(
        _matched(re.compile(each + _ATTRIBUTES, re.ASCII), text) for each in _CCACHE_REMOTES
    ):
        raise InputError(
            "CROSSARM_CCACHE_REMOTE is not an address of remote storage for ccache",
            "set it to redis://[[USER:]PASSWORD@]HOST[:PORT][/DB], http://[USER:PASSWORD@]HOST/PATH"
            f" or file:/FOLDER, with |read-only after it if you wish; {_ESCAPING}",
        )
    return text


def workers(settings: Settings) -> tuple[Worker, ...]:
    found = {}
    for number, word in enumerate(
        _setting(settings, "CROSSARM_WORKERS").replace(",", " ").split(), 1
    ):
        match = _matched(_WORKER, word)
        if not match or not 1 <= (slots := int(match["slots"] or _DEFAULT_SLOTS)) <= MOST_SLOTS:
            raise InputError(
                f"entry {number} of CROSSARM_WORKERS is not a worker",
                f"write each as HOST[:PORT][/SLOTS], with 1 to {MOST_SLOTS} slots, "
                "as `crossarm worker` prints it",
            )
        address = f"{match['host']}:{int(match['port'] or WORKER_PORT)}"
        found[address] = Worker(address, slots)
    return tuple(found.values())


def worker_timeout(settings: Settings) -> int:
    """A worker is silent while it compiles, so this must outlast the slowest file."""
    return _seconds(settings, "CROSSARM_WORKER_TIMEOUT", 300)


def _setting(settings: Settings, name: str) -> str:
    return "" if settings.is_offline else settings.text(name)


def _matched(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    if not (match := pattern.fullmatch(text)):
        return None
    host, port = match.groupdict().get("host", ""), match.groupdict().get("port")
    if re.fullmatch(r"\[.*|[0-9.]+", host):
        try:
            ip_address(host.strip("[]"))
        except ValueError:
            return None
    return match if 0 < int(port or 1) < 1 << 16 else None


def _decoded(text: str) -> str:
    return unquote(text).replace("\0", "")  # which no environment can hold


def _uploads(settings: Settings) -> bool:
    text = _setting(settings, "CROSSARM_CONAN_UPLOAD").lower()
    if text not in ("", "0", "false", "no", "1", "true", "yes"):
        raise InputError("CROSSARM_CONAN_UPLOAD is neither 1 nor 0", "set it to one of them")
    return text in ("1", "true", "yes")


def _seconds(settings: Settings, name: str, default: int) -> int:
    text = _setting(settings, name) or str(default)
    if not re.fullmatch("[1-9][0-9]{0,3}", text):
        raise InputError(f"{name} is not a number of seconds", "set it to 1 to 9999")
    return int(text)
