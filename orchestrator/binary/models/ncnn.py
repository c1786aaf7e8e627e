"""ncnn's `.param` text: a magic number, two counts, and a line for each layer."""

import re

from orchestrator.binary.models.facts import (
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

_MAGIC = 7767517
_BINARY_MAGIC = _MAGIC.to_bytes(4, "little")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_START = re.compile(rb"(?:%b)?\s*%d(?:\s|\Z)" % (_BYTE_ORDER_MARK, _MAGIC))
_WORD = re.compile(rb"\S+")
_PARAMETER = re.compile(rb"-?\d+=")
_COUNT = re.compile(rb"\d{1,9}")
_WEIGHTED = re.compile(
    r"(De)?[Cc]onvolution\w*|InnerProduct|BatchNorm|Embed|MemoryData|PReLU|LSTM|GRU|RNN"
)


def starts(head: bytes) -> bool:
    return head.startswith(_BINARY_MAGIC) or _START.match(head) is not None


def read(data: memoryview, file_name: str) -> Contents:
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
    for _ in range(layer_count):
        types[name_in(words.after_parameters())] = None
        check_name_count(len(types))
        words.next()
        words.skip(words.count() + words.count())
    weights = Companion(f"{file_name.removesuffix('.param')}.bin", is_named=False)
    return Contents(
        tuple(Need(Kind.OPERATOR, f"layer {name}") for name in types),
        (weights,) if any(map(_WEIGHTED.fullmatch, types)) else (),
    )


class _Words:
    """ncnn reads words, not lines."""

    def __init__(self, data: memoryview) -> None:
        self._data = data
        self._matches = _WORD.finditer(data)
        self._budget = Budget()

    def next(self) -> memoryview:
        self._budget.spend()
        if (match := next(self._matches, None)) is None:
            raise BrokenError("it ends before the last layer that it counts")
        return self._data[match.start() : match.end()]

    def after_parameters(self) -> memoryview:
        while _PARAMETER.match(word := self.next()):
            # A quoted value may hold spaces.
            is_open = bytes(word[:4096]).count(b'"') == 1
            while is_open:
                is_open = bytes(self.next()[-1:]) != b'"'
        return word

    def count(self) -> int:
        if not _COUNT.fullmatch(word := self.next()):
            raise BrokenError(f'it has "{name_in(word[:40])}" where a count belongs')
        return int(bytes(word))

    def skip(self, count: int) -> None:
        for _ in range(count):
            self.next()
