"""The manifest's `prebuilt` section: libraries that somebody else compiled."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, cast

from orchestrator.config import requirements, selectors
from orchestrator.config.archives import read_address, read_checksum, refuse_address
from orchestrator.config.catalogue import Release, catalogue
from orchestrator.config.document import Node, Place, spelled
from orchestrator.config.lock import entries as locked
from orchestrator.config.lock.entries import Lock
from orchestrator.config.recipes import Recipe
from orchestrator.config.selectors import PerTarget
from orchestrator.contract.inputs import OnMismatch
from orchestrator.contract.target import Arch, Target
from orchestrator.host.errors import suggest

Kind = Literal["path", "url", "wheel", "debian"]

_KINDS = ("path", "url", "wheel", "debian")
SOURCE_KEYS = (*_KINDS, "sha256", "sha1")
HEADER_KEYS = (*SOURCE_KEYS, "recipe", "version", "folders", "files")
KEYS = (
    *SOURCE_KEYS,
    *("release", "with", "libraries", "plugins", "flavour", "headers", "cmake_aliases"),
    *("whole_archive", "always_link", "on_mismatch", "rebuild", "note", "only"),
)
REBUILD_KEYS = ("recipe", "version", "options")

_RELEASE = re.compile(r"v?\d+(\.\d+)+")
_CMAKE_TARGET = re.compile(r"[A-Za-z0-9_.+-]+(::[A-Za-z0-9_.+-]+)*")


@dataclass(frozen=True)
class Source:
    kind: Kind
    location: PerTarget
    sha256: PerTarget | None
    sha1: PerTarget | None = None
    """How Debian's snapshot archive names the file."""


@dataclass(frozen=True)
class Headers:
    """With neither a source nor a recipe, they are beside the libraries."""

    source: Source | None = None
    recipe: Recipe | None = None
    version: str | None = None
    folders: tuple[Node, ...] = ()
    files: tuple[Node, ...] = ()


@dataclass(frozen=True)
class Prebuilt:
    name: str
    place: Place
    source: Source
    companions: tuple[Source, ...]
    """Further sources, for a library that its maker publishes in parts."""
    libraries: tuple[Node, ...]
    plugins: tuple[Node, ...]
    flavour: PerTarget | None
    headers: Headers
    cmake_aliases: tuple[str, ...]
    whole_archive: bool | None
    always_link: tuple[Node, ...]
    on_mismatch: OnMismatch
    rebuild: Mapping[str, Node]
    """Read once the recipe is known, which may take a look at the libraries."""
    note: str | None
    only: frozenset[str]
    builds: Mapping[Arch, "Prebuilt"] = field(default_factory=dict)
    """For a release from the catalogue, the entry on each architecture that has it."""
    release: str = ""
    """Its version in the catalogue."""
    at_release: Callable[[str], "Prebuilt | None"] | None = field(default=None, compare=False)
    """Set where the manifest leaves the release open, so that a lock can settle it."""

    @property
    def package_name(self) -> str:
        return self.name.lower()

    def for_target(self, target: Target, lock: Lock) -> "Prebuilt":
        for entry in lock.of(locked.Kind.PREBUILT, self.name):
            if self.at_release and (kept := self.at_release(entry.version)):
                return kept.for_target(target, lock)
        if self.builds and target.arch not in self.builds:
            listed = ", ".join(self.builds)
            raise self.place.error(
                f"the catalogue has {self.name} only for {listed}, "
                f"and {target.name} is {target.arch}",
                f"add 'only: [{listed}]' to it, or choose another target",
            )
        return self.builds.get(target.arch, self)


def read_prebuilts(node: Node) -> tuple[Prebuilt, ...]:
    found: dict[str, Prebuilt] = {}
    for name, settings in requirements.named_settings(node):
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.+-]{1,63}", name):
            raise settings.error(
                f'"{name}" cannot name a package',
                "use 2 to 64 letters, digits and _.+- as find_package will be given this name",
            )
        if first := found.get(name.lower()):
            raise settings.error(
                f'duplicate key "{name}", first given at {first.place}', "remove one"
            )
        found[name.lower()] = _prebuilt(name, settings)
    return tuple(found.values())


def rebuild_requirement(prebuilt: Prebuilt, recipe: Recipe) -> requirements.Requirement:
    return requirements.Requirement(
        recipe=recipe,
        version=requirements.read_version(recipe, prebuilt.rebuild.get("version")),
        options=requirements.read_options(recipe, prebuilt.rebuild.get("options")),
        place=prebuilt.place,
    )


def named_recipe(prebuilt: Prebuilt) -> Recipe | None:
    """The recipe that the manifest says, or the prebuilt's own name suggests, can rebuild it."""
    choices = requirements.library_recipes()
    if node := prebuilt.rebuild.get("recipe"):
        return choices[node.choice(choices)]
    return choices.get(prebuilt.package_name)


def _own_fields(name: str, node: Node) -> dict[str, Node]:
    if not isinstance(node.value, str):
        return node.fields(KEYS)
    is_release = spelled(name, catalogue()) and _RELEASE.fullmatch(node.value)
    return {"release" if is_release else "path": node}


def _release(name: str, node: Node, fields: Mapping[str, Node]) -> Release | None:
    if kind := next((kind for kind in _KINDS if kind in fields), None):
        if "release" in fields:
            raise node.error(f"{node.label} has both release and {kind}", "keep one of them")
        return None
    if (listed := spelled(name, catalogue())) is None:
        raise node.error(
            f"{node.label} does not say where it is, and the catalogue has no such name",
            f"add one of: {', '.join(_KINDS)}. From the catalogue, {suggest(name, catalogue())}",
        )
    if stray := fields.get("sha256") or fields.get("sha1"):
        raise stray.error(
            f"{stray.label} belongs to no file", f"remove it, or add one of: {', '.join(_KINDS)}"
        )
    return catalogue()[listed].release(fields.get("release"))


