"""An ONNX model, as a check sees it."""

from collections.abc import Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto

from orchestrator.binary.elf.records import DamagedFileError
from orchestrator.host.progress import Progress
from orchestrator.infer.network import Given, Sides, Steps
from orchestrator.infer.onnx import operators
from orchestrator.infer.onnx.graph import Graph, saved
from orchestrator.infer.onnx.inputs import inputs_for
from orchestrator.infer.onnx.reference import with_unsigned_weights
from orchestrator.infer.onnx.steps import Stepper
from orchestrator.infer.tensors import Message
from orchestrator.models.facts import Model

_NARROWEST_FIRST = {
    TensorProto.BFLOAT16: "bfloat16",
    TensorProto.FLOAT16: "float16",
    TensorProto.FLOAT: "float32",
    TensorProto.DOUBLE: "float64",
}


def load(model: Model) -> onnx.ModelProto:
    try:
        return onnx.load(model.path, "protobuf", load_external_data=False)
    except DecodeError as error:
        raise DamagedFileError(model.name, str(error)) from None


class OnnxNetwork:
    def __init__(self, model: Model) -> None:
        self.model, self.proto = model, load(model)
        nodes = list(operators.all_nodes(self.proto))
        types = set(self._types(nodes))
        floats = (name for number, name in _NARROWEST_FIRST.items() if number in types)
        self.precision = next(floats, "float32")
        self._quantisation = operators.Quantisation(self.proto)
        self.is_quantised = self._quantisation.rounds
        self.has_integer_products = self._quantisation.has_integer_products
        self._graph = graph = Graph(self.proto)
        taken = [each.name for each in self.proto.graph.input]
        self.fixed_outputs = set(graph.outputs) - set(graph.computed(taken)) if taken else set()

    def for_reference(self, scratch: Path) -> Model:
        exact = with_unsigned_weights(self.proto)
        return self.model if exact is self.proto else saved(exact, self.model, scratch)

    def inputs(self, given: Given, progress: Progress) -> Message:
        return Message(inputs_for(self.proto, given, progress))

    def steps(self, inputs: Message, sides: Sides) -> Steps:
        stepper = Stepper(
            self.model, self._graph, self._quantisation, self.precision, inputs, sides
        )
        return stepper.steps()

    def _types(self, nodes: list[onnx.NodeProto]) -> Iterator[int]:
        """Weights that are only stored narrow, and widened before any use, do not count."""
        graph = self.proto.graph
        used = {name for node in nodes if node.op_type != "Cast" for name in node.input}
        yield from (each.data_type for each in graph.initializer if each.name in used)
        yield from (each.type.tensor_type.elem_type for each in graph.input if each.name in used)
        for node in nodes:
            if node.op_type == "Cast" and used.intersection(node.output):
                yield from (each.i for each in node.attribute if each.name == "to")
