"""What each release of an inference runtime reads (toolchains/runtimes/).

A release lists how it differs from the one before: for each feature the versions that it reads,
as `1-3 7 9-`, or `any`, or `none`.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache

from orchestrator.config import yaml_reader
from orchestrator.config.document import Node
from orchestrator.contract.version import Version
from orchestrator.host.data import data_dir

FORMAT = 1
ACL_PROVIDER = "providers/acl"

_NO_END = 1 << 64
_RELEASE = re.compile(r"(b)?v?([0-9]{1,9}(?:\.[0-9]{1,9}){0,3})(?:[-+.]?[a-z][\w.+-]*)?")
_NCNN_DATE = 20_000_000


@dataclass(frozen=True)
class Release:
    title: str
    """With its version: `ONNX Runtime 1.21.0`."""
    version: Version
    reads: Mapping[str, tuple[range, ...]]

    def has(self, feature: str, version: int | None = None) -> bool:
        spans = self.reads.get(feature, ())
        return bool(spans) if version is None else any(version in span for span in spans)

    def spans_text(self, feature: str) -> str:
        """`1 to 3 and from 7`."""
        return " and ".join(map(_span_text, self.reads.get(feature, ())))


@dataclass(frozen=True)
class Table:
    title: str
    releases: tuple[Release, ...]
    """The oldest comes first."""
    patches_alike: bool

    def releases_at(self, version: Version) -> tuple[Release, ...]:
        length = 2 if self.patches_alike else 3
        return tuple(each for each in self.releases if each.version[:length] == version[:length])

    def releases_around(self, version: Version) -> tuple[Release | None, Release | None]:
        ordered = sorted(self.releases, key=lambda each: each.version)
        older = [each for each in ordered if each.version < version]
        newer = (each for each in ordered if each.version > version)
        return older[-1] if older else None, next(newer, None)


def parse_release(text: str) -> Version | None:
    """Three numbers. llama.cpp's `b4094` is 0.0.4094, and ncnn's `20240410` is 1.0.20240410."""
    if not (match := _RELEASE.fullmatch(text)):
        return None
    numbers: tuple[int, ...] = Version.parse(match[2])
    if len(numbers) == 1 and (match[1] or numbers[0] > 999):
        numbers = (int(numbers[0] > _NCNN_DATE), 0, *numbers)
    elif match[1] or len(numbers) == 1:
        return None
    return Version((*numbers, 0)[:3])


@cache
def table(name: str) -> Table:
    fields = table_fields(name, ("title", "releases"), ("patches_alike", "tensorflow"))
    title = fields["title"].text()
    releases: list[Release] = []
    reads: dict[str, tuple[range, ...]] = {}
    for version, changes in fields["releases"].entries().items():
        reads = reads | {feature: _spans(node) for feature, node in changes.entries().items()}
        releases.append(Release(f"{title} {version}", _version(version, changes), reads))
    if name == "tflite":
        releases += _litert_as_tensorflow()
    alike = "patches_alike" in fields and fields["patches_alike"].boolean()
    return Table(title, tuple(releases), alike)


def table_fields(name: str, required: Iterable[str], others: Iterable[str] = ()) -> dict[str, Node]:
    keys = ("format", *required)
    root = yaml_reader.load(data_dir("toolchains") / "runtimes" / f"{name}.yaml")
    fields = root.fields((*keys, *others), required=keys)
    if fields["format"].integer() != FORMAT:
        raise fields["format"].error(f"this crossarm reads format {FORMAT}", "install it again")
    return fields


def _litert_as_tensorflow() -> list[Release]:
    """LiteRT continues TensorFlow Lite, and its libraries state a version of TensorFlow."""
    stated = table_fields("litert", ("title", "releases", "tensorflow"))["tensorflow"].entries()
    versions = {_version(release, node): node.version() for release, node in stated.items()}
    releases = (each for each in table("litert").releases if each.version in versions)
    return [replace(each, version=versions[each.version]) for each in releases]


def _version(text: str, node: Node) -> Version:
    if (version := parse_release(text)) is None:
        raise node.error(f'"{text}" is not a version', "write one such as 1.21.0")
    return version


def _spans(node: Node) -> tuple[range, ...]:
    words = {"any": ["0-"], "none": []}.get(node.text(), node.text().split())
    parts = (word.partition("-") for word in words)
    return tuple(
        range(int(first), _NO_END if dash and not last else int(last or first) + 1)
        for first, dash, last in parts
    )


def _span_text(span: range) -> str:
    if span.stop == _NO_END:
        return f"{span.start} and later"
    return str(span.start) if span.stop == span.start + 1 else f"{span.start} to {span.stop - 1}"
