"""Keeping passwords and tokens out of what build tools see, and of what is shown or logged."""

import re
from collections.abc import Mapping

_HOLDERS = frozenset(
    """
    CCACHE_REMOTE_STORAGE CCACHE_SECONDARY_STORAGE CONDA_CHANNEL_ALIAS CROSSARM_CCACHE_REMOTE
    CROSSARM_CONAN_REMOTE CROSSARM_CONDA_MIRROR CROSSARM_DEBIAN_MIRROR CROSSARM_DEBIAN_SNAPSHOT
    """.split()  # noqa: SIM905
)
# What follows a colon and is no port is a password, in which a / or ? may have gone unescaped.
_USER = r"[^\s/:\[]{0,256}:(?![0-9]{1,5}[/?#])[^\s@]{1,4096}(?:@[^\s/]{0,4096})?|[^\s/?]{1,4096}"
_LOGIN = re.compile(rf"(?<=://)(?:{_USER})@")
_TOKEN = re.compile(r"(://[^\s/]{1,4096}/t/)[\w-]+|(bearer-token=)[^\s|]+")
"""As conda's channels and ccache's storage take one."""
_PASSWORD = re.compile(r"://[^\s/:@]{0,256}:(?![$<{%])([^\s/@]{1,4096})@")
ISSUED_TOKEN = re.compile(
    r"(?<![\w+/-])(?:eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*"
    r"|(?:hf|gh[pousr]|npm|[sr]k_live)_(?=[A-Za-z]*[0-9]|[A-Za-z]{30})[A-Za-z0-9]{16,}"
    r"|(?:github_pat_|glpat-|xox[abprs]-|sk-|pypi-AgE|dckr_pat_|AIza)(?=[\w-]*[0-9])(?=[\w-]*[A-Z])"
    r"[\w-]{20,}|A[KS]IA[A-Z0-9]{16})(?![\w+/])",
    re.ASCII,
)
"""A JSON web token, or one with the prefix by which a well-known service marks its own."""


def withheld(env: Mapping[str, str]) -> dict[str, str]:
    """Less the settings that may hold one: build tools write their environment into logs."""
    return {name: value for name, value in env.items() if name not in _HOLDERS}


def masked(text: str) -> str:
    return _without_tokens(_LOGIN.sub("***@", text)) if "://" in text else text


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
