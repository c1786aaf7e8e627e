"""crossarm.lock: everything that a build is made from, by version and SHA-256.

It is TOML, with a line for each package, so that git can merge it.
"""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Any

from orchestrator.contract.target import NATIVE, Target
from orchestrator.host import credentials
from orchestrator.host.digest import long_digest
from orchestrator.host.errors import InputError
from orchestrator.host.outputs import OutputState
from orchestrator.host.text import decode

NAME = "crossarm.lock"
FORMAT = 1
MAX_BYTES = 16 << 20
REFERENCE = "reference"
"""With a runtime's name, it names the wheels that the answers of models are compared with."""

_HEADING = "# Written by `crossarm lock`. Commit it, and do not edit it."
_RESTORE = f"restore it from version control; or delete {NAME} and run `crossarm lock`"
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')
_MARKER = re.compile(r"(?m)^(<{7}|={7}|>{7}|\|{7})")
_STATED_FORMAT = re.compile(r"""(?m)^\W{0,8}format["']?[ \t]*[=:][ \t]*(\d{1,18})""")
# These end up in addresses, paths and pip's arguments.
_SHAPES = {
    "sha256": re.compile("[0-9a-f]{64}"),
    "sha1": re.compile("([0-9a-f]{40})?"),
    "version": re.compile(r"(\w[\w.+:~!-]*)?", re.ASCII),
    "path": re.compile(r"(?!(.*/)?\.\./).*"),
}
_CONDA_PACKAGE = re.compile(r"[\w-]+/\w[\w.+!-]*\.(conda|tar\.bz2)", re.ASCII)
_DEBIAN_PACKAGE = re.compile(r"pool(/\w[\w.+~-]*)+\.deb", re.ASCII)


class Kind(StrEnum):
    """In the order of the file, where what changes most comes first."""

    RECIPE = "recipe"
    CONAN = "conan"
    """A recipe that the project's conanfile leads to. Its origin is Conan's whole reference."""
    SOURCE = "source"
    PREBUILT = "prebuilt"
    PYTHON = "python"
    """A set of Python packages that were chosen together. Each file's path is its name alone."""
    IMAGE = "image"
    SYSROOT = "sysroot"
    TOOL = "tool"


@dataclass(frozen=True, order=True)
class File:
    """A tool's package, named by its path in conda-forge or Debian; a sysroot's package; or a
    Python package."""

    name: str
    sha256: str
    version: str = ""
    path: str = ""
    repository: int = 0
    """Which of the sysroot's repositories has the path. Debian's own comes last."""
    sha1: str = ""
    """Of a tool's Debian package, by which the snapshot archive finds it."""


@dataclass(frozen=True, order=True)
class Entry:
    kind: Kind
    name: str
    version: str
    sha256: str
    """Of its one file, or else of its content."""
    origin: str = ""
    """A file's name, a commit or what was asked for; never an address or a path."""
    host: str = ""
    """The architecture of the build machines that use it, unless all do."""
    targets: tuple[str, ...] = ()
    """The labels of those that use it. Tools and the image have none."""
    files: tuple[File, ...] = ()

    def __post_init__(self) -> None:
        # An address may end in a token, which is then the file's name.
        object.__setattr__(self, "origin", credentials.with_names(self.origin))

    @property
    def content(self) -> "Entry":
        return replace(self, targets=())


@dataclass(frozen=True)
class Lock:
    targets: tuple[str, ...] = ()
    entries: tuple[Entry, ...] = ()
    emulated: bool = False
    """Whether it covers builds with --emulated too."""

    def of(self, kind: Kind, name: str | None = None) -> list[Entry]:
        return [each for each in self.entries if each.kind is kind and name in (None, each.name)]

    def image_digest(self, reference: str) -> str | None:
        name, tag = image_name(reference)
        images = (each for each in self.of(Kind.IMAGE, name) if each.version == tag)
        return next((f"sha256:{each.sha256}" for each in images), None)


def image_name(reference: str) -> tuple[str, str]:
    """Its name and tag, without the registry: any mirror that has the digest will do."""
    name, _, tag = reference.partition("@")[0].rpartition("/")[2].partition(":")
    return name, tag or "latest"


def label(target: Target) -> str:
    """`native` is another target on each kind of build machine, whatever system that runs."""
    return f"{NATIVE}/{target.arch}" if target.is_native else target.name


def of_files(kind: Kind, name: str, version: str, files: Iterable[File], origin: str = "") -> Entry:
    """Its hash stands for the list, so that a line which an edit or a merge lost is noticed."""
    listed = tuple(sorted(files))
    sha256 = long_digest([(each.name, each.version, each.sha256) for each in listed])
    return Entry(kind, name, version, sha256, origin, files=listed)


def gathered(targets: Iterable[str], entries: Iterable[Entry], *, emulated: bool = False) -> Lock:
    """Each entry once, with all its targets, in an order that nothing else decides."""
    users: dict[Entry, set[str]] = {}
    for entry in entries:
        users.setdefault(entry.content, set()).update(entry.targets)
    merged = (replace(entry, targets=tuple(sorted(names))) for entry, names in users.items())
    ordered = sorted(merged, key=lambda e: (list(Kind).index(e.kind), e.host, e.name, e.targets, e))
    return Lock(tuple(sorted(set(targets))), tuple(ordered), emulated)


_BLANK_FILE = asdict(File("", ""))
_BLANK_ENTRY: dict[str, Any] = {each.name: "" for each in fields(Entry) if each.name != "kind"}
_BLANK_ENTRY |= {"targets": [], "files": []}


class _DamageError(Exception):
    pass


