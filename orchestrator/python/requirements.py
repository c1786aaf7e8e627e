"""What is asked for: requirements files, pyproject.toml and pylock.toml, read as pip reads them.

Nothing here asks an index or starts a process."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from urllib.parse import parse_qs, unquote, urljoin, urlsplit

from packaging.markers import Marker
from packaging.pylock import (
    Package,
    PackageSdist,
    PackageWheel,
    Pylock,
    PylockValidationError,
    is_valid_pylock_path,
)
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename

from orchestrator.host import credentials, text
from orchestrator.host.digest import long_digest
from orchestrator.host.errors import InputError, suggest
from orchestrator.python import metadata

ARCHIVES = (".whl", ".tar.gz", ".tgz", ".zip", ".tar.bz2", ".tar.xz", ".tar")

_SWITCHES = ("no-index", "pre", "prefer-binary", "require-hashes")
_ADDRESSES = ("index-url", "extra-index-url", "find-links", "trusted-host")
_FORMATS = ("no-binary", "only-binary")
_UNUSED = (
    "config-settings",
    "global-option",
    "install-option",
    "use-feature",
    "all-releases",
    "only-final",
    "uploaded-prior-to",
)
_OF_REQUIREMENTS = ("requirement", "constraint", "editable", "hash")
_OPTIONS = (*_SWITCHES, *_ADDRESSES, *_FORMATS, *_UNUSED, *_OF_REQUIREMENTS)
_SHORT = {"r": "requirement", "c": "constraint", "e": "editable", "i": "index-url"}
_SHORT |= {"f": "find-links", "C": "config-settings"}
_COMMENT = re.compile(r"(^|\s+)#.*")
_VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
_ADDRESS = re.compile(r"(?i)(https?|file|(git|hg|svn|bzr)\+\w+|git):")
_NAMED_ADDRESS = re.compile(r"[\w.-]+\s*(\[[^\]]*\])?\s*@")
_LONGEST_QUOTE = 120
_HOW = "write a line such as `numpy>=1.26`, `./folder` or `name @ https://...`"


@dataclass(frozen=True)
class Requirements:
    lines: tuple[str, ...] = ()
    """Each as a line of a requirements file."""
    files: tuple[Path, ...] = ()
    """Requirements files, pyproject.toml or pylock.toml."""
    folder: Path = Path()
    """What the paths in `lines` start from."""


@dataclass(frozen=True)
class Link:
    """A file that an index or a lock offers."""

    file_name: str
    address: str = field(repr=False)
    """It may hold a login."""
    sha256: str = ""
    requires_python: str = ""
    is_yanked: bool = False
    has_metadata: bool | None = None
    size: int = 0


@dataclass(frozen=True)
class Wanted:
    """One requirement or constraint."""

    place: str
    """As in requirements.txt:3."""
    name: str = ""
    """Normalised. Only a requirement with a `source` may lack it."""
    specifier: SpecifierSet = field(default_factory=SpecifierSet)
    extras: frozenset[str] = frozenset()
    marker: Marker | None = None
    source: Path | str | None = field(default=None, repr=False)
    """The file, folder or address that it names in place of an index."""
    hashes: tuple[str, ...] = ()
    """As in sha256:0f3c."""
    is_constraint: bool = False
    locked: tuple[Link, ...] | None = None
    """The files that a pylock.toml lists. Such a lock lists the dependencies too."""
    groups: frozenset[str] = frozenset()
    """A pylock.toml's default groups, which its markers may ask for."""

    def __str__(self) -> str:
        extras = f"[{','.join(sorted(self.extras))}]" if self.extras else ""
        return f"{self.name or self.source_name}{extras}{self.specifier}"

    @property
    def source_name(self) -> str:
        """The last part of its path, with a repository's revision."""
        if isinstance(self.source, str):
            return PurePosixPath(unquote(urlsplit(self.source).path)).name
        return self.source.name if self.source else ""


@dataclass
class Asked:
    wanted: list[Wanted] = field(default_factory=list)
    options: list[tuple[str, str]] = field(default_factory=list, repr=False)
    """pip's long names with their values, in the order that they were given."""
    conditions: list[tuple[str, SpecifierSet | tuple[Marker, ...]]] = field(default_factory=list)
    """Files, each with the Pythons that it is for, or with markers of which one must hold."""
    paths: list[Path] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)
    """A sentence for each thing that was written and has no effect here."""


def is_requirements_file(path: Path) -> bool:
    """By its name. Any text file may be one, as with `pip install -r`."""
    is_text = path.suffix.lower() in (".txt", ".in", ".pip") and path.name != "CMakeLists.txt"
    is_named = path.name.lower().startswith("requirements") and path.suffix in ("", ".lock")
    return (is_text or is_named or _is_toml(path)) and not path.is_dir()


