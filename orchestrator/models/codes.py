"""The names behind the numbers in model files (toolchains/runtimes/codes/)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from orchestrator.config.runtime_tables import table_fields


@dataclass(frozen=True)
class TensorType:
    name: str
    block_values: int = 1
    block_bytes: int = 0


@cache
def tflite_operators() -> Mapping[int, str]:
    return _names("tflite-operators")


@cache
def gguf_tensor_types() -> Mapping[int, TensorType]:
    rows = {code: text.split() for code, text in _names("gguf-tensor-types").items()}
    return {code: TensorType(row[0], *map(int, row[1:])) for code, row in rows.items()}


def _names(table: str) -> dict[int, str]:
    names = table_fields(f"codes/{table}", ("names",))["names"]
    return {int(code): node.text() for code, node in names.entries().items()}
