"""ncnn's `.param` text: a magic number, two counts, and a line for each layer."""

import os
import re
from pathlib import Path

from orchestrator.binary.contents import file_contents
from orchestrator.models.facts import (
    BrokenError,
    Budget,
    Companion,
    Contents,
    Kind,
    Need,
    UnreadError,
    check_name_count,
    name_in,
)
from orchestrator.models.ncnn_weights import Layer, least_size

_MAGIC = 7767517
_BINARY_MAGIC = _MAGIC.to_bytes(4, "little")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_START = re.compile(rb"(?:%b)?\s*%d(?:\s|\Z)" % (_BYTE_ORDER_MARK, _MAGIC))
_WORD = re.compile(rb"\S+")
_PARAMETER = re.compile(rb"-?\d+=")
_COUNT = re.compile(rb"\d{1,9}")
_INTEGER = re.compile(rb"(\d{1,9})=([-+]?\d{1,10})")


def starts(head: bytes) -> bool:
    return head.startswith(_BINARY_MAGIC) or _START.match(head) is not None


def read(data: memoryview, path: Path) -> Contents:
    if data[:4] == _BINARY_MAGIC:
        raise UnreadError("is ncnn's binary form of a .param file, which names no layers")
    if data[:3] == _BYTE_ORDER_MARK:
        raise BrokenError("it starts with a byte order mark, which ncnn does not skip")
    words = _Words(data)
    words.next()
    layer_count, blob_count = words.count(), words.count()
    if not layer_count or not blob_count:
        raise BrokenError("it counts no layers or no blobs")
    types: dict[str, None] = {}
    layers = []
    for _ in range(layer_count):
        types[kind := name_in(words.next())] = None
        check_name_count(len(types))
        words.next()
        words.skip(words.count() + words.count())
        layers.append(Layer(kind, words.parameters()))
    file = path.with_name(f"{path.name.removesuffix('.param')}.bin")
    size = least_size(layers, file_contents(file) if _is_readable(file) else memoryview(b""))
    return Contents(
        tuple(Need(Kind.OPERATOR, f"layer {name}") for name in types),
        (Companion(file.name, size, is_named=False),) if size else (),
    )


def _is_readable(file: Path) -> bool:
    return os.access(file, os.R_OK) and file.is_file()


class _Words:
    """ncnn reads words, not lines."""

    def __init__(self, data: memoryview) -> None:
        self._data = data
        self._matches = _WORD.finditer(data)
        self._coming = next(self._matches, None)
        self._budget = Budget()

    def next(self) -> memoryview:
        self._budget.spend()
        match, self._coming = self._coming, next(self._matches, None)
        if match is None:
            raise BrokenError("it ends before the last layer that it counts")
        return self._data[match.start() : match.end()]

    def parameters(self) -> dict[int, int]:
        """Steps over all of a layer's, and returns those that are whole numbers."""
        found = {}
        while self._coming and _PARAMETER.match(self._data, self._coming.start()):
            if number := _INTEGER.fullmatch(word := bytes(self.next()[:4096])):
                found[int(number[1])] = int(number[2])
            # A quoted value may hold spaces.
            is_open = word.count(b'"') == 1
            while is_open:
                is_open = bytes(self.next()[-1:]) != b'"'
        return found

    def count(self) -> int:
        if not _COUNT.fullmatch(word := self.next()):
            raise BrokenError(f'it has "{name_in(word[:40])}" where a count belongs')
        return int(bytes(word))

    def skip(self, count: int) -> None:
        for _ in range(count):
            self.next()
