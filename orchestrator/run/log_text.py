"""A log as people save it: any encoding, any line ending, colours, timestamps, and any size."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

from orchestrator.host.text import encoding_of

_BLOCK_BYTES = 1 << 20
_SAMPLE_BYTES = 64
_ESCAPES = re.compile(r"(?:\x1b|\\x1b|\\033|\\u001b|\^\[|␛)\[[0-9;?]{0,32}[A-Za-z]|\x1b\(B")
_PLAIN = str.maketrans({"\r": "\n", "\u2018": "`", "\u2019": "'", "\xa0": " "})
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
    text = text.replace("\0", "").replace("\r\n", "\n")
    for character, plain in _PLAIN.items():  # str.translate is slow on text that is not ASCII
        text = text.replace(chr(character), str(plain))
    return _ESCAPES.sub("", text)


def without_stamps(line: str) -> str:
    stamps = _STAMPS.match(line)
    return line[stamps.end() if stamps else 0 :].rstrip()


def _encoding(block: bytes) -> str:
    """A log that is not UTF-16 is read as UTF-8, even where programs wrote other bytes into it."""
    found = encoding_of(block[: min(len(block) // 2 * 2, _SAMPLE_BYTES)])  # in whole 16-bit units
    return found if found.startswith("utf_16") else "utf-8-sig"
