"""YAML as people save it, read into nodes. Only `declaration.py` takes them."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

import yaml
from msgspec import Struct

from orchestrator.config.secret_values import Use, secrets_of
from orchestrator.config.values import MAX_FILE_BYTES, Place, Text, duplicate_key, match_name
from orchestrator.host import credentials
from orchestrator.host.data import data_dir
from orchestrator.host.errors import InputError, nearest
from orchestrator.host.text import decode

MAX_DEPTH = 32
MAX_VALUES = 100_000

_NULLS = {"", "~", "null", "Null", "NULL"}
_VARIABLE = re.compile(
    r"\$\$\{|\$\{(?P<name>[^}:]*)(?::(?P<mark>secret|public))?(?::-(?P<default>[^}]*))?\}"
)
_PASSED_ON = ("variables", "tests", "options", "defines")
_BLANKS_AROUND_KEY = re.compile(r"(?m)^[ \u00a0]*(?:-[ \u00a0]+)?(?:[\w.-]+:[ \u00a0]*)?")


class Node(Struct, frozen=True):
    value: "str | tuple[Node, ...] | dict[str, Node] | None"
    place: Place

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.value, dict)

    def scalar(self) -> Text:
        if isinstance(self.value, tuple | dict):
            return Text(None, self.place, "mapping" if self.is_mapping else "list")
        return Text(self.value, self.place)

    def items(self) -> tuple["Node", ...]:
        """One value alone is a list of one."""
        if self.value is None:
            return ()
        return self.value if isinstance(self.value, tuple) else (self,)

    def entries(self) -> dict[str, "Node"]:
        if isinstance(self.value, str | tuple):
            raise self.place.error(
                f"{self.place.key} must hold keys and values, not a "
                + (self.scalar().instead or "single value"),
                "write one 'key: value' on each line, with a space after the colon",
            )
        return self.value or {}

    def at(self, line: int, key: str) -> "Node":
        return Node(self.value, Place(self.place.file, line, key))


class Parsed(Struct, frozen=True):
    root: Node
    variables: frozenset[str]
    """The name in each `${NAME}`."""


def load(path: Path, variables: Mapping[str, str] | None = None) -> Parsed:
    """Read a file. `${NAME}` is expanded in values when `variables` is given."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", "check the path") from error
    is_ours = any(map(path.is_relative_to, (data_dir("recipes"), data_dir("toolchains"))))
    return parse(raw, _shown(path), variables, is_ours=is_ours)


def parse(
    raw: bytes, file: str, variables: Mapping[str, str] | None = None, *, is_ours: bool = False
) -> Parsed:
    """libyaml is ten times as fast, but tells users less about their mistakes."""
    if len(raw) > MAX_FILE_BYTES:
        raise InputError(f"{file} is larger than 1 MiB", "check that it is the right file")
    text = _with_plain_spaces(decode(raw))
    try:
        return _Reader(file, variables).read(text, is_ours and yaml.__with_libyaml__)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        hint = "check the indentation, and put text that holds ':' or '#' in quotes"
        if "'\\t'" in str(error.problem):
            hint = "indent with spaces: YAML does not allow tabs there"
        elif mark and "${" in (text.splitlines()[mark.line : mark.line + 1] or [""])[0]:
            hint = 'inside [...] or {...}, put a variable in quotes: "${NAME}"'
        place = Place(file, mark.line + 1 if mark else 1)
        raise place.error(f"not valid YAML: {error.problem}", hint) from None
    except yaml.reader.ReaderError as error:
        raise Place(file, text.count("\n", 0, error.position) + 1).error(
            "holds a control character, so it is not a text file", "save it as UTF-8 text"
        ) from None


