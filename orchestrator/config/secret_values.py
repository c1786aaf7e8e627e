"""Which values of `${NAME}` are secrets: by their names, place in an address and form."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from orchestrator.host.credentials import ISSUED_TOKEN, Secret

_SECRET_WORD = re.compile(
    r"\w*(token|secret|password|passwd|passphrase|apikey|credential)|secrets|credentials|creds?"
    r"|key|\w*(?<!by)(?<!com)(?<!low)(?<!high)(?<!band)(?<!multi)pass|pwd?|pat|pin|psk|auth|authorization|bearer|jwt|cookie|sig|signature|dsn|licen[cs]e"
)
_INPUT_WORD = re.compile(
    r"version|ver|release|rev|revision|commit|sha\d*|hash|checksum|digest|tag|branch|ref|date|time"
    r"|targets?|board|arch|cpu|path|dir|folder|root|prefix|home|file|model|name|type|mode|variant"
    r"|flavou?r|backend|\w*flags|count|size|length|number|threads|jobs|host|port|build|job|run"
)
_PURPOSE = re.compile(r"release|rev|target|board|root|home|model|backend|host|build|job|run")
"""Input words that, after a secret's, say only what it is for: TOKEN_FOR_BUILD."""
_OPTION_BEFORE = re.compile(r"""(?:(?<![\w-])-[\w-]+\s+|[\w-]+[=:]\s*|Bearer\s+|Basic\s+)["']?$""")
_ADDRESS = re.compile(
    r"""://(?:(?P<user>[^\s/:@]*)(?::(?![0-9]+/)(?P<password>\S*))?@)?[^\s/?#@]*"""
    r"""(?P<path>[^\s?#"']*)(?P<query>[?#][^\s"']*)?"""
)
_SWITCH = re.compile(r"(?i)true|false|yes|no|on|off|none|auto")
_VERSION = re.compile(r"v?\d+([._-]\d+)*|v?\d+(\.\d+)+[\w.+~-]{0,24}")
_HEXADECIMAL = re.compile(r"(?i)[0-9a-f-]{20,}")
_ARCHIVE_OF_A_COMMIT = re.compile(r"([\w.-]+-)?[0-9a-f]{40}\.(tar\.\w+|tgz|zip)")
_PLAIN = re.compile(
    r".{0,7}|[a-z0-9._+-]{0,11}|[A-Za-z]{0,15}([,;] ?[A-Za-z][A-Za-z0-9]{0,31})*|--?[A-Za-z].*"
    r"|[\w./+-]+\.[a-z][a-z0-9]{0,10}|[\w.-]*(/[a-z0-9._-]+)+/?|(aarch64|arm|x86)[a-z0-9._+-]*"
    r"|(?!.{19})[a-z]+[0-9]{0,3}([_-](?=\w)[a-z]*[0-9]{0,3}){1,2}"
)


@dataclass(frozen=True)
class Use:
    """One `${NAME}` in a document."""

    name: str
    text: str
    """The whole value of the key, expanded."""
    start: int
    end: int
    key: str
    is_passed_on: bool
    """Whether crossarm only hands it to the build or a test, so that it may mean anything."""
    folder: Path
    listed_after: str = ""

    @property
    def value(self) -> str:
        return self.text[self.start : self.end]

    @property
    def label(self) -> str:
        """What stands before the value and names it: `--token `, `PASSWORD=` or the key."""
        if found := _OPTION_BEFORE.search(self.text[: self.start][-100:]):
            return found[0]
        follows_option = self.start == 0 and self.listed_after.startswith("-")
        return f"{self.listed_after} " if follows_option else f"{self.key}="


