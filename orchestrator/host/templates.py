"""Jinja, with a filter for each language that we write, so that text stays text."""

import json
import re
import shlex
from collections.abc import Iterable
from functools import cache

import jinja2

from orchestrator.host.data import data_dir


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(**values)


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


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(data_dir("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        comment_start_string="{##",  # {# is the shell's length operator
        comment_end_string="##}",
    )
    filters = (
        *(shell, shell_words, shell_patterns, cmake, meson, make),
        *(python, preset, profile, profile_text),
    )
    environment.filters.update({function.__name__: function for function in filters})
    return environment
