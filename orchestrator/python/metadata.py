"""What a wheel, an sdist or a folder says of itself, as far as that is known without running it."""

import ast
import configparser
import re
import tarfile
import tomllib
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from orchestrator.host import text
from orchestrator.host.errors import InputError, WorkError

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_DESCRIBING = re.compile(r"PKG-INFO|pyproject\.toml|setup\.(py|cfg)|requires\.txt|requirem.*\.txt")
_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f", ".f90", ".go")
_NOT_BUILT = {"test", "tests", "doc", "docs", "example", "examples"}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError)
_STATIC_SINCE = (2, 2)

_Reader = Callable[[str], str | None]
"""Gives the text of a project's file."""


@dataclass(frozen=True)
class Metadata:
    name: str = ""
    """Normalised. Empty where only a build would tell, as is `version`."""
    version: str = ""
    requires: tuple[Requirement, ...] | None = None
    """None where only a build would tell."""
    extras: frozenset[str] = frozenset()
    requires_python: str = ""
    is_compiled: bool = False
    """Whether an sdist holds sources for a compiler."""


def is_project(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _PROJECT_FILES)


def parse(content: bytes | str) -> Metadata:
    """A wheel's METADATA."""
    raw, _ = parse_email(content)
    return Metadata(
        canonicalize_name(raw.get("name", "")),
        raw.get("version", "").strip(),
        _requirements(raw.get("requires_dist", ())),
        frozenset(map(canonicalize_name, raw.get("provides_extra", ()))),
        raw.get("requires_python", ""),
    )


def of_wheel(wheel: Path) -> Metadata:
    with suppress(*_DAMAGE), zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            if re.fullmatch(r"[^/]+\.dist-info/METADATA", name):
                return parse(archive.read(name))
    raise WorkError(f"{wheel.name} is not a whole wheel", "download or build it again")


def of_sdist(sdist: Path) -> Metadata:
    try:
        members = _members(sdist)
    except _DAMAGE:
        raise WorkError(f"{sdist.name} is not a whole archive", "download it again") from None
    has_root = len({name.parts[0] for name in members}) == 1
    files = {PurePosixPath(*name.parts[has_root:]): content for name, content in members.items()}

    def read(name: str) -> str | None:
        return None if (raw := files.get(PurePosixPath(name))) is None else text.decode(raw)

    found = _of_project(read)
    eggs = (name.parent for name in files if name.match("*.egg-info/PKG-INFO"))
    if found.requires is None and (egg := min(eggs, key=lambda e: len(e.parts), default=None)):
        found = _with_egg_info(found, read(f"{egg}/requires.txt") or "", read("setup.py") or "")
    sources = (name for name in files if name.suffix.lower() in _COMPILED)
    return replace(found, is_compiled=any(_NOT_BUILT.isdisjoint(name.parts) for name in sources))


def of_folder(folder: Path) -> Metadata:
    return _of_project(_reader(folder))


def specifier(written: str) -> SpecifierSet:
    """Of Requires-Python, which pip passes over where it is not valid."""
    try:
        return SpecifierSet(written)
    except InvalidSpecifier:
        return SpecifierSet()


def toml(content: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(content)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name} is not valid TOML: {error}", "correct it") from None


def table(document: Mapping[str, Any], *keys: str) -> Mapping[str, Any]:
    for key in keys:
        document = inner if isinstance(inner := document.get(key), dict) else {}
    return document


def declared_dependencies(document: Mapping[str, Any], folder: Path, name: str) -> list[str] | None:
    """Those of a pyproject.toml. None where its backend works them out."""
    if not _is_strings(table(document, "project").get("dependencies", [])):
        raise InputError(f"{name}: project.dependencies is not a list of strings", "make it one")
    return _dependencies(document, _reader(folder))


def dependency_files(document: Mapping[str, Any], folder: Path) -> list[Path]:
    return [folder / name for name in _dependency_files(document)]


def _dependency_files(document: Mapping[str, Any]) -> list[str]:
    named = table(document, "tool", "setuptools", "dynamic", "dependencies").get("file", [])
    return list(map(str, named if isinstance(named, list) else [named]))


def _dependencies(document: Mapping[str, Any], read: _Reader) -> list[str] | None:
    if not (project := table(document, "project")):
        return None
    if "dependencies" not in project.get("dynamic", ()):
        return lines if _is_strings(lines := project.get("dependencies", [])) else None
    contents = [read(name) for name in _dependency_files(document)]
    return _lines("\n".join(map(str, contents))) if contents and None not in contents else None


def _of_project(read: _Reader) -> Metadata:
    """The first source that knows a field gives it."""
    sources = [_of_pkg_info(read("PKG-INFO") or "")]
    document = {}
    with suppress(tomllib.TOMLDecodeError):
        document = tomllib.loads(read("pyproject.toml") or "")
    sources += [_of_pyproject(document, read), _of_setuptools(read)]
    knowing = next((each for each in sources if each.requires is not None), sources[0])
    return replace(
        knowing,
        name=next(filter(None, (each.name for each in sources)), ""),
        version=next(filter(None, (each.version for each in sources)), ""),
        requires_python=next(filter(None, (each.requires_python for each in sources)), ""),
    )


