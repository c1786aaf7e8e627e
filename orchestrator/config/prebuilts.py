"""An entry of the manifest's `prebuilt` section: a library that somebody else compiled."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from msgspec import field

from orchestrator.config import lock as lock_file
from orchestrator.config import requirements
from orchestrator.config.archives import Sha1, Sha256, read_address, refuse_address
from orchestrator.config.declaration import CheckedWhenUsed, Section, Switch, Unchecked, parsed
from orchestrator.config.lock import Lock
from orchestrator.config.recipes import OptionValue, Recipe
from orchestrator.config.selectors import Only, PerTarget
from orchestrator.config.values import Located, ProjectPath, Text
from orchestrator.contract.inputs import OnMismatch
from orchestrator.contract.target import Arch, Target

Kind = Literal["path", "url", "wheel", "debian"]
KINDS: tuple[Kind, ...] = get_args(Kind)

_CMAKE_TARGET = re.compile(r"[A-Za-z0-9_.+-]+(::[A-Za-z0-9_.+-]+)*")
_Patterns = CheckedWhenUsed[tuple[Text, ...]]


@dataclass(frozen=True)
class Source:
    kind: Kind
    location: PerTarget[Text]
    sha256: PerTarget[str] | None
    sha1: PerTarget[str] | None = None


@dataclass(frozen=True)
class Headers:
    """With neither a source nor a recipe, they are beside the libraries."""

    source: Source | None = None
    recipe: Recipe | None = None
    version: str | None = None
    folders: tuple[Text, ...] = ()
    files: tuple[Text, ...] = ()


class SourceEntry(Section, frozen=True, kw_only=True):
    SHORT = "path"

    path: PerTarget[Unchecked[ProjectPath]] | None = None
    """A folder or archive, from the manifest's folder."""
    url: PerTarget[Unchecked[Text]] | None = None
    """An archive to download."""
    wheel: PerTarget[Unchecked[Text]] | None = None
    """A Python wheel."""
    debian: PerTarget[Unchecked[Text]] | None = None
    """A file in Debian's pool."""
    sha256: PerTarget[Sha256] | None = None
    """The checksum of the download."""
    sha1: PerTarget[Sha1] | None = None
    """How Debian's snapshot archive names the file."""

    @property
    def kinds(self) -> list[Kind]:
        return [kind for kind in KINDS if self.has(kind)]

    def read_source(self) -> Source:
        if not self.kinds:
            raise self.error(
                f"{self.place.key} does not say where it is", f"add one of: {', '.join(KINDS)}"
            )
        kind, *others = self.kinds
        if others:
            raise self.error(
                f"{self.place.key} has both {kind} and {others[0]}", "keep one of them"
            )
        location: PerTarget[Text] = getattr(self, kind)
        for _, each in location.values:
            if each.instead == "list":
                raise each.error(
                    f"{each.key} must be one value, not a list",
                    "name one file here, and a library's further parts under the entry's 'with'",
                )
            if kind == "path":
                refuse_address(each, "write url and sha256")
            else:
                read_address(each)
        if self.sha256 is None and kind != "path":
            raise self.error(
                f"{self.place.key} has no sha256", "add the file's, as sha256sum prints it"
            )
        if self.sha1 and kind != "debian":
            place = self.sha1.place
            raise place.error(f"{place.key} is only for a file from Debian", "remove it")
        return Source(kind, location, self.sha256, self.sha1)


class HeadersEntry(SourceEntry, frozen=True, kw_only=True):
    recipe: Text | None = None
    """The recipe whose source has them."""
    version: Text | None = None
    """Their release."""
    folders: _Patterns = ()
    """The folders that hold them."""
    files: _Patterns = ()
    """Single headers."""

    def headers(self) -> Headers:
        source = self.read_source() if self.kinds else None
        if self.recipe is None:
            version = self.version.text().removeprefix("v") if self.version else None
            return Headers(source, None, version, self.folders, self.files)
        if source:
            raise self.error(
                f"{self.place.key} has both recipe and {source.kind}", "keep one of them"
            )
        choices = {name: r for name, r in requirements.library_recipes().items() if r.sources}
        recipe = choices[self.recipe.choice(choices)]
        version = requirements.read_version(recipe, self.version)
        return Headers(None, recipe, version, self.folders, self.files)


