"""Jinja, with a filter for each language that we write, so that text stays text."""

import hashlib
import json
import re
import shlex
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

from orchestrator.host import atomic
from orchestrator.host.cache import Cache
from orchestrator.host.data import data_dir
from orchestrator.host.digest import digest


def render(template: str, cache: Cache | None = None, /, **values: object) -> str:
    """With a cache, the compiled template is kept there."""
    return _environment(cache and cache.folder()).get_template(template).render(**values)


def shell(value: object) -> str:
    return shlex.quote(str(value))


def shell_words(values: Iterable[object]) -> str:
    return " ".join(map(shell, values))


def shell_patterns(patterns: Iterable[str]) -> str:
    """Alternatives of a `case`, in which only * is special."""
    return " | ".join(
        "*".join(shell(part) if part else "" for part in pattern.split("*")) for pattern in patterns
    )


def cmake(value: object) -> str:
    """A bracket argument, in which CMake expands nothing."""
    text, fence = str(value), "="
    while f"]{fence}]" in f"{text}]":
        fence += "="
    return f"[{fence}[{text}]{fence}]"


def meson(value: object) -> str:
    """A string of a machine file, which has no escapes."""
    return f"'''{value}'''" if "'" in str(value) else f"'{value}'"


def make(value: object) -> str:
    """The right side of an assignment."""
    return re.sub(r"(\\*)#", r"\1\1\\#", str(value).replace("$", "$$"))


def systemd(value: object) -> str:
    """A word of a unit file, in which % starts a specifier. See systemd.syntax(7)."""
    text = re.sub(r'["\\]', r"\\\g<0>", str(value)).replace("%", "%%")
    return '"' + re.sub(r"[\0-\x1f\x7f]", lambda match: f"\\x{ord(match[0]):02x}", text) + '"'


def python(value: object) -> str:
    return ascii(json.loads(json.dumps(value, default=str)))


def preset(value: object) -> str:
    """A string of CMakePresets.json, where $ starts a macro."""
    return json.dumps(str(value).replace("$", "${dollar}"))


def profile(value: object) -> str:
    """A value in a Conan profile, which Conan renders with Jinja and then cuts at a #."""
    return re.sub(r"(?<=\{)[{%]|#", lambda match: f"\\x{ord(match[0]):02x}", python(value))


def profile_text(value: object) -> str:
    """The same for [buildenv], whose values are not Python literals."""
    return "{{ " + python(str(value)) + " }}" if "{" in str(value) else str(value)


class _Compiled(jinja2.BytecodeCache):
    """Compiling the templates would take a tenth of a second of every build."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            checksum, _, content = self._file(bucket).read_bytes().partition(b"\n")
            if checksum == self._checksum(content):
                bucket.bytecode_from_string(content)

    def dump_bytecode(self, bucket: Bucket) -> None:
        content = bucket.bytecode_to_string()
        with suppress(OSError):
            if self._root.is_dir():
                atomic.write(self._file(bucket), self._checksum(content) + b"\n" + content)

    def _file(self, bucket: Bucket) -> Path:
        return self._root / "templates" / digest(bucket.checksum, bucket.key, sys.version)

    def _checksum(self, content: bytes) -> bytes:
        """Also of what the code was compiled by: this file's settings, and Jinja."""
        compilers = (Path(__file__).read_bytes(), Path(jinja2.__file__).read_bytes())
        return hashlib.sha256(b"".join((content, *compilers))).hexdigest().encode()


@lru_cache
def _environment(cache_root: Path | None) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(data_dir("templates")),
        bytecode_cache=_Compiled(cache_root) if cache_root else None,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        comment_start_string="{##",  # {# is the shell's length operator
        comment_end_string="##}",
    )
    filters = (
        *(shell, shell_words, shell_patterns, cmake, meson, make),
        *(python, preset, profile, profile_text, systemd),
    )
    environment.filters.update({function.__name__: function for function in filters})
    return environment
