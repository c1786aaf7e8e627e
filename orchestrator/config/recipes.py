"""What each recipe says of itself in its conandata.yml: those we ship, and a project's own."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import Annotated

import yaml
from msgspec import field

from orchestrator.config.archives import (
    Archive,
    ArchiveEntry,
    UrlSource,
    read_address,
    read_checksum,
)
from orchestrator.config.declaration import (
    Document,
    Section,
    Unchecked,
    Words,
    keys_of,
    one_of,
    parsed,
)
from orchestrator.config.values import Located, MaybePath, Place, Text, ValueOrList
from orchestrator.contract.target import Arch
from orchestrator.host.data import data_dir
from orchestrator.host.errors import InputError, nearest

ALL = "all"
PROJECT_FOLDER = "recipes"
NAME = re.compile(r"[a-z0-9_][a-z0-9_+.-]{1,100}")
"""What Conan takes as a package's name or version."""

_CLASS_VERSION = re.compile(r"""(?m)^\s+version\s*=\s*["']([^"']+)["']""")
_RANGE = re.compile(r"(?P<first>\d[\d.]*) *(?:(?P<open>on)|to +(?P<last>\d[\d.]*))?")
_NUMBERS = r"\d{1,9}(\.\d{1,9})*"
_COMMIT = re.compile(r"(?=.*[a-f])[0-9a-f]{7,40}")


class Compatibility(Enum):
    TESTED = auto()
    UNTESTED = auto()
    WRONG = auto()


@dataclass(frozen=True)
class VersionRange:
    """`1.3 to 1.4` holds 1.4.2 too; `1.20 on` has no end."""

    first: str
    last: str | None

    def holds(self, version: str) -> bool:
        numbers = _numbers(version)
        if self.last and numbers[: len(_numbers(self.last))] > _numbers(self.last):
            return False
        return bool(numbers) and _without_zeros(numbers) >= _without_zeros(_numbers(self.first))

    def __str__(self) -> str:
        if self.last == self.first:
            return self.first
        return f"{self.first} to {self.last}" if self.last else f"{self.first} on"


def _range(text: Text) -> VersionRange:
    if (match := _RANGE.fullmatch(text.text())) is None:
        raise text.error(
            f'"{text.text()}" is not a range of versions', 'write "1.2", "1.2 to 1.4" or "1.2 on"'
        )
    return VersionRange(match["first"], None if match["open"] else match["last"] or match["first"])


def _pairs(written: Mapping[Text, Text]) -> tuple[tuple[VersionRange, VersionRange], ...]:
    return tuple((_range(ours), _range(theirs)) for ours, theirs in written.items())


OptionValue = ValueOrList[MaybePath]
Options = Located[Mapping[str, OptionValue]]
"""As written. Only their recipe can tell their names and types."""


class DependencyEntry(Section, frozen=True, kw_only=True):
    """What one recipe needs of another."""

    UNREAD = ("tool",)  # the recipe's own

    when: str | None = None
    """The boolean option that turns it on."""
    options: Options | None = None
    """What it is built with, unless the manifest lists it."""
    same_version: bool = False
    tested: Mapping[str, tuple[str, ...]] = {}
    """Its versions that have been built and run with each of ours."""
    pairs: Annotated[
        tuple[tuple[VersionRange, VersionRange], ...], parsed(_pairs, Mapping[Text, Text])
    ] = ()
    """A range of our versions takes only that range of its."""


class Dependency(DependencyEntry, frozen=True):
    name: str

    def fit(self, ours: str, theirs: str | None) -> Compatibility:
        if theirs is None:
            return Compatibility.UNTESTED
        if self.same_version:
            return Compatibility.TESTED if same_release(ours, theirs) else Compatibility.WRONG
        if theirs in self.tested.get(ours, ()):
            return Compatibility.TESTED
        taken = [other for own, other in self.pairs if own.holds(ours)]
        if taken and _numbers(theirs) and not any(each.holds(theirs) for each in taken):
            return Compatibility.WRONG
        return Compatibility.UNTESTED

    def preferred(self, ours: str) -> tuple[str, ...]:
        return (ours,) if self.same_version else self.tested.get(ours, ())


def _dependencies(written: Sequence[str] | Mapping[str, DependencyEntry]) -> tuple[Dependency, ...]:
    if isinstance(written, Mapping):
        return tuple(entry.extended(Dependency, name=name) for name, entry in written.items())
    return tuple(map(Dependency, written))


@dataclass(frozen=True)
class Option:
    type: str
    values: tuple[str, ...]
    default: str = ""

    def read(self, written: OptionValue) -> str:
        """The value as Conan spells it. Lists are sorted, so that order cannot cost a build."""
        whole = written.whole
        if self.type == "boolean":
            return str(whole.boolean())
        if self.type == "choice":
            return whole.choice(self.values)
        words = [word for item in written.items for word in item.words()]
        if not (chosen := {word.choice((*self.values, ALL)) for word in words}):
            raise whole.error(f"{whole.key} is empty", "list at least one, or remove the line")
        return ALL if ALL in chosen or chosen == set(self.values) else ",".join(sorted(chosen))