class RebuildEntry(Section, frozen=True):
    """Checked once the recipe is known, which may take a look at the libraries."""

    recipe: Text | None = None
    """A recipe's name."""
    version: CheckedWhenUsed[Text] | None = None
    """The recipe's release."""
    options: Located[Mapping[str, CheckedWhenUsed[OptionValue]]] | None = None
    """The recipe's options."""


def _cmake_alias(text: Text) -> str:
    if not _CMAKE_TARGET.fullmatch(text.text()):
        raise text.error(
            f'"{text.text()}" cannot name a CMake target', "write a name such as vendor::runtime"
        )
    return text.text()


class PrebuiltEntry(SourceEntry, frozen=True, kw_only=True):
    release: Text | None = None
    """A release from the catalogue."""
    companions: tuple[Annotated[Source, parsed(SourceEntry.read_source, SourceEntry)], ...] = field(
        default=(), name="with"
    )
    """Further sources, for a library that its maker publishes in parts."""
    libraries: _Patterns = ()
    """The libraries to link."""
    plugins: _Patterns = ()
    """Libraries to ship, which are opened at run time."""
    flavour: PerTarget[CheckedWhenUsed[Text]] | None = None
    """Which of several builds to take."""
    headers: Annotated[Headers, parsed(HeadersEntry.headers, HeadersEntry)] = Headers()
    """Where they are."""
    cmake_aliases: tuple[Annotated[str, parsed(_cmake_alias)], ...] = ()
    """Further names for its CMake target."""
    whole_archive: Switch = None
    """Link every member of its archives."""
    always_link: _Patterns = ()
    """Libraries to link even if nothing refers to them."""
    on_mismatch: OnMismatch = OnMismatch.REFUSE
    """What to do when its ABI differs."""
    rebuild: RebuildEntry = RebuildEntry()
    """How to build it from source instead."""
    note: str | None = None
    """Shown when it is used."""
    only: Only = frozenset()
    """The architectures, boards or targets that it is for. Default: all."""

    def prebuilt(self, name: str, version: str = "") -> "Prebuilt":
        prebuilt = self.extended(
            Prebuilt, name=name, source=self.read_source(), catalogue_version=version
        )
        if recipe := named_recipe(prebuilt):
            rebuild_requirement(prebuilt, recipe)  # so that a wrong option is reported at once
        elif options := self.rebuild.options:  # only the libraries will show which recipe it is
            recipes = requirements.library_recipes().values()
            requirements.match_options(
                options, sorted({o for each in recipes for o in each.options})
            )
        return prebuilt


class Prebuilt(PrebuiltEntry, frozen=True, kw_only=True):
    name: str
    source: Source
    builds: Mapping[Arch, "Prebuilt"] = {}
    """For a release from the catalogue, the entry on each architecture that has it."""
    catalogue_version: str = ""
    at_release: Callable[[str], "Prebuilt | None"] | None = None
    """Set where the manifest leaves the release open, so that a lock can settle it."""

    @property
    def package_name(self) -> str:
        return self.name.lower()

    def for_target(self, target: Target, lock: Lock) -> "Prebuilt":
        for entry in lock.of(lock_file.Kind.PREBUILT, self.name):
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


def rebuild_requirement(prebuilt: Prebuilt, recipe: Recipe) -> requirements.Requirement:
    return requirements.Requirement(
        recipe=recipe,
        version=requirements.read_version(recipe, prebuilt.rebuild.version),
        options=requirements.read_options(recipe, prebuilt.rebuild.options),
        place=prebuilt.place,
    )


def named_recipe(prebuilt: Prebuilt) -> Recipe | None:
    """The recipe that the manifest says, or the prebuilt's own name suggests, can rebuild it."""
    choices = requirements.library_recipes()
    if named := prebuilt.rebuild.recipe:
        return choices[named.choice(choices)]
    return choices.get(prebuilt.package_name)
