"""Dotted version numbers, which compare as numbers: 2.9 is older than 2.28."""

import re
from typing import Self

_DOTTED = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})*")


class Version(tuple[int, ...]):
    __slots__ = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        if not _DOTTED.fullmatch(text):
            raise ValueError(f"not a version: {text!r}")
        return cls(int(part) for part in text.split("."))

    def __str__(self) -> str:
        return ".".join(map(str, self))
