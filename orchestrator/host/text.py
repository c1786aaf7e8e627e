"""Plain text: decoding it, and laying it out."""

import re
from collections.abc import Sequence

import charset_normalizer

WINDOWS = "cp1252"
"""What Windows editors call ANSI."""

_DOCUMENTED = ["utf_8", "utf_16", "utf_32", WINDOWS]
# If it may choose UTF-16 without a byte order mark, the library takes short UTF-8 and Windows-1252
# for it. So that is offered only for a text that starts as such UTF-16 does.
_UNMARKED = re.compile(rb"(?P<utf_16_le>([^\0]\0){2})|(?P<utf_16_be>(\0[^\0]){2})")


def decode(raw: bytes) -> str:
    """Text in any encoding that an editor or a shell may have saved it in."""
    return raw.decode(encoding_of(raw), errors="replace").removeprefix("\ufeff")


def encoding_of(raw: bytes) -> str:
    """The one that its byte order mark names, else UTF-8 if it is valid, else Windows-1252."""
    unmarked = _UNMARKED.match(raw)
    match = charset_normalizer.from_bytes(
        raw,
        cp_isolation=[str(unmarked.lastgroup)] if unmarked else _DOCUMENTED,
        preemptive_behaviour=False,  # or a comment such as "coding: cp1252" would decide
        steps=1,
        chunk_size=0,  # nothing is judged by how it reads, which goes wrong on short or odd text
    ).best()
    return match.encoding if match else WINDOWS


def from_utf16(raw: bytes) -> bytes:
    """For patches and keys: UTF-16 with its mark becomes UTF-8. Other bytes stay as they are."""
    return decode(raw).encode() if encoding_of(raw) == "utf_16" else raw


def aligned(rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]
