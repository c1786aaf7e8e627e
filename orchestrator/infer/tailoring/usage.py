"""The operators and element types that ONNX models name."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from onnx import AttributeProto, GraphProto, ModelProto, TensorProto, TypeProto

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
    takes_only_floats: bool = True


def usage_of(models: Iterable[ModelProto]) -> Usage:
    operators, numbers, opsets = set[str](), set[int](), {0}
    taken = set[int]()
    for model in models:
        nodes = list(all_nodes(model))
        own = {(each.domain, each.name) for each in model.functions}
        operators |= {each.op_type for each in nodes if (each.domain, each.op_type) not in own}
        for graph in (model.graph, *(each for node in nodes for each in subgraphs(node))):
            numbers.update(_of_graph(graph))
        # A function's caller gives a type under any name that the function likes.
        attributes = [each for node in nodes for each in node.attribute]
        names = {*_TYPE_ATTRIBUTES}
        names |= {e.ref_attr_name for e in attributes if e.name in _TYPE_ATTRIBUTES}
        attributes += (each for function in model.functions for each in function.attribute_proto)
        numbers.update(number for each in attributes for number in _of_attribute(each, names))
        weights = {each.name for each in model.graph.initializer}
        taken |= {e.type.tensor_type.elem_type for e in model.graph.input if e.name not in weights}
        opsets |= {each.version for each in model.opset_import if each.domain in ("", "ai.onnx")}
    names = {name for name, number in TensorProto.DataType.items() if number and number in numbers}
    data_types = frozenset(_VARIANT.sub("", name.lower()) for name in names)
    return Usage(frozenset(operators), data_types, max(opsets), taken <= {TensorProto.FLOAT})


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


def _of_attribute(given: AttributeProto, naming_types: Collection[str]) -> Iterator[int]:
    yield from (given.t.data_type, given.sparse_tensor.values.data_type, *_of_type(given.tp))
    if given.name in naming_types:
        yield given.i
    if given.name.endswith(("_string", "_strings")):
        yield TensorProto.STRING
