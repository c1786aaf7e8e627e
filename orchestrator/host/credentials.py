"""Keeping passwords and tokens out of what build tools see, and of what is shown or logged."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

_HOLDERS = frozenset(
    """
    CCACHE_REMOTE_STORAGE CCACHE_SECONDARY_STORAGE CONDA_CHANNEL_ALIAS CROSSARM_CCACHE_REMOTE
    CROSSARM_CONAN_REMOTE CROSSARM_CONDA_MIRROR CROSSARM_DEBIAN_MIRROR CROSSARM_DEBIAN_SNAPSHOT
    """.split()  # noqa: SIM905
)
# What follows a colon and is no port is a password, in which a / or ? may have gone unescaped.
_USER = r"[^\s/:\[]{0,256}:(?![0-9]{1,5}[/?#])[^\s@]{1,4096}(?:@[^\s/]{0,4096})?|[^\s/?]{1,4096}"
_LOGIN = re.compile(rf"(?<=://)(?:{_USER})@")
_TOKEN = re.compile(r"(://[^\s/]{1,4096}/t/)[\w-]+|(bearer-token=)(?!\$\{)[^\s|]+")
"""As conda's channels and ccache's storage take one."""
_PASSWORD = re.compile(r"://[^\s/:@]{0,256}:(?![$<{%])([^\s/:@]{1,4096})@")
ISSUED_TOKEN = re.compile(
    r"(?<![\w+/-])(?:eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*"
    r"|(?:hf|gh[pousr]|npm|[sr]k_live)_(?=[A-Za-z]*[0-9]|[A-Za-z]{30})[A-Za-z0-9]{16,}"
    r"|(?:github_pat_|glpat-|xox[abprs]-|sk-|pypi-AgE|dckr_pat_|AIza)(?=[\w-]*[0-9])(?=[\w-]*[A-Z])"
    r"[\w-]{20,}|A[KS]IA[A-Z0-9]{16})(?![\w+/])",
    re.ASCII,
)
"""A JSON web token, or one with the prefix by which a well-known service marks its own."""

_NAMED_LOGIN = re.compile(r"([^:@]*:)?\$\{\w+\}@")
_SHORTEST = 6
_CHUNK_BYTES = 1 << 22
_OTHER_SPELLINGS = {
    "'": ("&apos;", "'\"'\"'", "'\\''"),
    '"': ("&quot;",),
    "&": ("&amp;",),
    "<": ("&lt;",),
    ">": ("&gt;",),
    "$": ("$$", "\\$$"),
    " ": ("+", "$ ", "' '", "' ", " '"),
    "\t": ("\\t",),
}


@dataclass(frozen=True)
class Secret:
    """What the manifest took from the variable `name`."""

    name: str
    value: str
    lead: str = ""
    """What stands before it on a command line. A value like `4` is known only by this."""
    is_certain: bool = True
    """If not, it is kept out of logs, but may ship."""

    @cached_property
    def is_distinct(self) -> bool:
        """Whether it can be told from other text. A password may be the user's name, too."""
        paths = "/".join(os.environ.get(name, "") for name in ("HOME", "PATH", "PWD"))
        return len(self.value) >= _SHORTEST and self.value not in paths

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """For the value as it is, and as a shell, a build file, a URL, XML or JSON spell it."""
        value = "".join(map(_spellings, self.value))
        if not self.is_distinct:
            lead = re.escape(self.lead.rstrip("\"'"))
            return re.compile(rf"(?P<lead>{lead}[\"']?){value}(?!\w)" if lead else "(?P<lead>(?!))")
        if self.is_a_word:
            return re.compile(rf"(?P<lead>(?<![^\W_])|-[A-Za-z]|\\[nt]|%\w\w){value}(?![^\W_])")
        return re.compile(f"{value}(?P<lead>)")

    @property
    def is_a_word(self) -> bool:
        return len(self.value) < 12 and (self.value.isalpha() or self.value.isdigit())


