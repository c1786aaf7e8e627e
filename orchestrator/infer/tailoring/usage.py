"""The operators and element types that ONNX models name."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, TypeProto

from orchestrator.infer.onnx.operators import all_nodes, subgraphs

_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype", "stash_type")
_VARIANT = re.compile(r"e\d.*")  # of float8


@dataclass(frozen=True)
class Usage:
    operators: frozenset[str]
    """Without their domains."""
    data_types: frozenset[str]
    """As ONNX names them, in lower case."""
    newest_opset: int = 0


def usage_of(models: Iterable[ModelProto]) -> Usage:
    operators, numbers, opsets = set[str](), set[int](), {0}
    for model in models:
        nodes = list(all_nodes(model))
        own = {(each.domain, each.name) for each in model.functions}
        operators |= {each.op_type for each in nodes if (each.domain, each.op_type) not in own}
        for graph in (model.graph, *(each for node in nodes for each in subgraphs(node))):
            numbers.update(_of_graph(graph))
        numbers.update(number for node in nodes for number in _of_attributes(node))
        opsets |= {each.version for each in model.opset_import if each.domain in ("", "ai.onnx")}
    names = {name for name, number in TensorProto.DataType.items() if number and number in numbers}
    data_types = frozenset(_VARIANT.sub("", name.lower()) for name in names)
    return Usage(frozenset(operators), data_types, max(opsets))


def _of_graph(graph: GraphProto) -> Iterator[int]:
    for value in (*graph.input, *graph.output, *graph.value_info):
        yield from _of_type(value.type)
    yield from (each.data_type for each in graph.initializer)
    yield from (each.values.data_type for each in graph.sparse_initializer)


def _of_type(declared: TypeProto) -> Iterator[int]:
    yield from (declared.tensor_type.elem_type, declared.sparse_tensor_type.elem_type)
    if declared.HasField("map_type"):
        yield declared.map_type.key_type
        yield from _of_type(declared.map_type.value_type)
    for kind in ("sequence_type", "optional_type"):
        if declared.WhichOneof("value") == kind:
            yield from _of_type(getattr(declared, kind).elem_type)


def _of_attributes(node: NodeProto) -> Iterator[int]:
    for each in node.attribute:
        yield from (each.t.data_type, each.sparse_tensor.values.data_type, *_of_type(each.tp))
        # A function's caller names the attribute as it likes.
        if each.name in _TYPE_ATTRIBUTES or (node.domain and each.name.endswith("type")):
            yield each.i
        if each.name.endswith(("_string", "_strings")):
            yield TensorProto.STRING
