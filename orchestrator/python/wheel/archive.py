"""A wheel's own files: its name, its tags, its RECORD, and the seal that shows who packed it."""

import base64
import csv
import hashlib
import io
import re
import stat
import time
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from email.message import Message
from email.parser import BytesHeaderParser
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.tags import Tag, parse_tag
from packaging.utils import parse_wheel_filename

from orchestrator.binary.unpack import DAMAGE
from orchestrator.host import environment, tree
from orchestrator.host.digest import digest
from orchestrator.host.outputs import OutputState

_SEAL = "crossarm-seal"
_IN_DIST_INFO = r"[^/]+\.dist-info/"


@dataclass(frozen=True)
class Name:
    release: str
    """As in numpy-2.1.0."""
    build: str
    interpreter: str
    abi: str
    platform: str

    @classmethod
    def of(cls, wheel: Path) -> "Name":
        name, version, *build, interpreter, abi, platform = wheel.stem.split("-")
        return cls(f"{name}-{version}", "".join(build), interpreter, abi, platform)

    @property
    def tags(self) -> frozenset[Tag]:
        return parse_tag(f"{self.interpreter}-{self.abi}-{self.platform}")

    def __str__(self) -> str:
        parts = (self.release, self.build, self.interpreter, self.abi, self.platform)
        return "-".join(filter(None, parts)) + ".whl"


def metadata(wheel: Path) -> Message:
    with zipfile.ZipFile(wheel) as file:
        return BytesHeaderParser().parsebytes(file.read(f"{_dist_info_of(file)}METADATA"))


def fault_of(wheel: Path) -> str | None:
    try:
        parse_wheel_filename(wheel.name)
        with zipfile.ZipFile(wheel) as file:
            file.getinfo(f"{_dist_info_of(file)}WHEEL")
        fields = metadata(wheel)
    except (*DAMAGE, OSError, KeyError, StopIteration):
        return f"no wheel that can be read as {wheel.name}"
    try:
        Requirement(fields["Name"] or "")
        SpecifierSet(fields["Requires-Python"] or "")
        for line in fields.get_all("Requires-Dist", ()):
            Requirement(line)
    except ValueError as error:
        return f"a wheel whose metadata pip refuses: {error}"
    return None


def dist_info(folder: Path) -> Path:
    return next(folder.glob("*.dist-info"))


def pack(folder: Path, name: Name, output: Path, *, compress: bool = True) -> Path:
    """Its bytes follow from the files' names, contents and executable bits alone."""
    info = dist_info(folder)
    _retag(info / "WHEEL", name)
    for stale in ("RECORD", _SEAL):
        (info / stale).unlink(missing_ok=True)
    paths = sorted(tree.files_under(folder), key=lambda path: path.is_relative_to(info))
    epoch = max(environment.source_date_epoch(), environment.DEFAULT_EPOCH)
    rows: dict[str, tuple[str, int]] = {}
    output.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(output / str(name), "w") as file:

        def add(member: str, content: bytes, mode: int = 0o644) -> None:
            entry = zipfile.ZipInfo(member, time.gmtime(epoch)[:6])
            entry.external_attr = (stat.S_IFREG | mode) << 16
            file.writestr(entry, content, zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED)
            rows[member] = _hash(content), len(content)

        for path in paths:
            mode = 0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644
            add(str(path.relative_to(folder)), path.read_bytes(), mode)
        add(f"{info.name}/{_SEAL}", _seal({member: row[0] for member, row in rows.items()}))
        record = f"{info.name}/RECORD"
        add(record, _csv([*((member, *row) for member, row in rows.items()), (record, "", "")]))
    return output / str(name)


def recognise(wheel: Path) -> OutputState:
    try:
        with zipfile.ZipFile(wheel) as file:
            members = [name for name in file.namelist() if not name.endswith("/")]
            own = [n for n in members if re.fullmatch(f"{_IN_DIST_INFO}({_SEAL}|RECORD)", n)]
            if not (seal := next((name for name in own if name.endswith(_SEAL)), None)):
                return OutputState.FOREIGN
            hashes = {name: _hash(file.read(name)) for name in members if name not in own}
            return OutputState.OWN if file.read(seal) == _seal(hashes) else OutputState.EDITED
    except DAMAGE:
        return OutputState.FOREIGN


def _dist_info_of(file: zipfile.ZipFile) -> str:
    return next(match[0] for name in file.namelist() if (match := re.match(_IN_DIST_INFO, name)))


def _retag(path: Path, name: Name) -> None:
    lines = path.read_text("utf-8").splitlines()
    kept = [line for line in lines if line and not line.startswith(("Tag:", "Build:"))]
    if name.platform != "any":
        kept = [re.sub("^(Root-Is-Purelib:).*", r"\1 false", line) for line in kept]
    kept += [f"Build: {name.build}"] if name.build else []
    kept += sorted(f"Tag: {tag}" for tag in name.tags)
    path.write_text("\n".join(kept) + "\n", "utf-8")


def _seal(hashes: Mapping[str, str]) -> bytes:
    return f"crossarm-seal-v1 wheel {digest(hashes)}\n".encode()


def _hash(content: bytes) -> str:
    encoded = base64.urlsafe_b64encode(hashlib.sha256(content).digest())
    return f"sha256={encoded.decode().rstrip('=')}"


def _csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