def _of_pkg_info(content: str) -> Metadata:
    """Before version 2.2 it could leave dependencies out. One that lists some is believed, since
    setuptools calls them dynamic whenever setup.py holds them."""
    raw, found = parse_email(content)[0], parse(content)
    version = tuple(map(int, re.findall(r"\d+", raw.get("metadata_version", "0"))))
    is_dynamic = "requires-dist" in map(str.lower, raw.get("dynamic", ()))
    is_static = version >= _STATIC_SINCE and not is_dynamic
    return found if is_static or found.requires else replace(found, requires=None)


def _of_pyproject(document: Mapping[str, Any], read: _Reader) -> Metadata:
    project = table(document, "project") or table(document, "tool", "poetry")
    optional = table(project, "optional-dependencies")
    return _declared(project, "requires-python", _dependencies(document, read), optional)


def _of_setuptools(read: _Reader) -> Metadata:
    """setup.cfg, and the arguments of setup() that are written out. setup.py is only parsed."""
    config = configparser.ConfigParser(interpolation=None)
    with suppress(configparser.Error):
        config.read_string(read("setup.cfg") or "")
    sections = {name: dict(config[name]) for name in config.sections()}
    values: dict[str, Any] = sections.get("metadata", {}) | sections.get("options", {})
    values = {k: None if v.startswith(("file:", "attr:")) else v for k, v in values.items()}
    values["extras_require"] = sections.get("options.extras_require", {})
    script = read("setup.py")
    arguments = _setup_arguments(script) if script else {}
    values |= arguments or {}
    lines = values.get("install_requires", [])
    is_known = arguments is not None and bool(script or "options" in sections)
    lines = _lines(lines) if isinstance(lines, str) else lines
    optional = table(values, "extras_require")
    return _declared(values, "python_requires", lines if is_known else None, optional)


def _setup_arguments(script: str) -> dict[str, Any] | None:
    """Each is None if it is computed. None if the call itself is."""
    try:
        calls = [node for node in ast.walk(ast.parse(script)) if isinstance(node, ast.Call)]
    except (SyntaxError, ValueError):
        return None
    calls = [call for call in calls if ast.unparse(call.func).rpartition(".")[2] == "setup"]
    if len(calls) != 1 or any(each.arg in (None, "pbr") for each in calls[0].keywords):
        return None
    arguments: dict[str, Any] = dict.fromkeys(str(each.arg) for each in calls[0].keywords)
    for keyword in calls[0].keywords:
        with suppress(ValueError, TypeError):
            arguments[str(keyword.arg)] = ast.literal_eval(keyword.value)
    return arguments


def _with_egg_info(found: Metadata, requires: str, script: str) -> Metadata:
    """It is what setup.py said on the author's machine, so one that asks where it runs may say
    otherwise on the board."""
    is_asking = re.search(r"sys\.platform|sys\.version|platform\.|os\.name|/proc/", script)
    if is_asking and "install_requires" in script:
        return found
    sections: dict[str, list[str]] = {"": []}
    current = sections[""]
    for line in _lines(requires):
        if line.startswith("["):
            current = sections.setdefault(line.strip("[]"), [])
        else:
            current.append(line)
    declared = _declared({}, "", sections.pop(""), sections)
    return replace(found, requires=declared.requires, extras=declared.extras)


def _declared(
    values: Mapping[str, Any], python_key: str, lines: object, optional: Mapping[str, Any]
) -> Metadata:
    name, version, pythons = (str(values.get(key) or "") for key in ("name", "version", python_key))
    found = Metadata(canonicalize_name(name), version, requires_python=pythons)
    if not isinstance(lines, list | tuple) or not _is_strings(lines):
        return found
    lines, extras = list(lines), set()
    for key, more in optional.items():
        extra, _, condition = str(key).partition(":")  # setuptools lets a marker follow
        extras |= {canonicalize_name(extra)} - {""}
        for line in _lines(more) if isinstance(more, str) else more if _is_strings(more) else ():
            written, _, marker = line.partition(";")
            markers = filter(None, (marker, condition, extra and f'extra == "{extra}"'))
            lines.append(f"{written} ; " + " and ".join(f"({each})" for each in markers))
    return replace(found, requires=_requirements(lines), extras=frozenset(extras))


def _requirements(lines: Iterable[str]) -> tuple[Requirement, ...] | None:
    """Old releases have such specifiers as >=1.2.*, which the pip of most boards still takes."""
    mended = (re.sub(r"((?:[<>]=?|~=)\s*[\d.]*\d)\.?\*", r"\1", line) for line in lines)
    try:
        return tuple(map(Requirement, mended))
    except InvalidRequirement:
        return None


def _is_strings(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(each, str) for each in value)


def _lines(content: str) -> list[str]:
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in content.splitlines())
    return list(filter(None, lines))


def _reader(folder: Path) -> _Reader:
    def read(name: str) -> str | None:
        return text.decode((folder / name).read_bytes()) if (folder / name).is_file() else None

    return read


def _members(sdist: Path) -> dict[PurePosixPath, bytes | None]:
    """Every file's name, with the content of those that describe the project."""
    members: dict[PurePosixPath, bytes | None] = {}
    if sdist.suffix == ".zip":
        with zipfile.ZipFile(sdist) as zipped:
            for entry in (each for each in zipped.infolist() if not each.is_dir()):
                path = PurePosixPath(entry.filename)
                members[path] = zipped.read(entry) if _DESCRIBING.fullmatch(path.name) else None
        return members
    with tarfile.open(sdist) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            path = PurePosixPath(member.name)
            file = archive.extractfile(member) if _DESCRIBING.fullmatch(path.name) else None
            members[path] = file.read() if file else None
    return members
