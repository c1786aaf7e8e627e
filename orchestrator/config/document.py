"""A document's values, which remember their file and line.

Scalars stay text until a caller asks for a type, so `2.30` is never the number 2.3 and `no` is
never a boolean by accident.
"""

import re
import shlex
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.contract.version import Version
from orchestrator.host.errors import InputError, suggest

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)


class LocatedError(InputError):
    """Its message starts with a file and a line."""


@dataclass(frozen=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def folder(self) -> Path:
        return Path(self.file).absolute().parent

    def error(self, message: str, hint: str) -> InputError:
        return LocatedError(f"{self}: {message}", hint)


@dataclass(frozen=True)
class Node:
    """One value of a document. Each accessor returns a type or raises a located error."""

    value: "str | tuple[Node, ...] | Mapping[str, Node] | None"
    place: Place
    label: str
    """The dotted keys that lead here, for messages."""

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.value, Mapping)

    def error(self, message: str, hint: str) -> InputError:
        return self.place.error(message, hint)

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Errors from looking this value up get its place, unless they have one of their own."""
        try:
            yield
        except LocatedError:
            raise
        except InputError as error:
            raise self.error(error.message, error.hint) from None

    def text(self) -> str:
        if self.value is None or self.value == "":
            raise self.error(f"{self.label} is empty", "give it a value, or remove the line")
        if not isinstance(self.value, str):
            raise self.error(
                f"{self.label} must be one value, not a {self._shape}",
                "put text that holds ':', '[' or '{' in quotes",
            )
        return self.value

    def boolean(self) -> bool:
        if (flag := _BOOLEANS.get(self.text().casefold())) is None:
            raise self.error(f'{self.label} cannot be "{self.value}"', "write true or false")
        return flag

    def switch(self) -> bool | None:
        """A boolean, or None for `auto`."""
        if self.text().casefold() in _BOOLEANS:
            return self.boolean()
        self.choice(("auto", "true", "false"))
        return None

    def integer(self) -> int:
        if not re.fullmatch(r"[0-9]{1,18}", self.text()):
            raise self.error(f'{self.label} cannot be "{self.value}"', "write a whole number")
        return int(self.text())

    def size(self) -> int:
        """In bytes, from a number that may end in K or M."""
        if not (match := re.fullmatch(r"(?i)([0-9]{1,12}) ?(?:([KM])(?:i?B)?)?", self.text())):
            raise self.error(
                f'{self.label} cannot be "{self.value}"', "write a size, such as 16384, 16K or 1M"
            )
        return int(match[1]) << {"K": 10, "M": 20}.get((match[2] or "").upper(), 0)

    def version(self) -> Version:
        try:
            return Version.parse(self.text())
        except ValueError:
            raise self.error(
                f'{self.label} cannot be "{self.value}"', "write a version, such as 2.28"
            ) from None

    def choice(self, valid: Iterable[str]) -> str:
        """The valid name that this value spells."""
        valid = list(valid)
        if (name := spelled(self.text(), valid)) is None:
            raise self.error(f'{self.label} cannot be "{self.value}"', suggest(self.text(), valid))
        return name

    def items(self) -> tuple["Node", ...]:
        """A list. One value alone is a list of one."""
        if self.value is None:
            return ()
        return self.value if isinstance(self.value, tuple) else (self,)

    def texts(self) -> tuple[str, ...]:
        return tuple(item.text() for item in self.items())

    def words(self) -> tuple["Node", ...]:
        """A list of names, which may also be written without brackets: `a, b`."""
        return tuple(
            replace(item, value=word)
            for item in self.items()
            for word in re.findall(r"[^,\s]+", item.text())
        )

    def arguments(self) -> tuple[str, ...]:
        """A list of words, or one line that is split as a shell would."""
        if isinstance(self.value, tuple):
            return self.texts()
        try:
            return tuple(shlex.split(self.text()))
        except ValueError as error:
            raise self.error(f"{self.label}: {error}", "close the quote") from None

    def entries(self) -> dict[str, "Node"]:
        """A mapping whose keys are the writer's own."""
        if self.value is None:
            return {}
        if not isinstance(self.value, Mapping):
            raise self.error(
                f"{self.label} must hold keys and values, not a {self._shape}",
                "write one 'key: value' on each line, with a space after the colon",
            )
        return dict(self.value)

    def fields(
        self, valid: Iterable[str], required: Iterable[str] = (), noun: str = "key"
    ) -> dict[str, "Node"]:
        """A mapping with known keys, returned under their proper spelling."""
        valid = list(valid)
        found: dict[str, Node] = {}
        for key, node in self.entries().items():
            if (name := spelled(key, valid)) is None:
                raise node.error(f'unknown {noun} "{key}" in {self.label}', suggest(key, valid))
            if name in found:
                raise duplicate_key(key, node.place, found[name].place)
            found[name] = node
        for name in required:
            if name not in found:
                raise self.error(f'{self.label} has no "{name}"', f"add a line '{name}: ...'")
        return found

    def check_format(self, known: int) -> None:
        """Before the other keys, which a later format may have changed."""
        for key, node in self.entries().items():
            if spelled(key, ["format"]) and node.integer() != known:
                raise node.error(
                    f"this crossarm reads format {known}, not {node.text()}", "upgrade crossarm"
                )

    @property
    def _shape(self) -> str:
        if isinstance(self.value, str):
            return "single value"
        return "list" if isinstance(self.value, tuple) else "mapping"


def spelled(word: str, valid: Iterable[str]) -> str | None:
    """The valid name that `word` spells, whatever its letter case, and with - for _."""
    wanted = _fold(word)
    return next((name for name in valid if _fold(name) == wanted), None)


def size_text(size: int) -> str:
    """The shortest text that `Node.size` reads as this size."""
    units = (("M", 1 << 20), ("K", 1 << 10))
    return next((f"{size // unit}{name}" for name, unit in units if size % unit == 0), str(size))


def duplicate_key(key: str, place: Place, first: Place) -> InputError:
    return place.error(
        f'duplicate key "{key}", first given on line {first.line}', "merge the two, or remove one"
    )


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold().replace("-", "_")
