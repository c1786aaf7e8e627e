"""The makers' prebuilt runtimes that a manifest can ask for by name."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from orchestrator.config import yaml_reader
from orchestrator.config.document import Node
from orchestrator.contract.target import Arch
from orchestrator.host.data import data_dir

FORMAT = 1


@dataclass(frozen=True)
class Release:
    version: str
    settings: Mapping[Arch, Node]
    """Each is written as an entry of a manifest's `prebuilt` section."""

    @property
    def architectures(self) -> tuple[Arch, ...]:
        return tuple(self.settings)


@dataclass(frozen=True)
class Entry:
    name: str
    description: str
    releases: Mapping[str, Release]
    """By version. The first is the default."""

    def release(self, wanted: Node | None) -> Release:
        if wanted is None:
            return next(iter(self.releases.values()))
        version = replace(wanted, value=wanted.text().removeprefix("v"))
        if version.text() not in self.releases:
            raise wanted.error(
                f'the catalogue has no release "{wanted.text()}" of {self.name}',
                f"choose from: {', '.join(self.releases)}; or give another's wheel and sha256",
            )
        return self.releases[version.text()]


@cache
def catalogue() -> Mapping[str, Entry]:
    return read_catalogue(data_dir("recipes") / "prebuilt-catalogue.yaml")


def read_catalogue(file: Path) -> dict[str, Entry]:
    keys = ("format", "prebuilts")
    root = yaml_reader.load(file).fields(keys, required=keys)
    if root["format"].integer() != FORMAT:
        raise root["format"].error(
            f"this crossarm reads only format {FORMAT} of the catalogue", "install crossarm again"
        )
    return {name: _entry(name, node) for name, node in root["prebuilts"].entries().items()}


def _entry(name: str, node: Node) -> Entry:
    keys = ("description", "releases")
    fields = node.fields(keys, required=keys)
    releases = {
        version: Release(
            version, {a: each for each in builds.items() for a in _architectures(each)}
        )
        for version, builds in fields["releases"].entries().items()
    }
    if not releases or not all(each.settings for each in releases.values()):
        raise fields["releases"].error(
            f"{name} has no release, or an empty one", "fill or remove it"
        )
    return Entry(name, fields["description"].text(), releases)


def _architectures(settings: Node) -> tuple[Arch, ...]:
    if (sha256 := settings.entries().get("sha256")) is None:
        raise settings.error(f"{settings.label} has no sha256", "add one for each architecture")
    return tuple(map(Arch, sha256.fields(Arch, noun="architecture")))
