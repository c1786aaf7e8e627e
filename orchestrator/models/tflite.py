"""TensorFlow Lite and LiteRT models. The slots are those of schema.fbs."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from orchestrator.config.runtime_tables import code_names
from orchestrator.models.facts import (
    BrokenError,
    Budget,
    Contents,
    Kind,
    Need,
    UnreadError,
    check_name_count,
    name_in,
)

_VERSION, _OPERATOR_CODES, _SUBGRAPHS, _BUFFERS, _METADATA = 0, 1, 2, 4, 6
_SUBGRAPH_LISTS = range(4)
_DESCRIPTION, _TENSORS, _SUBGRAPH_NAME, _SHAPE, _TENSOR_NAME = 3, 0, 4, 0, 3
_CUSTOM = 32
_OUTSIDE = "it points past its own end"


def starts(head: bytes) -> bool:
    return head[4:8] == b"TFL3"


def read(data: memoryview) -> Contents:
    model, budget = _Table(data, _number(data, "I", 0)), Budget()
    codes = list(model.tables(_OPERATOR_CODES, budget))
    check_name_count(len(codes))
    for subgraph in model.tables(_SUBGRAPHS, budget):
        for slot in _SUBGRAPH_LISTS:
            subgraph.vector(slot, 4)  # only to see that it is all there
        # Whatever a writer makes first lies at the end of the file, where a cut falls.
        subgraph.vector(_SUBGRAPH_NAME)
        for tensor in subgraph.tables(_TENSORS, budget, cost=1):
            tensor.vector(_SHAPE, 4)
            tensor.vector(_TENSOR_NAME)
    model.vector(_DESCRIPTION)
    buffers = list(model.tables(_BUFFERS, budget))
    for buffer in buffers:
        buffer.vector(0)
        # Weights beyond 2 GiB follow the FlatBuffer.
        if (offset := buffer.number(1, "Q")) > 1 and offset + buffer.number(2, "Q") > len(data):
            raise BrokenError("its weights end past the end of the file")
    stated = None
    for entry in model.tables(_METADATA, budget):
        name, index = bytes(entry.vector(0)[:32]), entry.number(1, "I")
        if name == b"min_runtime_version" and index < len(buffers):
            stated = name_in(buffers[index].vector(0)[:32]).partition("\0")[0]
    schema = Need(Kind.VERSION, "schema version", model.number(_VERSION, "I"))
    return Contents((schema, *dict.fromkeys(map(_need, codes))), least_runtime=stated or None)


def read_ort(data: memoryview) -> Contents:
    """ONNX Runtime's own format is a FlatBuffer too. Its version, in slot 0, lies at the end."""
    _Table(data, _number(data, "I", 0)).vector(0)
    raise UnreadError("is in ONNX Runtime's own .ort format, which crossarm does not read")


def _need(operator: "_Table") -> Need:
    # The first field is a byte, and was outgrown. Old files have only that one.
    code = max(operator.number(0, "b"), operator.number(3, "i"))
    if code == _CUSTOM:
        return Need(Kind.CUSTOM_OPERATOR, f"custom operator {name_in(operator.vector(1))}")
    name = code_names("tflite-operators").get(code, f"number {code}")
    return Need(Kind.OPERATOR, f"operator {name}", operator.number(2, "i", default=1), "version")


def _number(data: memoryview, layout: str, at: int) -> int:
    if not 0 <= at <= len(data) - struct.calcsize(layout):
        raise BrokenError(_OUTSIDE)
    return int(struct.unpack_from(f"<{layout}", data, at)[0])


@dataclass(frozen=True)
class _Table:
    """A FlatBuffers table. The library's own Python reader checks no bounds."""

    data: memoryview
    at: int

    def number(self, slot: int, layout: str, default: int = 0) -> int:
        at = self._field(slot)
        return default if at is None else _number(self.data, layout, at)

    def vector(self, slot: int, item_size: int = 1) -> memoryview:
        start, count = self._items(slot, item_size)
        return self.data[start : start + count * item_size]

    def tables(self, slot: int, budget: Budget, cost: int = 10) -> Iterator["_Table"]:
        """A table costs as much as several fields."""
        start, count = self._items(slot, 4)
        budget.spend(count * cost)
        for at in range(start, start + count * 4, 4):
            yield _Table(self.data, at + _number(self.data, "I", at))

    def _items(self, slot: int, item_size: int) -> tuple[int, int]:
        if (at := self._field(slot)) is None:
            return 0, 0
        at += _number(self.data, "I", at)
        count = _number(self.data, "I", at)
        if at + 4 + count * item_size > len(self.data):
            raise BrokenError(_OUTSIDE)
        return at + 4, count

    def _field(self, slot: int) -> int | None:
        slots = self.at - _number(self.data, "i", self.at)
        if 4 + 2 * slot >= _number(self.data, "H", slots):
            return None
        offset = _number(self.data, "H", slots + 4 + 2 * slot)
        return self.at + offset if offset else None
