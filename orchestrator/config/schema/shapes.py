"""The forms that `Node` reads, as JSON Schema."""

from collections.abc import Iterable, Mapping

Shape = Mapping[str, object]

# An editor takes 2.30 for a number and `on` for a boolean; crossarm reads both as text.
TEXT: Shape = {"type": ["string", "number", "boolean"]}
NOTHING: Shape = {"type": "null"}
SIZE: Shape = {"type": ["integer", "string"], "pattern": "^[0-9]+ ?([KkMm](i?[Bb])?)?$"}
_VARIABLE: Shape = {"type": "string", "pattern": r"\$\{"}


def either(*shapes: Shape) -> Shape:
    return {"anyOf": list(shapes)}


def choice(values: Iterable[str]) -> Shape:
    return either({"enum": [str(value) for value in values]}, _VARIABLE)


def flag(*others: str) -> Shape:
    return either({"type": "boolean"}, choice(("true", "false", "yes", "no", "on", "off", *others)))


def offering(values: Iterable[str]) -> Shape:
    """Any text, for which an editor offers these."""
    return either({"enum": [str(value) for value in values]}, TEXT)


def listed(item: Shape = TEXT) -> Shape:
    """One value alone is a list of one."""
    return either({"type": "array", "items": item}, item, NOTHING)


def named(value: Shape) -> Shape:
    """A mapping whose keys are the writer's own."""
    return {"type": ["object", "null"], "additionalProperties": value}


def per_target(value: Shape = TEXT) -> Shape:
    return either(value, named(value))


def record(
    keys: Iterable[str], known: Mapping[str, tuple[Shape, str]], required: Iterable[str] = ()
) -> Shape:
    """A key that has no shape and description yet takes any value."""
    described = {key: {"description": text, **shape} for key, (shape, text) in known.items()}
    return {
        "type": "object" if required else ["object", "null"],
        "properties": {key: described.get(key, {}) for key in keys},
        "additionalProperties": False,
        **({"required": list(required)} if required else {}),
    }


def whole(title: str, shape: Shape) -> Shape:
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": title, **shape}