def _prebuilt(name: str, node: Node) -> Prebuilt:
    fields = _own_fields(name, node)
    if (release := _release(name, node, fields)) is None:
        return _from_fields(name, node, fields)
    releases = catalogue()[spelled(name, catalogue()) or name].releases

    def at_release(version: str) -> Prebuilt | None:
        if version not in releases:
            return None
        builds = {
            arch: replace(_from_fields(name, node, settings.fields(KEYS) | fields), release=version)
            for arch, settings in releases[version].settings.items()
        }
        return replace(next(iter(builds.values())), builds=builds)

    chosen = cast(Prebuilt, at_release(release.version))
    return chosen if "release" in fields else replace(chosen, at_release=at_release)


def _from_fields(name: str, node: Node, fields: Mapping[str, Node]) -> Prebuilt:
    def listed(key: str) -> tuple[Node, ...]:
        return selectors.read_plain(fields[key]).items() if key in fields else ()

    flavour = fields.get("flavour")
    on_mismatch = fields["on_mismatch"].choice(OnMismatch) if "on_mismatch" in fields else "refuse"
    prebuilt = Prebuilt(
        name=name,
        place=node.place,
        source=_required_source(node, fields),
        companions=tuple(map(_companion, fields["with"].items() if "with" in fields else ())),
        libraries=listed("libraries"),
        plugins=listed("plugins"),
        flavour=selectors.read_plain_per_target(flavour) if flavour else None,
        headers=_headers(fields["headers"]) if "headers" in fields else Headers(),
        cmake_aliases=tuple(map(_cmake_alias, listed("cmake_aliases"))),
        whole_archive=fields["whole_archive"].switch() if "whole_archive" in fields else None,
        always_link=listed("always_link"),
        on_mismatch=OnMismatch(on_mismatch),
        rebuild=fields["rebuild"].fields(REBUILD_KEYS) if "rebuild" in fields else {},
        note=fields["note"].text() if "note" in fields else None,
        only=selectors.read_only(fields.get("only")),
    )
    if recipe := named_recipe(prebuilt):
        rebuild_requirement(prebuilt, recipe)  # so that a wrong option is reported at once
    else:
        _check_for_any_recipe(prebuilt.rebuild)
    return prebuilt


def _check_for_any_recipe(rebuild: Mapping[str, Node]) -> None:
    """Only the libraries will show which recipe it is."""
    values = [rebuild["version"]] if "version" in rebuild else []
    if options := rebuild.get("options"):
        known = {name for each in requirements.library_recipes().values() for name in each.options}
        values += options.fields(sorted(known), noun="option").values()
    for value in values:
        selectors.read_plain(value)


def _companion(node: Node) -> Source:
    fields = {"path": node} if isinstance(node.value, str) else node.fields(SOURCE_KEYS)
    return _required_source(node, fields)


def _cmake_alias(node: Node) -> str:
    if not _CMAKE_TARGET.fullmatch(node.text()):
        raise node.error(
            f'"{node.text()}" cannot name a CMake target', "write a name such as vendor::runtime"
        )
    return node.text()


def _headers(node: Node) -> Headers:
    fields = {"path": node} if isinstance(node.value, str) else node.fields(HEADER_KEYS)
    source = _source(node, fields)
    folders = selectors.read_plain(fields["folders"]).items() if "folders" in fields else ()
    files = selectors.read_plain(fields["files"]).items() if "files" in fields else ()
    if "recipe" not in fields:
        version = fields["version"].text().removeprefix("v") if "version" in fields else None
        return Headers(source, None, version, folders, files)
    if source:
        raise node.error(f"{node.label} has both recipe and {source.kind}", "keep one of them")
    choices = {name: each for name, each in requirements.library_recipes().items() if each.sources}
    recipe = choices[fields["recipe"].choice(choices)]
    version = requirements.read_version(recipe, fields.get("version"))
    return Headers(None, recipe, version, folders, files)


def _required_source(node: Node, fields: Mapping[str, Node]) -> Source:
    if (source := _source(node, fields)) is None:
        raise node.error(
            f"{node.label} does not say where it is", f"add one of: {', '.join(_KINDS)}"
        )
    return source


def _source(node: Node, fields: Mapping[str, Node]) -> Source | None:
    kinds = [kind for kind in _KINDS if kind in fields]
    if len(kinds) > 1:
        raise node.error(f"{node.label} has both {kinds[0]} and {kinds[1]}", "keep one of them")
    sha256 = _checksum(fields.get("sha256"), "SHA-256")
    sha1 = _checksum(fields.get("sha1"), "SHA-1")
    if not kinds:
        return None
    location = selectors.read_per_target(fields[kinds[0]])
    for _, each in location.values:
        if isinstance(each.value, tuple):
            raise each.error(
                f"{each.label} must be one value, not a list",
                "name one file here, and a library's further parts under the entry's 'with'",
            )
        if kinds[0] == "path":
            refuse_address(each, "write url and sha256")
        else:
            read_address(each)
    if sha256 is None and kinds[0] != "path":
        raise node.error(f"{node.label} has no sha256", "add the file's, as sha256sum prints it")
    if sha1 and kinds[0] != "debian":
        raise sha1.node.error(f"{sha1.node.label} is only for a file from Debian", "remove it")
    return Source(cast(Kind, kinds[0]), location, sha256, sha1)


def _checksum(node: Node | None, kind: Literal["SHA-256", "SHA-1"]) -> PerTarget | None:
    checksum = selectors.read_per_target(node) if node else None
    for _, value in checksum.values if checksum else ():
        read_checksum(value, kind)
    return checksum
