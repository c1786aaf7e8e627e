"""Values that remember where they were written, so that a later step can blame the line.

A value stays text until its key needs a type, so `2.30` is never the number 2.3 and `no` is never
a boolean by accident.
"""

import os
import re
import shlex
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, Literal, Self, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from orchestrator.contract.version import Version
from orchestrator.host.errors import InputError, suggest

MAX_FILE_BYTES = 1 << 20

T = TypeVar("T", covariant=True)

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)


class LocatedError(InputError):
    """Its message starts with a file and a line."""


class Place(Struct, frozen=True):
    file: str
    line: int
    key: str = ""
    """The dotted keys that lead here, for messages."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def folder(self) -> Path:
        return Path(self.file).absolute().parent

    def error(self, message: str, hint: str) -> InputError:
        return LocatedError(f"{self}: {message}", hint)

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Errors from looking a value up get this place, unless they have one of their own."""
        try:
            yield
        except LocatedError:
            raise
        except InputError as error:
            raise self.error(error.message, error.hint) from None


class Located(Struct, Generic[T], frozen=True):
    value: T
    place: Place


class Text(Struct, frozen=True):
    """One value. Each method returns a type, or raises an error that names the line."""

    value: str | None
    place: Place
    instead: Literal["list", "mapping"] | None = None
    """What was written in its place, under a key that is checked only when it is used."""

    @property
    def key(self) -> str:
        return self.place.key

    def error(self, message: str, hint: str) -> InputError:
        return self.place.error(message, hint)

    def invalid(self, hint: str) -> InputError:
        return self.error(f'{self.key} cannot be "{self.value}"', hint)

    def text(self) -> str:
        if self.instead:
            raise self.error(
                f"{self.key} must be one value, not a {self.instead}",
                "put text that holds ':', '[' or '{' in quotes",
            )
        if not self.value:
            raise self.error(f"{self.key} is empty", "give it a value, or remove the line")
        return self.value

    def boolean(self) -> bool:
        if (flag := _BOOLEANS.get(self.text().casefold())) is None:
            raise self.invalid("write true or false")
        return flag

    def switch(self) -> bool | None:
        """A boolean, or None for `auto`."""
        if self.text().casefold() in _BOOLEANS:
            return self.boolean()
        self.choice(("auto", "true", "false"))
        return None

    def integer(self) -> int:
        if not re.fullmatch(r"[0-9]{1,18}", self.text()):
            raise self.invalid("write a whole number")
        return int(self.text())

    def size(self) -> int:
        """In bytes, from a number that may end in K or M."""
        if not (match := re.fullmatch(r"(?i)([0-9]{1,12}) ?(?:([KM])(?:i?B)?)?", self.text())):
            raise self.invalid("write a size, such as 16384, 16K or 1M")
        return int(match[1]) << {"K": 10, "M": 20}.get((match[2] or "").upper(), 0)

    def version(self) -> Version:
        try:
            return Version.parse(self.text())
        except ValueError:
            raise self.invalid("write a version, such as 2.28") from None

    def choice(self, valid: Iterable[str]) -> str:
        """The valid name that this value spells."""
        valid = list(valid)
        if (name := match_name(self.text(), valid)) is None:
            raise self.invalid(suggest(self.text(), valid))
        return name

    def words(self) -> list[Self]:
        """The names in `a, b` or `a b`."""
        return [replace(self, value=word) for word in re.findall(r"[^,\s]+", self.text())]


class ProjectPath(Text, frozen=True, kw_only=True):
    """A file, a folder or a pattern. A key of this type is among `Manifest.named_paths()`."""

    folder: Path
    """What it is relative to."""

    @property
    def path(self) -> Path:
        return locate(self.folder, self.text())

    def files(self) -> list[Path]:
        """What a build reads because of it."""
        return [self.path] if self.value else []


class ToolPath(ProjectPath, frozen=True):
    """One that a tool is pointed at. If it is a folder, a build does not follow from all in it."""


class MaybePath(ToolPath, frozen=True):
    """A value that is a path if there is such a file, as a compiler's flag or an option may be."""

    def files(self) -> list[Path]:
        return [path for path in super().files() if os.path.lexists(path)]


TextT = TypeVar("TextT", bound=Text, covariant=True)


class ValueOrList(Struct, Generic[TextT], frozen=True):
    """For a key whose type something else decides, as a recipe does for its options."""

    whole: Text
    items: tuple[TextT, ...]

    def arguments(self) -> tuple[str, ...]:
        """A list of words, or one line that is split as a shell would."""
        if self.whole.instead == "list":
            return tuple(  # only the program cannot be empty
                item.text() if item.value or item.instead or not number else ""
                for number, item in enumerate(self.items)
            )
        try:
            return tuple(shlex.split(self.whole.text()))
        except ValueError as error:
            raise self.whole.error(f"{self.whole.key}: {error}", "close the quote") from None


def locate(folder: Path, written: str) -> Path:
    """A path from a file in `folder`, which may have been written on Windows."""
    text = os.path.expanduser(written)  # noqa: PTH111 - leaves an unknown ~name alone
    as_written = folder / text
    return as_written if os.path.lexists(as_written) else folder / text.replace("\\", "/")


def match_name(word: str, valid: Iterable[str]) -> str | None:
    """The valid name that `word` spells, whatever its letter case, and with - for _."""
    wanted = _fold(word)
    return next((name for name in valid if _fold(name) == wanted), None)


def match_keys(
    keys: Mapping[str, Place], valid: Iterable[str], within: Place, noun: str = "key"
) -> dict[str, str]:
    """Each key as it was written, by its valid name."""
    valid = list(valid)
    names = {_fold(name): name for name in reversed(valid)}
    found: dict[str, str] = {}
    for key, place in keys.items():
        if (name := names.get(_fold(key))) is None:
            raise place.error(f'unknown {noun} "{key}" in {within.key}', suggest(key, valid))
        if name in found:
            raise duplicate_key(key, place, keys[found[name]])
        found[name] = key
    return found


def size_text(size: int) -> str:
    """The shortest text that `Text.size` reads as this size."""
    units = (("M", 1 << 20), ("K", 1 << 10))
    return next((f"{size // unit}{name}" for name, unit in units if size % unit == 0), str(size))


def parse_memory(text: str) -> int | None:
    """To the MiB. A bare number could mean any unit."""
    match = re.fullmatch(r"(?i)([0-9]{1,9}(?:\.[0-9]{1,6})?) ?([MGT])(?:i?B)?", text)
    return int(float(match[1]) * 1024 ** "MGT".index(match[2].upper())) << 20 if match else None


def memory_text(size: int) -> str:
    """As a target file's `memory` has it."""
    return f"{size >> 20}M" if size % (1 << 30) else f"{size >> 30}G"


def duplicate_key(key: str, place: Place, first: Place) -> InputError:
    return place.error(
        f'duplicate key "{key}", first given on line {first.line}', "merge the two, or remove one"
    )


def missing_key(key: str, within: Place) -> InputError:
    return within.error(f'{within.key} has no "{key}"', f"add a line '{key}: ...'")


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold().replace("-", "_")
