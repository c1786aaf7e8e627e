"""The makers' prebuilt runtimes, and the manifest's `prebuilt` section, which may just name one."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, cast

from msgspec.structs import replace

from orchestrator.config.archives import read_checksum
from orchestrator.config.declaration import FORMAT, Section, by_name, load, parsed
from orchestrator.config.prebuilts import KINDS, Prebuilt, PrebuiltEntry
from orchestrator.config.selectors import PerTarget
from orchestrator.config.values import Located, Text, match_keys, match_name
from orchestrator.contract.target import Arch
from orchestrator.host.data import data_dir
from orchestrator.host.errors import suggest

_RELEASE = re.compile(r"v?\d+(\.\d+)+")


def _checksums(written: Located[Mapping[str, Text]]) -> PerTarget[str]:
    places = {key: each.place for key, each in written.value.items()}
    keys = match_keys(places, Arch, written.place, noun="architecture")
    checksums = ((arch, read_checksum(written.value[key])) for arch, key in keys.items())
    return PerTarget(written.place, tuple(checksums))


class _Build(PrebuiltEntry, frozen=True, kw_only=True):
    sha256: Annotated[PerTarget[str] | None, parsed(_checksums, Located[Mapping[str, Text]])] = None
    """Its keys are the architectures that this entry is for."""


def _by_architecture(builds: Iterable[_Build]) -> dict[Arch, PrebuiltEntry]:
    found: dict[Arch, PrebuiltEntry] = {}
    for build in builds:
        if build.sha256 is None:
            raise build.error(f"{build.place.key} has no sha256", "add one for each architecture")
        found |= {Arch(str(arch)): build for arch, _ in build.sha256.values}
    return found


_Release = Annotated[Mapping[Arch, PrebuiltEntry], parsed(_by_architecture, tuple[_Build, ...])]


class Entry(Section, frozen=True):
    description: str
    releases: Mapping[str, _Release]
    """By version. The first is the default."""


def _format(text: Text) -> int:
    if text.integer() != FORMAT:
        raise text.error(
            f"this crossarm reads only format {FORMAT} of the catalogue", "install crossarm again"
        )
    return FORMAT


class _CatalogueFile(Section, frozen=True):
    format: Annotated[int, parsed(_format)]
    prebuilts: Mapping[str, Entry]

    def check(self) -> None:
        for name, entry in self.prebuilts.items():
            if not entry.releases or not all(entry.releases.values()):
                raise entry.place_of("releases").error(
                    f"{name} has no release, or an empty one", "fill or remove it"
                )


@cache
def catalogue() -> Mapping[str, Entry]:
    return read_catalogue(data_dir("recipes") / "prebuilt-catalogue.yaml")


def read_catalogue(file: Path) -> Mapping[str, Entry]:
    return load(_CatalogueFile, file).prebuilts


def _package_name(name: Text) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.+-]{1,63}", name.text()):
        raise name.error(
            f'"{name.text()}" cannot name a package',
            "use 2 to 64 letters, digits and _.+- as find_package will be given this name",
        )
    return name.text()


def _prebuilts(listed: Iterable[tuple[str, PrebuiltEntry]]) -> tuple[Prebuilt, ...]:
    found: dict[str, Prebuilt] = {}
    for name, entry in listed:
        if first := found.get(name.lower()):
            raise entry.error(f'duplicate key "{name}", first given at {first.place}', "remove one")
        found[name.lower()] = _prebuilt(name, _with_short_release(name, entry))
    return tuple(found.values())


def _with_short_release(name: str, entry: PrebuiltEntry) -> PrebuiltEntry:
    """A single value is a path, except for a version after a name from the catalogue."""
    if entry.path and entry.path.place == entry.place:
        value = entry.path.values[0][1]
        if _RELEASE.fullmatch(value.text()) and match_name(name, catalogue()):
            given = (("release", entry.place),)
            return PrebuiltEntry(release=value, place=entry.place, given=given)
    return entry


def _prebuilt(name: str, entry: PrebuiltEntry) -> Prebuilt:
    key, kinds = entry.place.key, ", ".join(KINDS)
    if entry.kinds:
        if entry.release:
            raise entry.error(f"{key} has both release and {entry.kinds[0]}", "keep one of them")
        return entry.prebuilt(name)
    if (listed := match_name(name, catalogue())) is None:
        raise entry.error(
            f"{key} does not say where it is, and the catalogue has no such name",
            f"add one of: {kinds}. From the catalogue, {suggest(name, catalogue())}",
        )
    if stray := entry.sha256 or entry.sha1:
        raise stray.place.error(
            f"{stray.place.key} belongs to no file", f"remove it, or add one of: {kinds}"
        )
    releases = catalogue()[listed].releases

    def at_release(version: str) -> Prebuilt | None:
        if version not in releases:
            return None
        builds = {
            arch: build.overlaid(entry).prebuilt(name, version)
            for arch, build in releases[version].items()
        }
        return replace(next(iter(builds.values())), builds=builds)

    if (wanted := entry.release) is None:
        return replace(cast(Prebuilt, at_release(next(iter(releases)))), at_release=at_release)
    if chosen := at_release(replace(wanted, value=wanted.text().removeprefix("v")).text()):
        return chosen
    raise wanted.error(
        f'the catalogue has no release "{wanted.text()}" of {listed}',
        f"choose from: {', '.join(releases)}; or give another's wheel and sha256",
    )


_ByName = by_name(Annotated[str, parsed(_package_name)], PrebuiltEntry)
Prebuilts = Annotated[tuple[Prebuilt, ...], parsed(_prebuilts, Annotated[object, _ByName])]
