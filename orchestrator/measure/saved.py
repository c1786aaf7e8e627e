"""Results that --output saves and --baseline reads."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orchestrator.host.errors import InputError
from orchestrator.host.seals import Seal, json_object

VERSION = 1
_LARGEST = 256 << 20


def _seal(kind: str, member: str) -> Seal:
    def has_shape(text: str) -> bool:
        found = json_object(text)
        return (found.get("version"), found.get("kind")) == (VERSION, kind) and member in found

    return Seal(kind, has_shape)


def _is_roofline(text: str) -> bool:
    is_whole = text.startswith(("<!DOCTYPE html>", "<svg ")) and text.endswith(
        ("</html>", "</svg>")
    )
    return is_whole and "<title>Roofline of " in text and ": bounds, not timings</text>" in text


PROFILE = _seal("profile", "functions")
TIMING = _seal("bench", "results")
ROOFLINE = Seal("roofline", _is_roofline)


def load(path: Path, kind: str) -> Mapping[str, Any]:
    """A result whose "kind" is the name of the command that saved it."""
    hint = f"save one with: crossarm {kind} --output FILE"
    try:
        with path.open("rb") as file:
            contents = file.read(_LARGEST + 1)
        if len(contents) > _LARGEST:
            raise InputError(f"the baseline {path} is larger than {_LARGEST >> 20} MiB", hint)
        found = json.loads(contents)
    except OSError as error:
        raise InputError(f"cannot read the baseline {path}: {error.strerror}", hint) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"the baseline {path} is not JSON: {error}", hint) from None
    if not isinstance(found, dict) or found.get("kind") != kind:
        raise InputError(f"the baseline {path} is not a result of crossarm {kind}", hint)
    if (version := found.get("version")) != VERSION:
        raise InputError(
            f"the baseline {path} has version {version}, and this crossarm reads {VERSION}", hint
        )
    return found
