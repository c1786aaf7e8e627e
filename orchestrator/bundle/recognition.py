"""Telling a bundle, as it was written, from any other file of its name."""

import gzip
import hashlib
import re
import tarfile
import zlib
from pathlib import Path
from typing import Any

from orchestrator.bundle.tarball import CHECKSUMS, checksum_line
from orchestrator.host.outputs import OutputState
from orchestrator.host.seals import json_object

CONTRACT = "contract.json"

# With no name, no time and no system, which gzip and tar would both state.
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_LARGEST_RECORD = 64 << 20


def examine(path: Path) -> tuple[OutputState, dict[str, Any]]:
    """With its contract.json. A bundle holds its own checksums, so it needs no record."""
    if path.is_symlink() or not path.is_file():
        return OutputState.FOREIGN, {}
    records: dict[str, bytes] = {}
    try:
        with path.open("rb") as file:
            is_as_packed = file.read(len(_GZIP_HEADER)) == _GZIP_HEADER
        is_as_packed &= _checksums(path, records) == records.get(CHECKSUMS)
    except (OSError, EOFError, tarfile.TarError, zlib.error):
        is_as_packed = False
    contract = json_object(records.get(CONTRACT, b"").decode(errors="replace"))
    if not {"project", "cell", "contract"} <= contract.keys():
        return OutputState.FOREIGN, {}
    return OutputState.OWN if is_as_packed else OutputState.EDITED, contract


def recognise_checksum(path: Path) -> OutputState:
    if path.is_symlink() or not path.is_file():
        return OutputState.FOREIGN
    with path.open("rb") as file:
        line = file.read(4096).replace(b"\r\n", b"\n")
    sha256 = re.search(rb"[0-9a-f]{64}", line)
    is_own = sha256 and line == checksum_line(sha256[0].decode(), path.stem)
    return OutputState.OWN if is_own else OutputState.FOREIGN


def _checksums(path: Path, records: dict[str, bytes]) -> bytes:
    """As SHA256SUMS should be. `records` gets that file and the contract, as far as it is read."""
    lines = []
    with gzip.open(path) as packed, tarfile.open(fileobj=packed, mode="r:") as tar:
        for member in tar:
            if not member.isfile() or (content := tar.extractfile(member)) is None:
                continue
            if (name := member.name.partition("/")[2]) in (CHECKSUMS, CONTRACT):
                records[name] = content.read(_LARGEST_RECORD)
                sha256 = hashlib.sha256(records[name])
            else:
                sha256 = hashlib.sha256()
                while chunk := content.read(1 << 20):
                    sha256.update(chunk)
            lines += [checksum_line(sha256.hexdigest(), name)] * (name != CHECKSUMS)
        lines.append(packed.read(tarfile.RECORDSIZE * 2).strip(b"\0"))  # whatever was appended
    return b"".join(lines)
