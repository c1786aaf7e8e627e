"""The pieces of the JSON Schemas for editors, which declarations are turned into."""

import ast
import inspect
import re
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import pairwise
from typing import Any

Schema = Mapping[str, Any]

# An editor takes 2.30 for a number and `on` for a boolean; crossarm reads both as text.
TEXT: Schema = {"type": ["string", "number", "boolean"]}
NULL: Schema = {"type": "null"}
NEVER: Schema = {"not": {}}
SIZE: Schema = {"type": ["integer", "string"], "pattern": "^[0-9]+ ?([KkMm](i?[Bb])?)?$"}
_VARIABLE: Schema = {"type": "string", "pattern": r"\$\{"}


def any_of(*schemas: Schema) -> Schema:
    found: list[Schema] = []
    for schema in schemas:
        parts = schema["anyOf"] if schema.keys() == {"anyOf"} else [schema]
        found += [part for part in parts if part not in (*found, NEVER)]
    return {"anyOf": found}


def enum(values: Iterable[str]) -> Schema:
    return {"enum": list(dict.fromkeys(map(str, values)))}


def choice(values: Iterable[str]) -> Schema:
    return any_of(enum(values), _VARIABLE)


def flag(*others: str) -> Schema:
    return any_of({"type": "boolean"}, choice(("true", "false", "yes", "no", "on", "off", *others)))


def suggesting(values: Iterable[str]) -> Schema:
    """Any text, for which an editor offers these."""
    return any_of(enum(values), TEXT)


def list_of(item: Schema) -> Schema:
    """One value alone is a list of one."""
    return any_of({"type": "array", "items": item}, item, NULL)


def mapping_of(value: Schema) -> Schema:
    """A mapping whose keys are the writer's own."""
    return {"type": ["object", "null"], "additionalProperties": value}


def described(schema: Schema, markdown: str) -> Schema:
    text = re.sub(r"\[([^\]]+)\]\([^)]+\)", r"\1", markdown)
    # Whatever stands beside a reference is ignored.
    return {"description": text, **(any_of(schema) if "$ref" in schema else schema)}


@cache
def field_docstrings(cls: type) -> dict[str, str]:
    """Python keeps no string that follows a field, so they are taken from the source."""
    found: dict[str, str] = {}
    for base in reversed([each for each in cls.__mro__ if inspect.get_annotations(each)]):
        (definition,) = ast.parse(inspect.getsource(base)).body
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = " ".join(text.split())
    return found
