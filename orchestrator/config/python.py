"""Choosing the board's Python."""

import re

from orchestrator.config.values import Text
from orchestrator.contract.python import Python, python_of
from orchestrator.contract.target import Target
from orchestrator.contract.version import Version
from orchestrator.host.errors import InputError

_HOW_TO_WRITE = "write a version of Python 3, such as 3.11"


def parse_version(text: str) -> Version | None:
    """Also as people name the program or the tag: python3.11, cp311."""
    if match := re.fullmatch(r"(?:cp|py)3(\d\d?)", text.strip(), re.IGNORECASE):
        return Version((3, int(match[1])))
    match = re.fullmatch(r"(?:python ?)?(3\.\d\d?(?:\.\d\d?)?)", text.strip(), re.IGNORECASE)
    return Version.parse(match[1]) if match else None


def read_version(text: Text) -> Version:
    if (version := parse_version(text.text())) is None:
        raise text.invalid(_HOW_TO_WRITE)
    return version


def choose(target: Target, version: Version | str | None = None) -> Python:
    """A text is the value of --python."""
    parsed_version = parse_version(version) if isinstance(version, str) else version
    if version is not None and parsed_version is None:
        raise InputError(f'--python cannot be "{version}"', _HOW_TO_WRITE)
    if (found := python_of(target, parsed_version)) is None:
        raise InputError(
            f"crossarm does not know which Python {target.name} has",
            "name it with --python or python.version, or add 'python: 3.11' to the system's file",
        )
    return found
