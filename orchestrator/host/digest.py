"""Checksums of files, and short names for values."""

import hashlib
import json
from pathlib import Path


def digest(*values: object) -> str:
    """Sixteen hex digits that stand for JSON-like values. Anything else counts by its `str`."""
    return long_digest(*values)[:16]


def long_digest(*values: object) -> str:
    """The whole SHA-256, of which `digest` is the start."""
    text = json.dumps(values, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