def read(folder: Path) -> Lock | None:
    try:
        with (folder / NAME).open("rb") as file:
            return parse(file.read(MAX_BYTES + 1))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"cannot read {NAME}: {error.strerror}", _RESTORE) from None


@lru_cache(maxsize=1)  # every cell asks
def parse(raw: bytes) -> Lock:
    if len(raw) > MAX_BYTES:
        raise InputError(f"{NAME} is larger than {MAX_BYTES >> 20} MiB", _RESTORE)
    text = re.sub(r"\r+\n?", "\n", decode(raw))
    if marker := _MARKER.search(text):
        line = text.count("\n", 0, marker.start()) + 1
        raise InputError(
            f"{NAME}:{line}: it holds the markers of a merge conflict",
            f"take either side, as with `git checkout --ours {NAME}`, then run `crossarm lock`",
        )
    if (stated := _STATED_FORMAT.search(text)) and int(stated[1]) > FORMAT:  # its syntax may differ
        raise InputError(
            f"{NAME} has format {stated[1]}, which is newer than this crossarm's {FORMAT}",
            "upgrade crossarm",
        )
    try:
        return _lock(tomllib.loads(text))
    except (_DamageError, ValueError) as error:
        raise InputError(f"{NAME} is corrupt: {error}", _RESTORE) from None
    except RecursionError:
        raise InputError(f"{NAME} is corrupt: it is nested too deeply", _RESTORE) from None


def recognise(path: Path) -> OutputState:
    """For a lock that has been read. Its entries are carried over, and a comment would be lost."""
    text = _STRING.sub("", decode(path.read_bytes()).replace(_HEADING, ""))
    return OutputState.EDITED if "#" in text else OutputState.OWN


def as_text(lock: Lock) -> str:
    top = {"format": FORMAT, "emulated": lock.emulated, "targets": lock.targets}
    blocks = [[_HEADING, *_pairs(top)]]
    for entry in lock.entries:
        blocks.append([f"[[{entry.kind}]]", *_pairs(asdict(entry) | {"kind": None})])
    return "\n".join("\n".join(block) + "\n" for block in blocks)


def _pairs(table: dict[str, Any]) -> list[str]:
    return [f"{key} = {_written(value)}" for key, value in table.items() if value]


def _written(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(_pairs(value))}}}"
    if isinstance(value, tuple):
        return "[\n" + "".join(f"  {_written(item)},\n" for item in value) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _lock(root: dict[str, Any]) -> Lock:
    if root.get("format") != FORMAT:
        raise _DamageError(f'it has no line "format = {FORMAT}"')
    blank = {"format": FORMAT, "emulated": False, "targets": []} | {kind: [] for kind in Kind}
    top = _checked(root, blank, "the file")
    entries = [_entry(kind, table) for kind in Kind for table in top[kind]]
    lock = gathered(_texts(top["targets"], "the file"), entries, emulated=top["emulated"])
    single = Counter((e.kind, e.name, e.host) for e in lock.entries if not e.targets)
    for (kind, name, _), count in single.items():
        if count > 1:
            raise _DamageError(f"it has {count} different entries for {kind} {name}")
    return lock


def _entry(kind: Kind, table: Any) -> Entry:
    name = table.get("name") if isinstance(table, dict) else None
    where = f"{kind} {name}" if name and isinstance(name, str) else f"a {kind}"
    found = _checked(table, _BLANK_ENTRY, where)
    files = (File(**_checked(each, _BLANK_FILE, f"a file of {where}")) for each in found["files"])
    found |= {"targets": _texts(found["targets"], where), "files": tuple(sorted(files))}
    entry = Entry(kind, **found)
    if entry.files and of_files(kind, "", "", entry.files).sha256 != entry.sha256:
        raise _DamageError(f"the files of {where} are not those that its sha256 stands for")
    if kind is Kind.PYTHON and any("/" in each.path for each in entry.files):
        raise _DamageError(f"{where} lists a path in place of a file's name")
    if kind is Kind.TOOL:
        _check_tool(entry, where)
    return entry


def _check_tool(tool: Entry, where: str) -> None:
    if not tool.host or not tool.version:
        raise _DamageError(f"{where} has no host or no version")
    is_debian = any(each.sha1 for each in tool.files)
    if is_debian and not all(f.sha1 and _DEBIAN_PACKAGE.fullmatch(f.name) for f in tool.files):
        raise _DamageError(f"{where} lists a file that is no Debian package with a sha1")
    if not is_debian and not all(_CONDA_PACKAGE.fullmatch(each.name) for each in tool.files):
        raise _DamageError(f"{where} lists a file that is no conda package")
    version = f"_{tool.version}" if is_debian else f"-{tool.version}-"
    if tool.name != "zig" and not any(version in each.name for each in tool.files):
        raise _DamageError(f"{where} lists no file of its version, {tool.version}")


def _checked(table: Any, blank: dict[Any, Any], where: str) -> dict[str, Any]:
    """The table, with what it leaves out taken from `blank`, which also gives the types."""
    if not isinstance(table, dict):
        raise _DamageError(f"{where} is not a table")
    if unknown := sorted(table.keys() - blank.keys()):
        raise _DamageError(f'{where} has the unknown key "{unknown[0]}"')
    whole = blank | table
    for key, value in whole.items():
        is_wrong = type(value) is not type(blank[key]) or (key == "name" and not value)
        if is_wrong or (key in _SHAPES and not _SHAPES[key].fullmatch(value)):
            raise _DamageError(f"{where} has no usable {key}")
    return whole


def _texts(values: list[Any], where: str) -> tuple[str, ...]:
    if not all(isinstance(each, str) for each in values):
        raise _DamageError(f"{where} has no usable targets")
    return tuple(values)