class _Reader:
    """Builds nodes from parser events, so that limits apply before anything recurses or grows."""

    def __init__(self, file: str, variables: Mapping[str, str] | None) -> None:
        self.file = file
        self.variables = variables
        self.anchors: dict[str, tuple[Node, int]] = {}
        self.names: set[str] = set()
        self.values = 0
        self.last_text = ""

    def read(self, text: str, with_libyaml: bool) -> Parsed:
        self.events = iter(yaml.parse(text, yaml.CBaseLoader if with_libyaml else yaml.BaseLoader))
        documents = [
            self._node(next(self.events), (), 0)
            for event in self.events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
        filled = [document for document in documents if document.value is not None]
        if len(filled) > 1:
            raise filled[1].place.error(
                "a second document starts here", "remove the '---' above it"
            )
        root = filled[0] if filled else Node(None, Place(self.file, 1, "the file"))
        return Parsed(root, frozenset(self.names))

    def _node(self, event: yaml.Event, keys: tuple[str, ...], depth: int) -> Node:
        line = event.start_mark.line + 1 if event.start_mark else 1
        place = Place(self.file, line, ".".join(keys) or "the file")
        before = self.values
        self._count(1, place)
        if depth > MAX_DEPTH:
            raise place.error(f"nested more than {MAX_DEPTH} deep", "flatten it")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise place.error(
                    f"*{event.anchor} refers to no earlier anchor", "quote text that starts with *"
                )
            node, size = self.anchors[event.anchor]
            self._count(size, place)
            return node.at(node.place.line, place.key)
        if isinstance(event, yaml.ScalarEvent):
            null = not event.style and event.value in _NULLS
            text = None if null else self._expand(event.value, keys, depth, place)
            node = Node(text, place)
            self.last_text = event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            items = []
            while not isinstance(item := next(self.events), yaml.SequenceEndEvent):
                items.append(self._node(item, keys, depth + 1))
            node = Node(tuple(items), place)
        else:
            node = Node(self._mapping(keys, depth), place)
        if anchor := getattr(event, "anchor", None):
            self.anchors[anchor] = node, self.values - before
        return node

    def _mapping(self, keys: tuple[str, ...], depth: int) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            key_node = self._node(event, keys, depth + 1)
            key = key_node.at(key_node.place.line, "a key").scalar().text()
            value = self._node(next(self.events), (*keys, key), depth + 1)
            if key == "<<":
                for source in value.items():
                    merged = source.entries() | merged
            elif key in own:
                raise duplicate_key(key, key_node.place, own[key].place)
            else:
                own[key] = value.at(key_node.place.line, value.place.key)
        return merged | own

    def _count(self, values: int, place: Place) -> None:
        self.values += values
        if self.values > MAX_VALUES:
            raise place.error(f"more than {MAX_VALUES:,} values", "use fewer aliases")

    def _expand(self, text: str, keys: tuple[str, ...], depth: int, place: Place) -> str:
        if re.search("[\0\ud800-\udfff]", text):
            raise place.error("holds an escape that is not a character", "remove the escape")
        if self.variables is None:
            return text
        expanded, taken, end = "", [], 0
        for match in _VARIABLE.finditer(text):
            expanded += text[end : match.start()]
            value, end = _value_of(match, self.variables, place), match.end()
            self.names.update(filter(None, [match["name"]]))
            if match["name"] and value != match["default"] and match["mark"] != "public":
                taken.append((match, len(expanded), len(expanded) + len(value)))
            expanded += value
        expanded += text[end:]
        is_a_tests_line = len(keys) == 1 and depth <= 2 and match_name(keys[0], ["tests"])
        for match, start, stop in reversed(taken):
            is_passed_on = any(match_name(key, _PASSED_ON) for key in keys)
            where = ("".join(keys[-1:]), is_passed_on, place.folder, self.last_text)
            use = Use(match["name"], expanded, start, stop, *where)
            if _conceal(use, keys, place, is_marked=bool(match["mark"])) and is_a_tests_line:
                expanded = _with_quotes(use)
        return expanded


def _value_of(match: re.Match[str], variables: Mapping[str, str], place: Place) -> str:
    name, default = match["name"], match["default"]
    if name is None:
        return "${"
    if value := variables.get(name):
        return value
    if default is not None:
        return default
    near = nearest(name, variables.keys() - {name}, cutoff=0.75)
    raise place.error(
        f"${{{name}}} is {'empty' if name in variables else 'not set'}",
        (f'did you mean "{near}"? Otherwise ' if near else "")
        + f"set it, give a default as ${{{name}:-VALUE}}, or write $${{ for a plain ${{",
    )


def _conceal(use: Use, keys: tuple[str, ...], place: Place, *, is_marked: bool) -> bool:
    """Whether it is or holds a secret."""
    secrets = [credentials.Secret(use.name, use.value, use.label)] * is_marked
    secrets += secrets_of(use)
    if keys and match_name(keys[0], ["abi"]):
        secrets = [each for each in secrets if each.is_certain and each.is_distinct]
        if secrets:
            raise place.error(
                f"${{{use.name}}} looks like a secret, and all of abi is recorded in what ships",
                f"pass it in build.variables; if it is no secret, write ${{{use.name}:public}}",
            )
    credentials.conceal(secrets)
    return bool(secrets)


def _with_quotes(use: Use) -> str:
    """A password's `&` or `'` is no part of the line's syntax. Several words stay several, unless
    they are an option's value."""
    before = use.text[: use.start]
    try:
        shlex.split(before)
    except ValueError:  # the user has opened a quote
        return use.text
    is_one_word = len(use.value.split()) == 1 or (use.label[0] == "-" and use.value[0] != "-")
    return before + shlex.quote(use.value) + use.text[use.end :] if is_one_word else use.text


def _with_plain_spaces(text: str) -> str:
    """Mend the blanks that editors and web pages leave around keys, which PyYAML rejects."""
    if text.lstrip().startswith("{"):
        return re.sub(r"(?m)^\t+", " ", text)  # JSON, where indentation means nothing
    text = _BLANKS_AROUND_KEY.sub(lambda match: match[0].replace("\u00a0", " "), text)
    text = re.sub(r"(?m)^( *(?:- +)?[\w.-]+:)\t+", r"\1 ", text)
    return "".join(part.rstrip(" \t\u00a0") for part in re.split(r"([\r\n])", text))


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