def read(requirements: Requirements, remote: Callable[[str], bytes] | None = None) -> Asked:
    """`remote` gets a file that -r or -c names by its address. Without it, those are left out."""
    reader = _Reader(Path(os.path.abspath(requirements.folder)), remote)  # noqa: PTH100
    for line in requirements.lines:
        place = f'"{_shown_line(line)}"'
        reader.line(_COMMENT.sub("", line).strip(), place, reader.folder / "-", is_constraint=False)
    for file in requirements.files:
        reader.file(Path(os.path.abspath(file)), is_constraint=False)  # noqa: PTH100
    return reader.asked


def local_inputs(requirements: Requirements) -> tuple[Path, ...]:
    """Every file and folder of this machine that they name, however deeply. Some may not exist."""
    return tuple(dict.fromkeys(read(requirements).paths))


def asked_digest(requirements: Requirements) -> str:
    """The same wherever the files lie, whoever logs in, and however they are laid out or commented.
    What a local project depends on counts, and its code does not."""
    asked = read(requirements)
    shared = (e for e in asked.options if e[0] != "find-links" or not local_path(e[1]))
    options = [(key, _for_everyone(value, asked)) for key, value in shared if key != "trusted-host"]
    conditions = sorted(sorted(map(str, each)) for _, each in asked.conditions)
    return long_digest(sorted({str(_essence(e, asked)) for e in asked.wanted}), options, conditions)


def _for_everyone(address: str, asked: Asked) -> str:
    """A variable in an address is each machine's own mirror or token."""
    for name in filter(os.environ.get, asked.variables):
        address = address.replace(os.environ[name], name)
    return credentials.without_secrets(address)


def _essence(wanted: Wanted, asked: Asked) -> list[object]:
    source: list[object] = [wanted.source_name]
    if isinstance(wanted.source, str):
        source += (_for_everyone(each, asked) for each in wanted.source.partition("#"))
    elif wanted.source and wanted.source.is_dir():
        found = metadata.of_folder(wanted.source)
        requires = sorted(map(str, found.requires or ()))
        source = [found.name, found.version, found.requires_python, requires]
    hashes = sorted({*wanted.hashes, *(each.sha256 for each in wanted.locked or ())})
    named = [wanted.name, sorted(wanted.extras), sorted(map(str, wanted.specifier))]
    return [*named, str(wanted.marker or ""), source, hashes, wanted.is_constraint]


def _is_toml(path: Path) -> bool:
    return path.name == "pyproject.toml" or is_valid_pylock_path(path)


def wanted_from(requirement: Requirement, place: str) -> Wanted:
    source = requirement.url and (local_path(requirement.url) or requirement.url)
    extras = frozenset(map(canonicalize_name, requirement.extras))
    name = canonicalize_name(requirement.name)
    return Wanted(place, name, requirement.specifier, extras, requirement.marker, source)


def local_path(address: str) -> Path | None:
    try:
        parts = urlsplit(address)
    except ValueError:
        message = f"{credentials.without_secrets(address)} is not a valid address"
        raise InputError(message, "in a password, write any special sign as %XX") from None
    if parts.scheme not in ("", "file"):
        return None
    return Path(unquote(parts.path), *parse_qs(parts.fragment).get("subdirectory", ()))


