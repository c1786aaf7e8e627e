"""The manifest's `image`: the bases of container images, and what builds in them may read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator.config.declaration import CheckedWhenUsed, Format, Section, load
from orchestrator.config.selectors import PerTarget
from orchestrator.config.sysroots import debian_release_of
from orchestrator.config.values import Text, ToolPath
from orchestrator.contract.python import Python
from orchestrator.contract.target import Arch, Target
from orchestrator.host.data import data_dir
from orchestrator.host.errors import InputError
from orchestrator.host.settings import Settings

BASE_VARIABLE = "CROSSARM_BASE_IMAGE"

_LONGEST = 512
_REFERENCE = re.compile(
    r"(?P<repository>(?:[a-zA-Z0-9][a-zA-Z0-9.-]*(?::\d+)?/)?{part}(?:/{part})*)"
    r"(?::(?P<tag>\w[\w.-]{{0,127}}))?(?:@(?P<digest>sha256:[0-9a-f]{{64}}))?".format(
        part="[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
    ),
    re.ASCII,
)


@dataclass(frozen=True)
class Reference:
    repository: str
    tag: str = "latest"
    digest: str | None = None

    @property
    def name(self) -> str:
        return f"{self.repository}:{self.tag}"


class Images(Section, frozen=True):
    base: CheckedWhenUsed[Text] | None = None
    """The base of the build image."""
    runtime_base: PerTarget[CheckedWhenUsed[Text]] | None = None
    """The base of `bundle --image`."""
    mounts: CheckedWhenUsed[tuple[ToolPath, ...]] = ()
    """Paths outside the project that a build in Docker may read."""


class _ImagesFile(Section, frozen=True):
    """toolchains/images.yaml"""

    format: Format
    base: Text
    architectures: Mapping[Arch, str]
    python: str
    systems: Mapping[str, Text]


def parse(text: str, what: str) -> Reference:
    """What passes holds nothing that a Dockerfile or an address would expand."""
    if len(text) > _LONGEST or (found := _REFERENCE.fullmatch(text.strip())) is None:
        raise InputError(
            f"{what} is not the name of an image",  # not quoted, as it may hold a password
            "write [REGISTRY/]NAME[:TAG][@sha256:DIGEST], with the name in lower case",
        )
    return Reference(found["repository"], found["tag"] or "latest", found["digest"])


def is_chosen(images: Images | None, settings: Settings) -> bool:
    """Whether the user has said anything of a build image."""
    return images is not None or bool(settings.text(BASE_VARIABLE))


def base(images: Images | None, settings: Settings) -> Reference:
    if chosen := settings.text(BASE_VARIABLE):
        return parse(chosen, BASE_VARIABLE)
    return _read((images and images.base) or _usual().base)


def runtime_base(images: Images | None, target: Target, python: Python | None = None) -> Reference:
    if chosen := images and images.runtime_base:
        return _read(chosen.for_target(target))
    usual = _usual()
    system = usual.systems.get(target.system.name.removesuffix("-armhf"))
    if python:
        release = debian_release_of(target)
        if release is None:
            raise InputError(
                f"crossarm knows no image of {target.system.name} that has {python.command}",
                "name one as image.runtime_base in crossarm.yaml",
            )
        name = usual.python.format(series=python.series, release=release)
        return parse(f"{usual.architectures[target.arch]}/{name}", "python")
    if system is None:
        raise InputError(
            f"crossarm knows no image of {target.system.name} to run {target.name}'s programs on",
            "name one with the same libraries as image.runtime_base in crossarm.yaml",
        )
    return parse(f"{usual.architectures[target.arch]}/{system.text()}", system.key)


def mounts(images: Images | None) -> list[Path]:
    listed = images.mounts if images else ()
    for each in listed:
        if not each.path.exists():
            hint = "give a path from the manifest's folder"
            raise each.error(f"{each.key}: there is no {each.text()}", hint)
    return [each.path for each in listed]


def _read(name: Text) -> Reference:
    with name.place.locating():
        return parse(name.text(), name.key)


def _usual() -> _ImagesFile:
    return load(_ImagesFile, data_dir("toolchains") / "images.yaml")
