"""A log as people save it: any encoding, any line ending, colours, timestamps, and any size."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

_BLOCK_BYTES = 1 << 20
_ESCAPES = re.compile(r"(?:\x1b|\\x1b|\\033|\\u001b|\^\[|␛)\[[0-9;?]{0,32}[A-Za-z]|\x1b\(B")
_PLAIN = str.maketrans({"\r": "\n", "\0": "", "\u2018": "`", "\u2019": "'", "\xa0": " "})
_STAMPS = re.compile(
    r"""(?:\s+
    | \[?\d{4}-\d\d-\d\d[T\ ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?\]?  # CI
    | \[?\d\d:\d\d:\d\d(?:[.,]\d+)?\]?
    | \[\ *\d+\.\d+\]                                                            # dmesg
    | \#\d+\ \d+\.\d+                                                            # Docker
    )*""",
    re.VERBOSE,
)


def read_blocks(file: BinaryIO) -> Iterator[str]:
    """The text in blocks of whole lines. A line longer than a block is cut."""
    data = file.read(_BLOCK_BYTES)
    decoder = codecs.getincrementaldecoder(_encoding(data))(errors="replace")
    rest = ""
    while data:
        text = rest + decoder.decode(data)
        cut = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
        if not cut and len(text) > _BLOCK_BYTES:
            cut = len(text)
        yield cleaned(text[:cut])
        rest, data = text[cut:], file.read(_BLOCK_BYTES)
    yield cleaned(rest)


def cleaned(text: str) -> str:
    text = text.replace("\r\n", "\n")
    for character, plain in _PLAIN.items():  # str.translate is slow on text that is not ASCII
        text = text.replace(chr(character), str(plain))
    return _ESCAPES.sub("", text)


def without_stamps(line: str) -> str:
    stamps = _STAMPS.match(line)
    return line[stamps.end() if stamps else 0 :].rstrip()


def _encoding(start: bytes) -> str:
    """PowerShell saves UTF-16, and what is cut from such a file has no byte order mark."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = start[:4096:2].count(0), start[1:4096:2].count(0)
    if abs(even - odd) * 4 > len(start[:4096]):
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8-sig"
