"""How a file format is declared, and the reader and the JSON Schema that follow from that.

A mapping with known keys is a `Section`, and each key is one field:

    class BuildSettings(Section, frozen=True):
        type: Annotated[str, one_of(BUILD_TYPES)] = "Release"
        '''What the reference page and editors say of the key.'''

A field without a default is required. Its type may be `str`, `bool`, `int`, `Version`, a
`StrEnum`, another section, `tuple[X, ...]`, `Mapping[K, V]`, or `X | Y` where Y is for a mapping
and X for anything else. `Text`, `ProjectPath` and `Located[X]` keep the line for a later error,
and `Place` keeps only that. `Annotated` adds a `Form` in place of the type's own, and refinements.

Only this module sees YAML nodes. It walks them itself, as msgspec's and pydantic's converters
know neither lines nor lenient spellings.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Self, TypeVar, Union, cast, get_args, get_origin

from msgspec import Struct, structs

from orchestrator.config import json_schema, yaml_reader
from orchestrator.config.json_schema import TEXT, Schema, any_of, list_of, mapping_of
from orchestrator.config.values import (
    Located,
    Place,
    ProjectPath,
    Text,
    ValueOrList,
    match_keys,
    match_name,
    missing_key,
)
from orchestrator.config.yaml_reader import Node
from orchestrator.contract.version import Version
from orchestrator.host.errors import InputError

FORMAT = 1

T = TypeVar("T")
S = TypeVar("S", bound="Section")


class Section(Struct, frozen=True, kw_only=True):
    """A mapping with known keys."""

    SHORT: ClassVar[str | None] = None
    """The key that a single value stands for, as `acl: "24.11"` does for `version`."""
    UNREAD: ClassVar[tuple[str, ...]] = ()
    """Further keys, which are known but not entered."""
    IS_FOREIGN: ClassVar[bool] = False
    """In another tool's file, keys are spelled exactly and the unknown ones are that tool's."""
    SCHEMA: ClassVar[Schema] = {}
    """What `check` demands, as far as an editor can tell."""

    place: Place = Place("", 0)
    given: tuple[tuple[str, Place], ...] = ()
    """The keys that were written, in their order."""

    def check(self) -> None:
        """Refuse keys that do not go together. It is called once all have been read."""

    def has(self, key: str) -> bool:
        return key in dict(self.given)

    def place_of(self, key: str) -> Place:
        return dict(self.given)[key]

    def error(self, message: str, hint: str) -> InputError:
        return self.place.error(message, hint)

    def extended(self, cls: type[S], **more: Any) -> S:
        """As a subclass, which adds what follows from the keys."""
        return cls(**structs.asdict(self) | more)

    def overlaid(self, other: "Section") -> Self:
        """With the keys that the other gives, and at its place."""
        names = [_fields(type(other))[key].name for key, _ in other.given]
        own = {name: getattr(other, name) for name in names}
        return structs.replace(self, **own, place=other.place, given=self.given + other.given)


class _Reading(Struct, frozen=True):
    folder: Path
    paths: list[ProjectPath]
    is_strict: bool = True


class Form(Struct, frozen=True):
    """How one type is written."""

    read: Callable[[Node, _Reading], Any]
    schema: Callable[[dict[str, Schema]], Schema]
    """It may add to the definitions that it is given."""


Refinement = Callable[[Form], Form]


class Document:
    """A parsed file, which gives out only what is declared."""

    def __init__(self, parsed: yaml_reader.Parsed, folder: Path) -> None:
        self._root, self._folder = parsed.root, folder
        self.variables = parsed.variables
        """The name in each `${NAME}`."""
        self.paths: list[ProjectPath] = []
        """Every path in what has been read."""

    @classmethod
    def load(cls, path: Path, variables: Mapping[str, str] | None = None) -> Self:
        """`${NAME}` is expanded in values when `variables` is given."""
        return cls(yaml_reader.load(path, variables), path.parent)

    @classmethod
    def parse(cls, raw: bytes, path: Path, variables: Mapping[str, str] | None = None) -> Self:
        return cls(yaml_reader.parse(raw, path.name, variables), path.parent)

    @property
    def is_mapping(self) -> bool:
        return self._root.is_mapping

    def read(self, declared: type[T], *at: str) -> T:
        """All of it, or what these keys lead to. A KeyError says that there is no such key."""
        node = self._root
        for key in at:
            node = node.entries()[key]
        value: T = _form(declared).read(node, _Reading(self._folder, self.paths))
        return value

    def places(self, *at: str) -> dict[str, Place]:
        """Of the keys there, as they are written."""
        return self.read(dict[str, Place], *at)


def load(declared: type[T], path: Path) -> T:
    return Document.load(path).read(declared)


def keys_of(cls: type[Section]) -> tuple[str, ...]:
    return tuple(_fields(cls))


def descriptions_of(cls: type[Section]) -> dict[str, str]:
    """Each key's docstring, which is Markdown."""
    docstrings = json_schema.field_docstrings(cls)
    return {key: docstrings.get(field.name, "") for key, field in _fields(cls).items()}


