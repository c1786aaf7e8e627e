"""ONNX models. The field numbers are those of onnx.proto."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from orchestrator.models.facts import (
    BrokenError,
    Budget,
    Companion,
    Contents,
    Kind,
    Need,
    UnreadError,
    check_name_count,
    name_in,
)

DEFAULT_DOMAIN = "ai.onnx"
DEEPEST = 64

_STANDARD_DOMAINS = (DEFAULT_DOMAIN, "ai.onnx.ml")
# There is no magic number. Writers start with the IR version and then another field of a model.
_START = re.compile(rb"\x08[\x01-\x7f][\x12\x1a\x22\x28\x32\x3a\x42]")
_IR_VERSION, _GRAPH, _OPSET, _FUNCTION = 1, 7, 8, 25
_EXTERNAL = 1
# By TensorProto.DataType. Any other type counts as 2 bits, which is the narrowest.
_BITS = {1: 32, 2: 8, 3: 8, 4: 16, 5: 16, 6: 32, 7: 64, 9: 8, 10: 16, 11: 64, 12: 32, 13: 64}
_BITS |= {14: 64, 15: 128, 16: 16, 17: 8, 18: 8, 19: 8, 20: 8, 21: 4, 22: 4, 23: 4}
_MOST_DIMENSIONS = 64

_Operator = tuple[str, str]
"""Its domain and its name."""

_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def may_start(head: bytes) -> bool:
    return _START.match(head) is not None


def has_outline(data: memoryview) -> bool:
    """Whether the outermost fields are a model's, which tells it from other protobuf files."""
    graphs = imports = 0
    try:
        for number, value in _fields(data, Budget(10_000)):
            if isinstance(value, memoryview):
                graphs += number == _GRAPH and bytes(value[:1]) in (b"\x0a", b"\x12")
                imports += number == _OPSET and bytes(value[:1]) in (b"\x0a", b"\x10")
    except (BrokenError, UnreadError):
        return False
    return graphs == 1 and imports > 0


def read(data: memoryview) -> Contents:
    return _Reader().model(data)


@dataclass
class _Body:
    """The main graph or a function, with the graphs inside it."""

    opsets: dict[str, int] = field(default_factory=dict)
    operators: dict[_Operator, None] = field(default_factory=dict)