class OptionEntry(Section, frozen=True):
    type: Annotated[str, one_of(("boolean", "choice", "list"))]
    default: OptionValue
    values: tuple[str, ...] = ()

    def option(self) -> Option:
        return Option(self.type, self.values, Option(self.type, self.values).read(self.default))


def _gibibytes(text: Text) -> float:
    if not re.fullmatch(r"\d{1,4}(\.\d+)?", text.text()) or not float(text.text()):
        raise text.invalid("write GiB, such as 2.2")
    return float(text.text())


class RecipeSection(Section, frozen=True, kw_only=True):
    """The key `crossarm` of a conandata.yml."""

    UNREAD = ("process",)  # the recipe's own

    description: str
    versions: tuple[str, ...]
    """The default comes first."""
    cpu: Annotated[str, one_of(("baseline", "exact"))]
    architectures: Annotated[
        tuple[Arch, ...], parsed(lambda listed: listed or tuple(Arch), Words[Arch])
    ] = tuple(Arch)
    kind: Annotated[str, one_of(("library", "shared-library", "tool"))] = "library"
    gibibytes_per_job: Annotated[float, parsed(_gibibytes)] = field(default=1, name="memory")
    libraries: tuple[str, ...] = ()
    header_folders: tuple[str, ...] = field(default=(), name="headers")
    programs: tuple[str, ...] = ()
    """What it needs on the build machine."""
    ships: tuple[str, ...] = ()
    """Its own programs, which a project may stage."""
    features: tuple[str, ...] = ()
    """The CPU features that it has kernels for, so that a toolchain must know them."""
    options: Mapping[str, Annotated[Option, parsed(OptionEntry.option, OptionEntry)]] = {}
    needs: Annotated[
        tuple[Dependency, ...], parsed(_dependencies, Words[str] | Mapping[str, DependencyEntry])
    ] = field(default=(), name="requires")

    def check(self) -> None:
        switches = [name for name, option in self.options.items() if option.type == "boolean"]
        for need in self.needs:
            if need.when and need.when not in switches:
                raise self.place_of("requires").error(
                    f'{need.name} is required when "{need.when}", which is no boolean option',
                    "name one, or remove 'when'",
                )
        if not self.versions:
            raise self.place_of("versions").error("it lists no version", 'write versions: ["1.0"]')


class _Patch(Section, frozen=True):
    patch_file: str
    # The rest are Conan's, and only describe the patch.
    patch_description: str = ""
    patch_type: str = ""
    patch_source: str = ""


_Archives = Mapping[str, Annotated[Archive, parsed(ArchiveEntry.archive, ArchiveEntry)]]


class _Conandata(Section, frozen=True):
    IS_FOREIGN = True

    crossarm: RecipeSection
    sources: _Archives = field(default_factory=dict)
    parts: _Archives = field(default_factory=dict)
    patches: Mapping[str, tuple[_Patch, ...]] = {}

    def check(self) -> None:
        for version in self.crossarm.versions:
            if self.has("sources") and version not in self.sources:
                raise self.place_of("sources").error(
                    f"sources has no version {version}", "add it, or remove it from versions"
                )


class _ConanCenterSource(Section, frozen=True):
    IS_FOREIGN = True

    url: Unchecked[tuple[Text, ...]] = ()
    sha256: Unchecked[Text] | None = None


class Recipe(RecipeSection, frozen=True, kw_only=True):
    name: str
    folder: Path
    sources: Mapping[str, Archive] = {}
    parts: tuple[Archive, ...] = ()
    is_plain: bool = False
    """An ordinary Conan recipe, which tells crossarm nothing."""

    @property
    def is_tool(self) -> bool:
        return self.kind == "tool"

    @property
    def dispatches(self) -> bool:
        """Whether it is built for the baseline CPU, and picks its kernels as it runs."""
        return self.cpu == "baseline"


def recipes() -> dict[str, Recipe]:
    return {name: _shipped(name) for name in _shipped_folders()}


@cache
def _shipped_folders() -> dict[str, Path]:
    files = sorted(data_dir("recipes").glob("*/conandata.yml"))
    return {file.parent.name: file.parent for file in files}


@cache
def _shipped(name: str) -> Recipe:
    return _recipe(_shipped_folders()[name])


@dataclass(frozen=True)
class RecipeIndex:
    """A project's own recipes come before ours. They are read only when asked for."""

    project: Path | None = None

    def names(self) -> list[str]:
        return sorted({*_shipped_folders(), *self.own_folders()})

    def __getitem__(self, name: str) -> Recipe:
        if (folder := self.own_folders().get(name)) is None:
            return _shipped(name)
        recipe = _recipe(folder)
        if not recipe.is_plain:
            _check_as_conan_reads(folder / "conandata.yml")
        return recipe

    def own_folders(self) -> dict[str, Path]:
        files = (self.project / PROJECT_FOLDER).glob("*/conanfile.py") if self.project else ()
        return {file.parent.name: file.parent for file in files}


