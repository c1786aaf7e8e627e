"""The files of a folder or a glob that must not leave this machine with the rest.

A file that the user names by itself is not asked about: they chose it.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath

from orchestrator.host import credentials
from orchestrator.host.progress import Progress

HIDDEN = "hidden"
KEY = "a key"
LOGIN = "a token or password"

# Keys and settings are small. What looks like one in a larger file is part of a corpus.
_LARGEST = 1 << 20
_LARGEST_SETTINGS = 1 << 16
_MOST_NAMED = 8

_KEY_STORE = re.compile(
    r"id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$).*|ssh_host_\w+_key"
    r"|.*\.(p8|p12|pfx|pkcs12|ppk|jks|jceks|keystore|keytab|kdbx|lic)"
)
_KEY_OR_CERTIFICATE = (".key", ".pem")
_PUBLIC = re.compile(r"-----BEGIN |^(ssh|ecdsa)-\S+ AAAA")
_PRIVATE_KEY = re.compile(
    r"(?m)^[ \t]*-{4,5} ?BEGIN [A-Z0-9 ]*(PRIVATE KEY|Static key)[\w ]*-{4,5}\s*$"
    r"|PRIVATE KEY-----(\\r|\\n|\s)*[A-Za-z0-9+/]{16}"
    r"|^PuTTY-User-Key-File-|^AGE-SECRET-KEY-1"
)
# The start of PKCS #12, #8 or #1, of an EC key or an encrypted key in DER, or of a Java key store.
_BINARY_KEY = re.compile(
    rb"\x30([\x00-\x80]|\x81.|\x82..)"
    rb"(\x02\x01(\x03\x30|\x00[\x02\x30]|\x01\x04)|\x30.\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x05)"
    rb"|\xfe\xed\xfe\xed.{8}\x00\x00\x00\x01",
    re.DOTALL,
)

_SETTINGS = frozenset(
    {"", ".cfg", ".conf", ".ini", ".json", ".properties", ".toml", ".txt", ".xml", ".yaml", ".yml"}
)
_LOGIN_STORE = re.compile(
    r".*\.(env|jwt|token|secrets?|tfstate|tfvars|netrc|htpasswd)(\.(bak|old|orig|local)|~)?"
    r"|_?netrc|htpasswd|kubeconfig"
)
_LOGIN_STEM = re.compile(r"(.*[-_.])?(credentials?|secrets?|api[-_]?keys?)")
_ONE_VALUE_STEM = re.compile(r"(.*[-_.])?(token|key|password|passwd|passphrase)")
"""A model's list of tokens or keys may have such a name too, but has many lines."""
_VALUE = r"""["']?[ \t]*[:=][ \t]*["']?(?P<value>[^\s"'$<{\[%@(][^\s"',]{5,})["']?,?(?=\s|\}|$)"""
_SETTING = re.compile(
    r"(?i)(?P<name>password|\bpsk|passwd|passphrase|secret|api[-_]?key|(?<![\w?&-])token"
    r"|(access|auth|refresh|api|bearer|hf|hub|github)[-_]?token"
    rf"|(secret|access|private|licen[cs]e|activation)[-_]?key){_VALUE}"
)
_PLACEHOLDER = re.compile(
    r"(?i:your|change.?me|example|placeholder|xxxx|^pass(word)?$)|\*\*\*|^[/.~]|^[\d.]+$"
    r"|^[A-Z]+(_[A-Z]+)+$"
)
_WORD = re.compile(r"[^\W\d_]+([-_.][^\W\d_]+)*\W?")


@dataclass(frozen=True)
class Sifted:
    kept: list[Path]
    left_out: dict[Path, str]
    """With the reason. A hidden folder stands for all that it holds."""


def sift(root: Path, names: Iterable[Path]) -> Sifted:
    """`names` lead from `root`, the folder that the user named, which may itself be hidden."""
    kept, left_out = [], {}
    for name in names:
        if hidden := hidden_part(name):
            left_out[hidden] = HIDDEN
        elif reason := secret_in(root / name):
            left_out[name] = reason
        else:
            kept.append(name)
    return Sifted(kept, left_out)


def report(left_out: Mapping[Path, str], of: str, progress: Progress, remedy: str = "") -> None:
    """`of` completes "left out of". Hidden files alone are too usual for a warning."""
    if left_out:
        say = progress.note if set(left_out.values()) == {HIDDEN} else progress.warning
        say(f"left out of {of}: {described(left_out)}" + (f"; {remedy}" if remedy else ""))


def described(left_out: Mapping[Path, str]) -> str:
    """Every secret, then the first few hidden files."""
    ordered = sorted(left_out.items(), key=lambda each: (each[1] == HIDDEN, each[0]))
    named = max(_MOST_NAMED, sum(reason != HIDDEN for _, reason in ordered))
    listing = ", ".join(f"{name} ({reason})" for name, reason in ordered[:named])
    return listing + (f", and {len(ordered) - named} more hidden" if ordered[named:] else "")


def hidden_part(name: PurePath) -> Path | None:
    """`name` as far as its first dot-file or dot-folder."""
    for count, part in enumerate(name.parts, 1):
        if part.startswith(".") and part != "..":
            return Path(*name.parts[:count])
    return None


def secret_in(path: Path) -> str | None:
    """What kind of secret a file is or holds, by its name and its content. A link is followed."""
    name = PurePath(path.name.lower())
    if _KEY_STORE.fullmatch(name.name):
        return KEY
    try:
        if not path.is_file() or not 0 < path.stat().st_size <= _LARGEST:
            return None
        content = path.read_bytes()
    except PermissionError:  # whoever copies it says so
        return None
    if _BINARY_KEY.match(content):
        return KEY
    text = content.decode(errors="replace")
    if name.suffix in _KEY_OR_CERTIFICATE and not _PUBLIC.search(text):
        return KEY
    if "\0" in text:
        return None
    if _PRIVATE_KEY.search(text):
        return KEY
    return LOGIN if len(content) <= _LARGEST_SETTINGS and _holds_a_login(name, text) else None


def _holds_a_login(name: PurePath, text: str) -> bool:
    if _LOGIN_STORE.fullmatch(name.name) or credentials.ISSUED_TOKEN.search(text):
        return True
    if name.suffix not in _SETTINGS or text.startswith("#!"):
        # Code speaks of passwords all the time, so there the file's name must agree.
        is_named = _LOGIN_STEM.fullmatch(name.stem)
        return bool(is_named) and any(map(_is_filled_in, _SETTING.finditer(text)))
    is_one_value = len(words := text.split()) == 1 and len(words[0]) >= 6
    return bool(
        _LOGIN_STEM.fullmatch(name.stem)
        or (is_one_value and _ONE_VALUE_STEM.fullmatch(name.stem))
        or any(map(_is_filled_in, _SETTING.finditer(text)))
        or any(not _PLACEHOLDER.search(each) for each in credentials.passwords_in(text))
    )


def _is_filled_in(setting: re.Match[str]) -> bool:
    """A translation gives "password" a word, and a tokenizer gives "token" one."""
    name, value = setting["name"], setting["value"]
    may_be_a_label = name.isalpha() and not name.isupper() and "=" not in setting[0]
    return not _PLACEHOLDER.search(value) and not (may_be_a_label and _WORD.fullmatch(value))