class _Reader:
    def __init__(self, folder: Path, remote: Callable[[str], bytes] | None) -> None:
        self.folder = folder
        self.asked = Asked()
        self._remote = remote
        self._open: list[Path | str] = []

    def file(self, file: Path | str, *, is_constraint: bool, named_at: str = "") -> None:
        name = self._shown(file)
        if (identity := file.resolve() if isinstance(file, Path) else file) in self._open:
            raise InputError(f"{named_at}: {name} includes itself", "remove that line")
        if isinstance(file, Path):
            self.asked.paths.append(file)
            try:
                content = text.decode(file.read_bytes())
            except OSError as error:
                lead = f"{named_at}: " if named_at else ""
                message = f"{lead}cannot read {name}: {error.strerror}"
                raise InputError(message, "check the path") from None
        else:
            content = text.decode(self._remote(file)) if self._remote else ""
        self._open.append(identity)
        if isinstance(file, Path) and _is_toml(file):
            (self._pyproject if file.name == "pyproject.toml" else self._pylock)(file, content)
        else:
            for number, line in _logical_lines(content):
                self.line(line, f"{name}:{number}", file, is_constraint=is_constraint)
        self._open.pop()

    def line(self, line: str, place: str, file: Path | str, *, is_constraint: bool) -> None:
        self.asked.variables += _VARIABLE.findall(line)
        expanded = _VARIABLE.sub(lambda match: os.environ.get(match[1]) or match[0], line)
        if "\0" in line:
            raise InputError(f"{place}: this is not text", "name a requirements file")
        written, *rest = re.split(r"(?:^|\s)(?=-)", expanded, maxsplit=1)
        hashes = []
        for option, value in _options("".join(rest), place):
            if option == "editable":
                written = value
            elif option == "hash":
                hashes.append(_hash(value, place))
            elif option in _UNUSED or written:  # pip too takes no other beside a requirement
                self.asked.unused.append(f"{place}: --{option} is not used")
            elif option in ("requirement", "constraint"):
                nested = self._beside(file, value)
                self.file(nested, is_constraint=option == "constraint", named_at=place)
            elif option == "find-links" and (path := local_path(value)):
                self.asked.paths.append(path := self._found(_home(path), file, Path.exists))
                self.asked.options.append((option, str(path)))
            else:
                self.asked.options.append((option, value))
        if written.strip():
            wanted = _parse(written.strip(), place, line)
            self._add(replace(wanted, hashes=tuple(hashes), is_constraint=is_constraint), file)

    def _add(self, wanted: Wanted, file: Path | str) -> None:
        if isinstance(wanted.source, Path):
            path = self._found(wanted.source, file, lambda p: p.is_file() or metadata.is_project(p))
            self.asked.paths.append(path)
            wanted = replace(wanted, source=path)
        self.asked.wanted.append(wanted)

    def _found(self, path: Path, file: Path | str, fits: Callable[[Path], bool]) -> Path:
        """pip starts from where it is run, which is most often the file's own folder."""
        folders = [file.parent, self.folder] if isinstance(file, Path) else [self.folder]
        places = [Path(os.path.normpath(folder / path)) for folder in folders]
        return next(filter(fits, places), places[-1])

    def _beside(self, file: Path | str, name: str) -> Path | str:
        if _ADDRESS.match(name):
            return local_path(name) or name
        return urljoin(file, name) if isinstance(file, str) else file.parent / name

    def _shown(self, file: Path | str) -> str:
        if isinstance(file, str):
            return credentials.without_secrets(file)
        return os.path.relpath(file, self.folder) if file.is_relative_to(self.folder) else str(file)

    def _pyproject(self, file: Path, content: str) -> None:
        name, document = self._shown(file), metadata.toml(content, self._shown(file))
        if (lines := metadata.declared_dependencies(document, file.parent, name)) is None:
            raise InputError(
                f"{name} does not list its dependencies under [project]",
                "list them there, or export them to a requirements.txt or pylock.toml",
            )
        self.asked.paths += metadata.dependency_files(document, file.parent)
        for line in lines:
            self._add(_parse(line, name, line), file)
        if pythons := document["project"].get("requires-python"):
            self.asked.conditions.append((name, metadata.specifier(str(pythons))))
        for keys in (
            ("project", "optional-dependencies"),
            ("dependency-groups",),
            *(("tool", "uv", key) for key in ("sources", "index", "override-dependencies")),
            *(("tool", tool, "source") for tool in ("poetry", "pdm")),
        ):
            if metadata.table(document, *keys[:-1]).get(keys[-1]):
                self.asked.unused.append(f"{name}: {'.'.join(keys)} is not used")

    def _pylock(self, file: Path, content: str) -> None:
        name = self._shown(file)
        try:
            lock = Pylock.from_dict(metadata.toml(content, name))
        except PylockValidationError as error:
            message = f"{name} is not a valid lock: {credentials.masked(str(error))}"
            raise InputError(message, "write it again with the tool that made it") from None
        conditions = (lock.requires_python, tuple(lock.environments or ()))
        self.asked.conditions += [(name, each) for each in conditions if each]
        for package in lock.packages:
            wanted = _locked(package, name, file.parent)
            links = (local_path(link.address) for link in wanted.locked or ())
            self.asked.paths += filter(None, links)
            self._add(replace(wanted, groups=frozenset(lock.default_groups or ())), file)