def schema_of(cls: type[Section], title: str) -> Schema:
    definitions: dict[str, Schema] = {}
    top = {"$schema": "http://json-schema.org/draft-07/schema#", "title": title}
    return {**top, **_section_schema(cls, definitions), "definitions": definitions}


# Forms, which stand first in `Annotated`.


def parsed(convert: Callable[..., Any], written: Any = None, *, with_folder: bool = False) -> Form:
    """What `convert` makes of a `Text`, or of a value of the type `written`. With `with_folder`,
    it also gets the folder that paths start from."""

    def read(node: Node, reading: _Reading) -> Any:
        value = _form(written).read(node, reading) if written else node.scalar()
        return convert(value, reading.folder) if with_folder else convert(value)

    return Form(read, lambda definitions: _form(written).schema(definitions) if written else TEXT)


def one_of(names: Iterable[str] | Callable[[], Iterable[str]]) -> Form:
    """A function spares the reading of a table until the key is used."""

    def valid() -> Iterable[str]:
        return names if isinstance(names, Iterable) else names()

    return with_schema(lambda: json_schema.choice(valid()))(parsed(lambda t: t.choice(valid())))


def either(other: Any, mapping: Any, *, unless_keys: Iterable[str] = ()) -> Form:
    """`mapping` reads a mapping that has none of those keys, and `other` anything else."""

    def read(node: Node, reading: _Reading) -> Any:
        fits = node.is_mapping and not any(match_name(key, unless_keys) for key in node.entries())
        return _form(mapping if fits else other).read(node, reading)

    return Form(read, lambda found: any_of(*(_form(x).schema(found) for x in (other, mapping))))


def by_name(name: Any, settings: Any) -> Form:
    """Pairs, from a mapping of names to settings or from a list of bare names and such mappings."""

    def entries(item: Node) -> Iterable[tuple[str, Node]]:
        if item.is_mapping:
            return item.entries().items()
        words = [word for each in item.items() for word in each.scalar().words()]
        return [
            (word.text(), Node(None, structs.replace(word.place, key=f"{word.key}.{word.value}")))
            for word in words
        ]

    def read(node: Node, reading: _Reading) -> Any:
        return [
            (_form(name).read(Node(key, each.place), reading), _form(settings).read(each, reading))
            for item in node.items()
            for key, each in entries(item)
        ]

    return Form(
        read, lambda found: list_of(any_of(TEXT, mapping_of(_form(settings).schema(found))))
    )


# Refinements, which change the form before them in `Annotated`.


def with_schema(schema: Callable[[], Schema], name: str | None = None) -> Refinement:
    """Where editors can be told more, or less, than the type says. A long one gets a name."""

    def whole(definitions: dict[str, Schema]) -> Schema:
        return _defined(name, schema(), definitions) if name else schema()

    return lambda form: Form(form.read, whole)


def if_null(value: object, *, or_empty: bool = False) -> Refinement:
    """What a key with nothing after it means; and with `or_empty`, also `""`, `[]` or `{}`."""

    def refine(form: Form) -> Form:
        def read(node: Node, reading: _Reading) -> Any:
            is_null = not node.value if or_empty else node.value is None
            return value if is_null else form.read(node, reading)

        return Form(read, lambda found: any_of(form.schema(found), json_schema.NULL))

    return refine


def or_auto(form: Form) -> Form:
    """`auto` is None."""

    def read(node: Node, reading: _Reading) -> Any:
        return None if node.scalar().text().casefold() == "auto" else form.read(node, reading)

    return Form(read, lambda found: any_of(json_schema.enum(["auto"]), form.schema(found)))


