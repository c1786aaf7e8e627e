"""The manifest's `bundle`, `deb` and `service`."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Annotated

from orchestrator.config.declaration import Section, Words, either, if_null, parsed
from orchestrator.config.selectors import PerTarget
from orchestrator.config.values import Text, ValueOrList, match_name

PACKAGE_NAME = r"[a-z0-9][a-z0-9+.-]+"
DEBIAN_VERSION = r"(?:[0-9]{1,9}:)?[0-9][A-Za-z0-9.+~-]{0,99}(?<!-)"

_RELATION = re.compile(
    rf"\s*({PACKAGE_NAME})\s*(?:\(\s*(<<|<=|=|>=|>>)\s*({DEBIAN_VERSION})\s*\)\s*)?"
)
_MAINTAINER = re.compile(r"[^<>,\n]*[^<>,\s] <[^<>@,\s]+@[^<>@,\s]+>")


def _dependencies(written: Text) -> tuple[str, ...]:
    """As the field Depends has them."""

    def relation(text: str) -> str:
        if not (found := _RELATION.fullmatch(text)):
            raise written.invalid(
                "write a Debian package as NAME, NAME (>= VERSION) or ONE | OTHER"
            )
        return f"{found[1]} ({found[2]} {found[3]})" if found[2] else found[1]

    clauses = written.text().split(",")
    return tuple(" | ".join(map(relation, clause.split("|"))) for clause in clauses)


def _provider(written: Text) -> tuple[str, ...]:
    return () if match_name(written.text(), ["none"]) else _dependencies(written)


def _flattened(entries: tuple[Text, ...]) -> tuple[str, ...]:
    return tuple(clause for entry in entries for clause in _dependencies(entry))


_Dependencies = Annotated[tuple[str, ...], parsed(_flattened, tuple[Text, ...])]
_Provider = Annotated[tuple[str, ...], parsed(_provider)]


class BundleSettings(Section, frozen=True):
    runtime_only: bool | None = None
    """`true` leaves out [headers, static libraries and build files](bundles.md#leaving-files-out).
    Default: `true` for a `.deb`, and `false` for a tarball."""
    depends: PerTarget[_Dependencies] | None = None
    """Debian packages that the board must have, besides those that the binaries show: `ffmpeg`,
    or `ffmpeg (>= 7:5.1)`. It can be given by architecture, board or target."""
    provided_by: Mapping[str, _Provider] = {}
    """The Debian package of a library or a Python that the board supplies, as in
    `{libcuda.so.1: nvidia-l4t-cuda}`. Write `none` for one that is installed without apt."""


def _package_name(written: Text) -> str:
    if not re.fullmatch(PACKAGE_NAME, written.text()) or len(written.text()) > 80:
        raise written.invalid(
            "write 2 to 80 lower-case letters, digits, +, - and ., with a letter or digit first"
        )
    return written.text()


def _printable(written: Text) -> str:
    text = written.text().strip()
    is_odd = any(unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") for c in set(text) - {*"\n\t"})
    if is_odd or not text:
        raise written.error(f"{written.key} is not plain text", "write it without control codes")
    return text


def _maintainer(written: Text) -> str:
    if not _MAINTAINER.fullmatch(text := _printable(written)):
        raise written.invalid("write one name and address, as in Ada Byron <ada@example.com>")
    return text


class DebSettings(Section, frozen=True):
    name: Annotated[str | None, parsed(_package_name)] = None
    """The package's name, and that of its folder in `/opt`. Default: the project's, in lower case
    and with `-` for `_` and spaces."""
    description: Annotated[str | None, parsed(_printable)] = None
    """What apt shows. Its first line is the summary. Default: a line that names the target."""
    maintainer: Annotated[str | None, parsed(_maintainer)] = None
    """`NAME <ADDRESS>`. Default: a placeholder."""
    commands: Annotated[tuple[Text, ...] | None, parsed(lambda names: names, Words[Text])] = None
    """The files of the stage's `bin/` to put on `PATH`. Default:
    [the project's own](deb.md#commands)."""


def _variable(name: Text) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name.text()):
        raise name.error(f'"{name.text()}" cannot name a variable', "use letters, digits and _")
    return name.text()


def _group(name: Text) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,30}", name.text()) or name.text() == "root":
        raise name.invalid("name a group of the board's other than root, such as video")
    return name.text()


def _arguments(written: ValueOrList[Text]) -> tuple[str, ...]:
    words = written.arguments()
    if any("\0" in word for word in words):
        raise written.whole.error(f"{written.whole.key} holds a null", "remove it")
    return words


class Service(Section, frozen=True):
    command: Annotated[tuple[str, ...], parsed(_arguments, ValueOrList[Text])] = ()
    """A staged program and its arguments, as one line or a list. No shell reads it. Default: what
    `crossarm run` starts."""
    environment: Mapping[
        Annotated[str, parsed(_variable)], Annotated[str, if_null("", or_empty=True)]
    ] = {}
    """Environment variables. Every user of the board can read them."""
    groups: Words[Annotated[str, parsed(_group)]] = ()
    """The board's groups whose devices it may use, such as `video`, `gpio` or `dialout`."""


def _service(written: Service | ValueOrList[Text]) -> Service | None:
    if isinstance(written, Service):
        return written
    whole = written.whole
    if not whole.instead and match_name(whole.text(), ["true", "false", "yes", "no", "on", "off"]):
        return Service(place=whole.place) if whole.boolean() else None
    return Service(_arguments(written), place=whole.place)


ServiceKey = Annotated[
    Service | None,
    parsed(_service, Annotated[object, either(ValueOrList[Text], Service)]),
    if_null(Service()),
]