def _recipe(folder: Path) -> Recipe:
    if not NAME.fullmatch(folder.name):
        raise Place(str(folder / "conanfile.py"), 1).error(
            f'Conan cannot name a package "{folder.name}"',
            "rename the folder, with two or more lower-case letters, digits, '.', '-' or '_'",
        )
    file = folder / "conandata.yml"
    if not file.exists():
        return _plain(folder, ())
    document = Document.load(file)
    _check_top_level(folder, keys := document.places())
    if "crossarm" not in keys:
        return _plain(folder, document.places("sources") if "sources" in keys else ())
    data = document.read(_Conandata)
    parts = tuple(data.parts.values())
    return data.crossarm.extended(
        Recipe, name=folder.name, folder=folder, sources=data.sources, parts=parts
    )


def plain_sources(recipe: Recipe, version: str) -> list[Archive]:
    """As ConanCenter's recipes list them. Any other layout is the recipe's own affair."""
    found: list[Archive] = []
    with suppress(InputError, KeyError):
        document = Document.load(recipe.folder / "conandata.yml")
        for each in document.read(tuple[Place | _ConanCenterSource, ...], "sources", version):
            if isinstance(each, Place) or not (each.url and each.sha256):
                break
            url, *others = map(read_address, each.url)
            found.append(UrlSource(url, read_checksum(each.sha256), tuple(others)))
    return found


def _check_top_level(folder: Path, keys: Mapping[str, Place]) -> None:
    """A recipe may keep data of its own there, so only a near miss that it never names is wrong."""
    ours = keys_of(_Conandata) if "crossarm" in keys else ("crossarm",)
    for key, place in keys.items():
        near = None if key in ours else nearest(key, ours, cutoff=0.8)
        if near and not re.search(f"[\"']{re.escape(key)}[\"']", _conanfile(folder)):
            raise place.error(f'unknown key "{key}"', f'did you mean "{near}"?')


def _conanfile(folder: Path) -> str:
    return (folder / "conanfile.py").read_text(encoding="utf-8", errors="replace")


def _plain(folder: Path, listed: Iterable[str]) -> Recipe:
    return Recipe(
        name=folder.name,
        folder=folder,
        description="The project's own",
        versions=tuple(_CLASS_VERSION.findall(_conanfile(folder))[:1] or listed),
        cpu="exact",
        programs=("make",),
        is_plain=True,
    )


def _check_as_conan_reads(file: Path) -> None:
    """Conan reads the file too, and forgives none of the short forms that a manifest may use."""
    document = Document.load(file)
    root = document.places()
    try:
        data = yaml.safe_load(file.read_bytes().decode("utf-8-sig"))
    except (ValueError, yaml.YAMLError):
        raise Place(root["crossarm"].file, 1).error(
            "Conan cannot read this file", "save it as UTF-8, with plain spaces and no tabs"
        ) from None
    about, places = data["crossarm"], document.places("crossarm")
    for key, place in places.items():
        if key not in (*keys_of(RecipeSection), *RecipeSection.UNREAD):
            raise place.error(f'Conan does not know the key "{key}"', "write it in lower case")
    for key in ("versions", "requires", "architectures", "options"):
        if key in places and not isinstance(about[key], list | dict):
            raise places[key].error(
                f"{places[key].key} is empty or a single value",
                "put a list in brackets, or remove the line",
            )
    keyed = [(root[key], data[key]) for key in ("sources", "patches") if key in root]
    for place, versions in [(places["versions"], about["versions"]), *keyed]:
        if versions is None:
            raise place.error(f"{place.key} is empty", "fill it, or remove the line")
        if not isinstance(versions, list | dict) or not all(isinstance(v, str) for v in versions):
            raise place.error(
                f"Conan does not read the versions in {place.key} as text",
                'put each in quotes, such as "2.0"',
            )


def same_release(one: str, other: str) -> bool:
    """1.21 is 1.21.0, and 24.7 is 24.07."""
    if not all(re.fullmatch(_NUMBERS, each) for each in (one, other)):
        return one == other
    return _without_zeros(_numbers(one)) == _without_zeros(_numbers(other))


def _without_zeros(numbers: tuple[int, ...]) -> tuple[int, ...]:
    while numbers[-1:] == (0,):
        numbers = numbers[:-1]
    return numbers


def _numbers(version: str) -> tuple[int, ...]:
    """The numbers that a version starts with: 24.11 of 24.11-rc1, none of main or a commit."""
    start = None if _COMMIT.fullmatch(version) else re.match(_NUMBERS, version)
    return tuple(map(int, start[0].split("."))) if start else ()