def _locked(package: Package, place: str, folder: Path) -> Wanted:
    def address(path: str | None, url: str | None) -> str:
        return (folder / path).as_uri() if path else url or ""

    def sha256(hashes: Mapping[str, str]) -> str:
        return hashes.get("sha256", "").lower()

    files: list[PackageWheel | PackageSdist] = [*(package.wheels or ())]
    files += [package.sdist] if package.sdist else []
    links = tuple(Link(f.filename, address(f.path, f.url), sha256(f.hashes)) for f in files)
    specifier = SpecifierSet(f"=={package.version}" if package.version else "")
    wanted = Wanted(place, package.name, specifier, marker=package.marker, locked=links)
    if vcs := package.vcs:
        source = f"{vcs.type}+{address(vcs.path, vcs.url)}@{vcs.commit_id}"
    elif archive := package.archive:
        source = address(archive.path, archive.url)
        wanted = replace(wanted, hashes=tuple(map(":".join, archive.hashes.items())))
    elif package.directory:
        source = address(package.directory.path, None)
    else:
        return wanted
    if (origin := package.vcs or package.archive or package.directory) and origin.subdirectory:
        source += f"#subdirectory={origin.subdirectory}"
    return replace(wanted, source=local_path(source) or source)


def _logical_lines(content: str) -> Iterator[tuple[int, str]]:
    """Continued lines are joined before comments are removed, and a comment's line ends one."""
    joined, first = "", 0
    for number, line in enumerate([*content.splitlines(), ""], 1):
        first, is_comment = first or number, line.lstrip().startswith("#")
        if line.rstrip().endswith("\\") and not is_comment:
            joined += line.rstrip().removesuffix("\\")
            continue
        if whole := _COMMENT.sub("", joined + ("" if is_comment else line)).strip():
            yield first, whole
        joined, first = "", 0


def _options(written: str, place: str) -> Iterator[tuple[str, str]]:
    try:
        words = iter(shlex.split(written))
    except ValueError:
        raise InputError(f"{place}: a quotation mark is not closed", "close it") from None
    for word in words:
        if word.startswith("--"):
            name, _, value = word[2:].partition("=")
            longer = [each for each in _OPTIONS if each.startswith(name)]
            name = longer[0] if len(longer) == 1 else name
        elif word.startswith("-"):
            name, value = _SHORT.get(word[1:2], word[1:2]), word[2:]
        else:
            continue  # as pip does
        if name not in _OPTIONS:
            shown = credentials.masked(word.partition("=")[0])
            hint = suggest(f"--{name}", (f"--{each}" for each in _OPTIONS))
            raise InputError(f"{place}: a requirements file has no option {shown}", hint)
        if name not in _SWITCHES and not (value := value or next(words, "")):
            raise InputError(f"{place}: --{name} has no value", "add it, or remove the option")
        yield name, value


def _hash(value: str, place: str) -> str:
    if not re.fullmatch(r"sha(256|384|512):[0-9a-f]+", value.lower()):
        raise InputError(f'{place}: "{value}" is not a hash', "write --hash=sha256:HEX")
    return value.lower()


def _shown_line(line: str) -> str:
    shown = " ".join(map(credentials.without_secrets, line.split()))
    return "".join(filter(str.isprintable, shown))[:_LONGEST_QUOTE]


def _home(path: Path | str) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 - which leaves an unknown user's name


def _parse(written: str, place: str, line: str) -> Wanted:
    """`line` is as it stands in the file, with its variables."""
    first = written.partition(";")[0].strip()
    is_path = first.startswith(".") or "/" in first or first.partition("[")[0].endswith(ARCHIVES)
    try:
        if _NAMED_ADDRESS.match(written) or not (is_path or _ADDRESS.match(written)):
            return wanted_from(Requirement(written), place)
        return _unnamed(written, place)
    except ValueError:
        shown, hint = _shown_line(line), _HOW
        if unset := _VARIABLE.search(written):
            hint = f"set the variable {unset[1]}"
        elif re.fullmatch(r"[\w.-]+\s*=\s*\d[^=]*|[\w.-]+\s+\d\S*", written):
            hint = "write == before the version"
        raise InputError(f'{place}: "{shown}" is not a requirement', hint) from None


def _unnamed(written: str, place: str) -> Wanted:
    """A path or an address, with any extras and marker."""
    is_address = bool(_ADDRESS.match(written))
    location, _, marker = (each.strip() for each in written.partition("; " if is_address else ";"))
    extras = ""
    if not is_address and (match := re.fullmatch(r"(.+)(\[[^\]]+\])", location)):
        location, extras = match.groups()
    source = (local_path(location) or location) if is_address else _home(location)
    egg = parse_qs(urlsplit(location).fragment).get("egg", [""])[0] if is_address else ""
    named = Requirement(f"{egg or 'unnamed'}{extras}{f'; {marker}' if marker else ''}")
    wanted = replace(wanted_from(named, place), source=source)
    with suppress(ValueError):
        return replace(wanted, name=parse_wheel_filename(wanted.source_name)[0])
    return wanted if egg else replace(wanted, name="")
