"""Where a CI job installs crossarm from. It is not on PyPI, where anybody could take its name."""

import json
import re
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from orchestrator.host.errors import InputError

VARIABLE = "CROSSARM_SOURCE"

_ADDRESS = re.compile(r"((git|hg)\+)?(https?|ssh)://[^\s/]+/\S+")
_HOST = re.compile(r"([^:]+|\[.+\])(:\d*)?")
_THIS_MACHINE = re.compile(r"localhost|127\..*|::1")


def checked(source: str, repository: Path) -> str:
    """An address, or a path from the current folder. A path comes back from the repository's."""
    if _ADDRESS.fullmatch(source):
        if _may_hold_secrets(source):
            raise InputError(
                "the address after --install may hold credentials, and a workflow is no secret",
                f"leave out --install, and put the address in the CI secret {VARIABLE}",
            )
        return source
    if source and Path(source).exists() and (inside := _inside(Path(source), repository)):
        return inside
    shown = "what follows --install" if re.search("[@?]", source) else f'"{source}"'
    raise InputError(
        f"{shown} is neither a wheel or folder in this repository, nor an address",
        "write it as git+https://HOST/PATH@COMMIT, or commit a wheel; crossarm is not on PyPI",
    )


def of_this_installation(repository: Path) -> str:
    """Empty when a job could not reach what this crossarm came from."""
    record = metadata.distribution("crossarm").read_text("direct_url.json")
    return from_record(json.loads(record), repository) if record else ""


def from_record(record: Mapping[str, Any], repository: Path) -> str:
    """`record` is what pip notes of an installation's origin."""
    parts = urlsplit(record["url"])
    if parts.scheme == "file":
        return "" if "vcs_info" in record else _inside(Path(unquote(parts.path)), repository)
    if _may_hold_secrets(record["url"]) or _THIS_MACHINE.fullmatch(parts.hostname or ""):
        return ""
    address, details = str(record["url"]), []
    if vcs := record.get("vcs_info"):
        address = f"{vcs['vcs']}+{address}@{vcs['commit_id']}"
    if sha256 := record.get("archive_info", {}).get("hashes", {}).get("sha256"):
        details.append(f"sha256={sha256}")
    if folder := record.get("subdirectory"):
        details.append(f"subdirectory={folder}")
    return "#".join(filter(None, (address, "&".join(details))))


def _may_hold_secrets(address: str) -> bool:
    """A password with a / in it passes for a port."""
    user, _, host = address.split("/")[2].rpartition("@")
    return user not in ("", "git") or "?" in address or not _HOST.fullmatch(host)


def _inside(path: Path, repository: Path) -> str:
    path = path.resolve()
    return f"./{path.relative_to(repository)}" if path.is_relative_to(repository) else ""