class _Reader:
    def __init__(self) -> None:
        self._budget = Budget()
        self._functions: dict[_Operator, list[_Body]] = {}
        self._external: dict[str, int] = {}

    def model(self, data: memoryview) -> Contents:
        main, ir_version, has_graph = _Body(), None, False
        for number, value in _fields(data, self._budget):
            if isinstance(value, int):
                ir_version = value if number == _IR_VERSION else ir_version
            elif number == _GRAPH:
                has_graph = True
                self._graph(value, main, 0)
            elif number == _OPSET:
                self._opset(value, main)
            elif number == _FUNCTION:
                self._function(value)
        if ir_version is None or not has_graph or not main.opsets:
            part = "IR version" if ir_version is None else "opset" if has_graph else "graph"
            raise BrokenError(f"it has no {part}")
        # A function's opsets are checked at load, even if nothing calls it.
        bodies = (main, *(body for overloads in self._functions.values() for body in overloads))
        opsets = (opset for body in bodies for opset in body.opsets.items())
        needs = dict.fromkeys(
            (
                Need(Kind.VERSION, "IR version", ir_version),
                *(Need(Kind.OPSET, f"{name} opset", each) for name, each in opsets),
                *self._operator_needs(main),
            )
        )
        check_name_count(len(needs))
        return Contents(tuple(needs), tuple(Companion(*each) for each in self._external.items()))

    def _operator_needs(self, main: _Body) -> Iterator[Need]:
        """Functions are inlined where they are called, under the model's opsets."""
        bodies, called = [main], set()
        for body in bodies:
            for operator in body.operators:
                domain, name = operator
                if operator not in self._functions:
                    kind = Kind.OPERATOR if domain in _STANDARD_DOMAINS else Kind.CUSTOM_OPERATOR
                    shown = name if domain == DEFAULT_DOMAIN else f"{domain}.{name}"
                    opset = main.opsets.get(domain, body.opsets.get(domain))
                    word = "" if opset is None else "in opset"
                    yield Need(kind, f"operator {shown}", opset, word)
                elif operator not in called:
                    called.add(operator)
                    bodies += self._functions[operator]

    def _parts(self, message: memoryview) -> Iterator[tuple[int, memoryview]]:
        for number, value in _fields(message, self._budget):
            if not isinstance(value, int):
                yield number, value

    def _opset(self, message: memoryview, body: _Body) -> None:
        domain, version = "", 0
        for number, value in _fields(message, self._budget):
            if isinstance(value, int):
                version = value if number == 2 else version
            elif number == 1:
                domain = name_in(value)
        domain = domain or DEFAULT_DOMAIN
        body.opsets[domain] = max(version, body.opsets.get(domain, 0))

    def _function(self, message: memoryview) -> None:
        body, name, domain = _Body(), "", ""
        for number, value in self._parts(message):
            if number == 1:
                name = name_in(value)
            elif number == 7:
                self._node(value, body, 0)
            elif number == 9:
                self._opset(value, body)
            elif number == 10:
                domain = name_in(value)
        self._functions.setdefault((domain or DEFAULT_DOMAIN, name), []).append(body)

    def _graph(self, message: memoryview, body: _Body, depth: int) -> None:
        if depth > DEEPEST:
            raise UnreadError(f"nests graphs deeper than the limit of {DEEPEST}")
        for number, value in self._parts(message):
            if number == 1:
                self._node(value, body, depth)
            elif number == 5:
                self._tensor(value)
            elif number == 15:
                self._sparse_tensor(value)

    def _node(self, message: memoryview, body: _Body, depth: int) -> None:
        name = domain = ""
        for number, value in self._parts(message):
            if number == 4:
                name = name_in(value)
            elif number == 5:
                self._attribute(value, body, depth)
            elif number == 7:
                domain = name_in(value)
        body.operators[domain or DEFAULT_DOMAIN, name] = None

    def _attribute(self, message: memoryview, body: _Body, depth: int) -> None:
        # The name and then a list of numbers, as in a tree ensemble: a field each, and no graph.
        for number, value in _fields(message, self._budget):
            if number in (7, 8, 9):
                return
            if isinstance(value, int):
                continue
            if number in (5, 10):
                self._tensor(value)
            elif number in (6, 11):
                self._graph(value, body, depth + 1)
            elif number in (22, 23):
                self._sparse_tensor(value)

    def _sparse_tensor(self, message: memoryview) -> None:
        for number, value in self._parts(message):
            if number in (1, 2):
                self._tensor(value)

    def _tensor(self, message: memoryview) -> None:
        entries, is_external, bits = {}, False, 0
        shape: list[int] = []
        for number, value in _fields(message, self._budget):
            if number == 1:
                shape += [value] if isinstance(value, int) else _packed(value)
            elif isinstance(value, int):
                is_external = value == _EXTERNAL if number == 14 else is_external
                bits = _BITS.get(value, 2) if number == 2 else bits
            elif number == 13:
                pair = {key: name_in(text) for key, text in self._parts(value)}
                entries[pair.get(1)] = pair.get(2, "")
        if not is_external:
            return
        location = entries.get("location", "")
        extent = [entries.get(key) or "0" for key in ("offset", "length")]
        if not location or "\0" in location or not all(map(_is_size, extent)):
            raise BrokenError("a tensor's external data has no valid place")
        offset, length = map(int, extent)
        end = offset + (length or math.prod(shape[:_MOST_DIMENSIONS]) * bits // 8)
        self._external[location] = max(end, self._external.get(location, 0))


def _packed(numbers: memoryview) -> list[int]:
    found: list[int] = []
    at = 0
    while at < len(numbers) and len(found) < _MOST_DIMENSIONS:
        number, at = _varint(numbers, at)
        found.append(number)
    return found


def _is_size(text: str) -> bool:
    return re.fullmatch(r"[0-9]{1,19}", text) is not None


def _fields(message: memoryview, budget: Budget) -> Iterator[tuple[int, int | memoryview]]:
    """Each protobuf field's number, with a varint's value or the bytes of anything else.

    The protobuf library would copy every weight; this steps over them.
    """
    at, end = 0, len(message)
    while at < end:
        budget.spend()
        key, at = _varint(message, at)
        number, wire_type = key >> 3, key & 7
        if number and wire_type == _VARINT:
            value, at = _varint(message, at)
            yield number, value
            continue
        if number and wire_type == _DELIMITED:
            size, at = _varint(message, at)
        elif not number or not (size := _FIXED_SIZES.get(wire_type, 0)):
            raise BrokenError("it holds bytes that are no protobuf field")
        if at + size > end:
            raise BrokenError(f"a field ends {at + size - end:,} bytes past the end")
        yield number, message[at : at + size]
        at += size


def _varint(data: memoryview | bytes, at: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    value = shift = 0
    while at < len(data) and shift < 70:
        byte = data[at]
        value |= (byte & 0x7F) << shift
        at += 1
        if byte < 0x80:
            return value, at
        shift += 7
    raise BrokenError("a number has no end")
