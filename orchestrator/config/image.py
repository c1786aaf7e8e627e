"""The manifest's `image`: the bases of container images, and what builds in them may read."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.config import selectors, yaml_reader
from orchestrator.config.document import Node
from orchestrator.contract.target import Arch, Target
from orchestrator.host.data import data_dir
from orchestrator.host.errors import InputError
from orchestrator.host.settings import Settings

if TYPE_CHECKING:
    from orchestrator.config.manifest import Manifest

KEYS = ("base", "runtime_base", "mounts")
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


@dataclass(frozen=True)
class Images:
    base: Node | None = None
    runtime_base: selectors.PerTarget | None = None
    mounts: tuple[Node, ...] = ()


def read_images(node: Node) -> Images:
    fields = node.fields(KEYS)
    build, runtime = fields.get("base"), fields.get("runtime_base")
    return Images(
        base=selectors.read_plain(build) if build else None,
        runtime_base=selectors.read_plain_per_target(runtime) if runtime else None,
        mounts=selectors.read_plain(fields["mounts"]).items() if "mounts" in fields else (),
    )


def parse(text: str, what: str) -> Reference:
    """What passes holds nothing that a Dockerfile or an address would expand."""
    if len(text) > _LONGEST or (found := _REFERENCE.fullmatch(text.strip())) is None:
        raise InputError(
            f"{what} is not the name of an image",  # not quoted, as it may hold a password
            "write [REGISTRY/]NAME[:TAG][@sha256:DIGEST], with the name in lower case",
        )
    return Reference(found["repository"], found["tag"] or "latest", found["digest"])


def is_chosen(manifest: "Manifest", settings: Settings) -> bool:
    """Whether the user has said anything of a build image."""
    return manifest.image is not None or bool(settings.text(BASE_VARIABLE))


def base(manifest: "Manifest", settings: Settings) -> Reference:
    if chosen := settings.text(BASE_VARIABLE):
        return parse(chosen, BASE_VARIABLE)
    return _read(_images(manifest).base or _usual()["base"])


def runtime_base(manifest: "Manifest", target: Target) -> Reference:
    if chosen := _images(manifest).runtime_base:
        return _read(chosen.for_target(target))
    usual = _usual()
    system = usual["systems"].entries().get(target.system.name.removesuffix("-armhf"))
    if system is None:
        raise InputError(
            f"crossarm knows no image of {target.system.name} to run {target.name}'s programs on",
            "name one with the same libraries as image.runtime_base in crossarm.yaml",
        )
    publisher = usual["architectures"].fields(Arch)[target.arch]
    return parse(f"{publisher.text()}/{system.text()}", system.label)


def mounts(manifest: "Manifest") -> list[Path]:
    nodes = _images(manifest).mounts
    for each in nodes:
        if not manifest.path(each).exists():
            hint = "give a path from the manifest's folder"
            raise each.error(f"{each.label}: there is no {each.text()}", hint)
    return [manifest.path(each) for each in nodes]


def _images(manifest: "Manifest") -> Images:
    return manifest.image or Images()


def _read(node: Node) -> Reference:
    with node.locating():
        return parse(node.text(), node.label)


def _usual() -> dict[str, Node]:
    root = yaml_reader.load(data_dir("toolchains") / "images.yaml")
    return root.fields(("format", "base", "architectures", "systems"))