def not_empty(form: Form) -> Form:
    def read(node: Node, reading: _Reading) -> Any:
        if not (value := form.read(node, reading)):
            hint = "list at least one value, or remove the line"
            raise node.place.error(f"{node.place.key} is empty", hint)
        return value

    return Form(read, form.schema)


def unchecked(form: Form) -> Form:
    """Its `Text` takes anything, and raises only when it is asked for the value."""
    return Form(
        lambda node, reading: form.read(node, structs.replace(reading, is_strict=False)),
        form.schema,
    )


def checked_when_used(form: Form) -> Form:
    """It may be empty, as a variable is that only another target needs. It can hold no keys."""

    def without_keys(node: Node) -> Node:
        for item in node.items():
            if item.value:
                item.scalar().text()
        return node

    return _reshaping(without_keys)(unchecked(form))


def error_as_value(form: Form) -> Form:
    """A mistake in it is given, not raised, so that a plainer one can be reported first."""

    def read(node: Node, reading: _Reading) -> Any:
        try:
            return form.read(node, reading)
        except InputError as error:
            return error

    return Form(read, form.schema)


def as_words(stays_whole: Callable[[Text], bool] = lambda _: False) -> Refinement:
    """A list of names, which may also be written without brackets: `a, b`."""

    def split(node: Node) -> Node:
        texts = (item.scalar() for item in node.items())
        words = (word for text in texts for word in ([text] if stays_whole(text) else text.words()))
        return Node(tuple(Node(word.value, word.place) for word in words), node.place)

    return _reshaping(split)


def at_least_one(form: Form) -> Form:
    """A key with nothing after it is a list of one empty entry."""
    return _reshaping(lambda node: Node(node.items() or (node,), node.place))(form)


def flattened(form: Form) -> Form:
    """A list in a list is part of it, so that an alias can be added to."""

    def leaves(node: Node) -> tuple[Node, ...]:
        if isinstance(node.value, tuple):
            return tuple(leaf for item in node.value for leaf in leaves(item))
        return (node,)

    return _reshaping(lambda node: Node(leaves(node), node.place))(form)


def _reshaping(reshape: Callable[[Node], Node]) -> Refinement:
    return lambda form: Form(lambda node, reading: form.read(reshape(node), reading), form.schema)


def _format(text: Text) -> int:
    if text.integer() != FORMAT:
        raise text.error(
            f"this crossarm reads format {FORMAT}, not {text.text()}", "upgrade crossarm"
        )
    return FORMAT


Format = Annotated[int, parsed(_format), with_schema(lambda: {"enum": [FORMAT]})]
Size = Annotated[int, parsed(Text.size), with_schema(lambda: json_schema.SIZE)]
Switch = Annotated[bool | None, parsed(Text.switch), with_schema(lambda: json_schema.flag("auto"))]
Words = Annotated[tuple[T, ...], as_words()]
Unchecked = Annotated[T, unchecked]
CheckedWhenUsed = Annotated[T, checked_when_used]

_PLAIN_FORMS = {
    str: parsed(Text.text),
    int: parsed(Text.integer),
    bool: with_schema(json_schema.flag)(parsed(Text.boolean)),
    Version: parsed(Text.version),
    Place: Form(lambda node, _: node.place, lambda _: json_schema.NEVER),
}


# From a type to its form.


def _form(declared: Any) -> Form:
    # Not by the type alone, as `X | Y` and `Y | X` are equal.
    return _cached_form(declared, get_args(declared))


@cache
def _cached_form(declared: Any, arguments: tuple[Any, ...]) -> Form:
    origin = get_origin(declared)
    if origin is Annotated:
        inner, *notes = arguments
        last = max((n for n, note in enumerate(notes) if isinstance(note, Form)), default=-1)
        form: Form = notes[last] if last >= 0 else _form(inner)
        for refine in notes[last + 1 :]:
            form = refine(form)
        return form
    if origin in (Union, UnionType):
        members = [each for each in arguments if each is not NoneType]  # None is a key left out
        return _form(members[0]) if len(members) == 1 else either(*members)
    if origin in _GENERIC_FORMS:
        return _GENERIC_FORMS[origin](*(_form(each) for each in arguments if each is not ...))
    if origin:  # a generic type of crossarm's that says how it is written
        return cast(Form, origin.form(*arguments))
    if declared in _PLAIN_FORMS:
        return _PLAIN_FORMS[declared]
    if issubclass(declared, StrEnum):
        return one_of(declared)
    return _text_form(declared) if issubclass(declared, Text) else _section_form(declared)