_secrets: list[Secret] = []


def conceal(secrets: Iterable[Secret]) -> None:
    """From here on, `with_names` and `masked` replace them."""
    forms = (replace(each, value=form) for each in secrets for form in _forms(each.value))
    _secrets[:] = sorted(dict.fromkeys((*_secrets, *forms)), key=lambda each: -len(each.value))


def _forms(value: str) -> Iterator[str]:
    """Logs are masked by the line, and a test's line is split into words."""
    yield from (value.strip() or value, unquote(value).strip() or value)
    with suppress(ValueError):
        yield " ".join(shlex.split(value)) or value
    parts = value.splitlines() + [word for word in value.split() if not word.isalpha()]
    yield from (part.strip() for part in parts if len(part.strip()) >= 8 and "-----" not in part)


def _spellings(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    code, encoded = ord(character), character.encode(errors="surrogateescape")
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in encoded),
        "".join(rf"\\+x{byte:02x}" for byte in encoded),
        "".join(rf"\\+u{unit}" for unit in units),
        f"&#0*{code};|&#x0*{code:x};",
    ]
    others = ("".join(map(_escaped, each)) for each in _OTHER_SPELLINGS.get(character, ()))
    return f"(?:(?i:{'|'.join(escapes)})|{'|'.join([*others, _escaped(character)])})"


def _escaped(character: str) -> str:
    return rf"\\{{0,7}}{re.escape(character)}"


def with_names(text: str) -> str:
    """With `${NAME}` for each secret of the manifest's."""
    for secret in _secrets:
        name = f"${{{secret.name}}}".replace("\\", r"\\")
        text = secret.pattern.sub(rf"\g<lead>{name}", text)
    return text


def with_names_throughout(document: Any) -> Any:
    """For what is to become JSON. Keys and numbers stay."""
    if isinstance(document, dict):
        return {key: with_names_throughout(value) for key, value in document.items()}
    if isinstance(document, list | tuple):
        return list(map(with_names_throughout, document))
    return with_names(document) if isinstance(document, str) else document


def scrub(log: Path) -> None:
    """Mask a file that a tool wrote, if there is one."""
    if _secrets and log.is_file():
        text = os.fsdecode(log.read_bytes())
        if (clean := with_names(text)) != text:
            log.write_bytes(os.fsencode(clean))


def name_found_in(file: IO[bytes]) -> str | None:
    """The variable whose secret these bytes hold. A word may be in any library by chance."""
    sought = [s for s in _secrets if s.is_certain and s.is_distinct and not s.is_a_word]
    window = b""
    while sought and (chunk := file.read(_CHUNK_BYTES)):
        window = window[-8 * len(sought[0].value) :] + chunk
        for secret in sought:
            anchor = max(re.findall(rb"[A-Za-z0-9]*", os.fsencode(secret.value)), key=len)
            if anchor in window and secret.pattern.search(os.fsdecode(window)):
                return secret.name
    return None


def withheld(env: Mapping[str, str]) -> dict[str, str]:
    """Less the settings that may hold one: build tools write their environment into logs."""
    return {name: value for name, value in env.items() if name not in _HOLDERS}


def masked(text: str) -> str:
    """With names for the manifest's secrets, and `***` for those of any other address."""
    if "://" not in (text := with_names(text)):
        return text
    starred = _LOGIN.sub(lambda it: it[0] if _NAMED_LOGIN.fullmatch(it[0]) else "***@", text)
    return _without_tokens(starred)


def passwords_in(text: str) -> list[str]:
    """Those of its addresses."""
    return _PASSWORD.findall(text)


def without_secrets(address: str) -> str:
    """Less its user, password and query."""
    if "://" not in address:
        return address
    return _without_tokens(_LOGIN.sub("", address.replace(" ", "%20")).partition("?")[0])


def _without_tokens(text: str) -> str:
    return _TOKEN.sub(r"\1\2***", text)