def secrets_of(use: Use) -> Iterator[Secret]:
    """The value, or its secret parts where it holds an address or options of its own."""
    is_in_address = False
    for address in _ADDRESS.finditer(use.text):
        is_in_address |= address.start() < use.end and use.start < address.end()
        for start, end, is_certain in _secret_spans(address, use):
            start, end = max(start, use.start), min(end, use.end)
            if start < end:
                lead = re.split(r"[\s/?&]", use.text[:start])[-1]
                yield Secret(use.name, use.text[start:end], lead, is_certain)
    for option in re.finditer(r"""(?<!\S)(-[\w-]+[= ])["']?([^\s"'-][^\s"']*)""", use.value):
        if _kind(option[1]) is _SECRET_WORD and not _is_a_path(option[2], use.folder):
            yield Secret(use.name, option[2], option[1])
    yield from (Secret(use.name, each[0]) for each in ISSUED_TOKEN.finditer(use.value))
    if _SWITCH.fullmatch(use.value) or _is_a_path(use.value, use.folder):
        return
    kinds = {_kind(use.name), _kind(use.label)}
    if _SECRET_WORD in kinds and not (is_in_address and "://" in use.value and _is_address(use)):
        yield Secret(use.name, use.value, use.label)
    elif use.is_passed_on and not is_in_address:
        if _is_random(use.value, may_be_a_hash=_INPUT_WORD in kinds):
            yield Secret(use.name, use.value)
        elif not (_INPUT_WORD in kinds or _is_plain(use.value) or _exists(use.folder, use.value)):
            yield Secret(use.name, use.value, is_certain=False)


def _secret_spans(address: re.Match[str], use: Use) -> Iterator[tuple[int, int, bool]]:
    if address["password"] is not None:
        yield *address.span("password"), True
    if (user := address["user"]) and user != "git":
        is_token = not address["password"] or _is_random(user, may_be_a_hash=False)
        if is_token or not _is_plain(user):
            yield *address.span("user"), is_token
    is_input = _kind(use.name) is _INPUT_WORD
    for group, pattern in (("path", r"()([^/]+)"), ("query", r"(?:([^?#&=]*)=)?([^?#&]+)")):
        for part in re.compile(pattern).finditer(use.text, *address.span(group)):
            start, end = max(part.start(2), use.start), min(part.end(2), use.end)
            value, kind = use.text[start:end], _kind(part[1] or "")
            may_be_a_hash = is_input or kind is _INPUT_WORD
            is_all = use.start >= part.start(2)
            may_be_a_hash |= group == "path" and bool(_ARCHIVE_OF_A_COMMIT.fullmatch(part[2]))
            if kind is _SECRET_WORD or _is_random(value, may_be_a_hash=may_be_a_hash):
                yield start, end, True
            elif (is_all or group == "query") and not may_be_a_hash and not _is_plain(value):
                yield start, end, False


def _is_address(use: Use) -> bool:
    """As in LICENSE_SERVER_URL, which is no secret for being the address of one."""
    return _words(use.name)[-1:] in (["url"], ["uri"], ["server"], ["endpoint"])


def _kind(label: str) -> re.Pattern[str] | None:
    """The last word says most: TOKEN_FILE is a path, and MODEL_TOKEN a token."""
    words = _words(label)
    words = words[:-1] if words[-1:] == ["id"] else words
    is_for_something = _PURPOSE.fullmatch(words[-1]) if words else None
    if is_for_something and any(map(_SECRET_WORD.fullmatch, words)):
        return _SECRET_WORD
    if words and _INPUT_WORD.fullmatch(words[-1]):
        return _INPUT_WORD
    return _SECRET_WORD if any(map(_SECRET_WORD.fullmatch, words)) else None


def _words(label: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*", label)]


def _is_a_path(value: str, folder: Path) -> bool:
    """One that exists, or is to be made in a folder that does."""
    parts = Path(os.path.expanduser(value)).parts  # noqa: PTH111
    known = parts[: 2 if value.startswith(("/", "~")) else 1]
    return ("/" in value or "." in value) and _exists(folder, *known)


def _exists(folder: Path, *parts: str) -> bool:
    return os.path.lexists(folder.joinpath(*parts))


def _is_plain(value: str) -> bool:
    if "." not in value and any(map(_SECRET_WORD.fullmatch, re.findall("[a-z]+", value.lower()))):
        return False
    return bool(_VERSION.fullmatch(value) or _PLAIN.fullmatch(value))


def _is_random(value: str, *, may_be_a_hash: bool) -> bool:
    """In words and numbers, one character is mostly of the same class as the next."""
    if _HEXADECIMAL.fullmatch(value):
        return not may_be_a_hash
    for run in re.findall(r"[A-Za-z0-9]{14,}", value):
        classes = [
            (each.isdigit(), each.isupper()) for each in re.sub("[A-Z](?=[a-z]{2})", "", run)
        ]
        changes = sum(one != other for one, other in pairwise(classes))
        if changes > len(run) / 4 and not (may_be_a_hash and _HEXADECIMAL.fullmatch(run)):
            return True
    return False