def _list_form(item: Form) -> Form:
    return Form(
        lambda node, reading: tuple(item.read(each, reading) for each in node.items()),
        lambda found: list_of(item.schema(found)),
    )


def _mapping_form(key: Form, value: Form) -> Form:
    def read(node: Node, reading: _Reading) -> Any:
        entries = node.entries()
        keys = [key.read(Node(word, each.place), reading) for word, each in entries.items()]
        values = (value.read(each, reading) for each in entries.values())
        return dict(zip(keys, values, strict=True))

    return Form(read, lambda found: mapping_of(value.schema(found)))


def _located_form(value: Form) -> Form:
    return Form(lambda node, reading: Located(value.read(node, reading), node.place), value.schema)


def _value_or_list_form(item: Form) -> Form:
    items = unchecked(_list_form(item))
    return Form(
        lambda node, reading: ValueOrList(node.scalar(), items.read(node, reading)), items.schema
    )


_GENERIC_FORMS: Mapping[Any, Callable[..., Form]] = {
    tuple: _list_form,
    dict: _mapping_form,
    Mapping: _mapping_form,
    Located: _located_form,
    ValueOrList: _value_or_list_form,
}


def _text_form(cls: type[Text]) -> Form:
    def read(node: Node, reading: _Reading) -> Text:
        text = node.scalar()
        if reading.is_strict:
            text.text()
        if not issubclass(cls, ProjectPath):
            return text
        reading.paths.append(path := cls(*structs.astuple(text), folder=reading.folder))
        return path

    return Form(read, lambda _: TEXT)


def _section_form(cls: type[Section]) -> Form:
    def schema(definitions: dict[str, Schema]) -> Schema:
        name = re.sub("(?<!^)(?=[A-Z])", "-", cls.__name__).lower()
        whole = _defined(name, _section_schema(cls, definitions), definitions)
        if cls.SHORT is None:
            return whole
        short = _fields(cls)[cls.SHORT]
        return any_of(_form(short.type).schema(definitions) if short.required else TEXT, whole)

    return Form(lambda node, reading: _read_section(cls, node, reading), schema)


def _read_section(cls: type[Section], node: Node, reading: _Reading) -> Section:
    fields, nodes = _fields(cls), _nodes_by_key(cls, node, reading)
    for key, field in fields.items():
        if field.required and key not in nodes:
            raise missing_key(key, node.place)
    values = {
        field.name: _form(field.type).read(nodes[key], reading)
        for key, field in fields.items()
        if key in nodes
    }
    given = tuple((key, each.place) for key, each in nodes.items())
    section = cls(**values, place=node.place, given=given)
    section.check()
    return section


def _nodes_by_key(cls: type[Section], node: Node, reading: _Reading) -> dict[str, Node]:
    fields = _fields(cls)
    is_single = isinstance(node.value, str)
    if cls.SHORT and not node.is_mapping and (is_single or fields[cls.SHORT].required):
        return {cls.SHORT: node}
    entries = node.entries()
    if cls.IS_FOREIGN:
        return {key: each for key, each in entries.items() if key in fields}
    for key, each in entries.items() if "format" in fields else ():
        if match_name(key, ["format"]):  # first, as a later format may have other keys
            _form(fields["format"].type).read(each, reading)
    places = {key: each.place for key, each in entries.items()}
    written = match_keys(places, (*fields, *cls.UNREAD), node.place)
    return {name: entries[key] for name, key in written.items()}


def _section_schema(cls: type[Section], definitions: dict[str, Schema]) -> Schema:
    fields, descriptions = _fields(cls), descriptions_of(cls)
    required = [key for key, field in fields.items() if field.required]
    return {
        "type": "object" if required else ["object", "null"],
        "properties": {
            key: json_schema.described(_form(field.type).schema(definitions), descriptions[key])
            for key, field in fields.items()
        },
        "additionalProperties": False,
        **({"required": required} if required else {}),
        **cls.SCHEMA,
    }


def _defined(name: str, schema: Schema, definitions: dict[str, Schema]) -> Schema:
    definitions[name] = schema
    return {"$ref": f"#/definitions/{name}"}


@cache
def _fields(cls: type[Section]) -> dict[str, structs.FieldInfo]:
    """By key, which `field(name=...)` can make another than the field's name."""
    own = (each for each in structs.fields(cls) if each.name not in Section.__struct_fields__)
    return {each.encode_name: each for each in own}
