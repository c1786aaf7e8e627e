"""What each release of an inference runtime reads (toolchains/runtimes/).

A release lists how it differs from the one before: for each feature the versions that it reads,
as `1-3 7 9-`, or `any`, or `none`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Annotated

from orchestrator.config.declaration import Format, Section, load, parsed
from orchestrator.config.values import Text
from orchestrator.contract.version import Version
from orchestrator.host.data import data_dir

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


def _version(written: Text) -> Version:
    if (version := parse_release(written.text())) is None:
        raise written.error(f'"{written.text()}" is not a version', "write one such as 1.21.0")
    return version


def _spans(written: Text) -> tuple[range, ...]:
    words = {"any": ["0-"], "none": []}.get(written.text(), written.text().split())
    parts = (word.partition("-") for word in words)
    return tuple(
        range(int(first), _NO_END if dash and not last else int(last or first) + 1)
        for first, dash, last in parts
    )


class _TableFile(Section, frozen=True):
    format: Format
    title: str
    releases: Mapping[Text, Mapping[str, Annotated[tuple[range, ...], parsed(_spans)]]]
    patches_alike: bool = False
    tensorflow: Mapping[Annotated[Version, parsed(_version)], Version] = {}
    """LiteRT continues TensorFlow Lite, and its libraries state a version of TensorFlow."""


class _CodesFile(Section, frozen=True):
    format: Format
    names: Mapping[int, str]


@cache
def table(name: str) -> Table:
    file = _table_file(name)
    releases: list[Release] = []
    reads: dict[str, tuple[range, ...]] = {}
    for version, changes in file.releases.items():
        reads = {**reads, **changes}
        releases.append(Release(f"{file.title} {version.text()}", _version(version), reads))
    if name == "tflite":
        stated = _table_file("litert").tensorflow
        later = (each for each in table("litert").releases if each.version in stated)
        releases += [replace(each, version=stated[each.version]) for each in later]
    return Table(file.title, tuple(releases), file.patches_alike)


@cache
def code_names(table: str) -> Mapping[int, str]:
    """The names behind the numbers in model files."""
    return load(_CodesFile, _path(f"codes/{table}")).names


@cache
def _table_file(name: str) -> _TableFile:
    return load(_TableFile, _path(name))


def _path(name: str) -> Path:
    return data_dir("toolchains") / "runtimes" / f"{name}.yaml"


def _span_text(span: range) -> str:
    if span.stop == _NO_END:
        return f"{span.start} and later"
    return str(span.start) if span.stop == span.start + 1 else f"{span.start} to {span.stop - 1}"
