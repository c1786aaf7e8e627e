"""How long an ncnn `.bin` must be.

It holds nothing but arrays, in the order in which each layer's `load_model` asks for them. An array
is plain floats, or starts with a tag that says how its values are stored.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from orchestrator.config.runtime_tables import table

_BYTES_BY_TAG = {0: 4, 0x0002C056: 4, 0x01306B47: 2, 0x01348B83: 2, 0x000D4B38: 1}
_PALETTE = 256 * 4
"""Under any other tag, each value is a byte that picks one of 256 floats."""
_BOTH_DIRECTIONS = 2
_PLAIN_INT8 = range(100)
"""Higher values of Gemm's and attention's term stand for weights in blocks."""

_Get = Callable[..., int]


class Layer(NamedTuple):
    type: str
    parameters: Mapping[int, int]


class _Array(NamedTuple):
    values: int
    is_tagged: bool = False


_UNKNOWN = _Array(0)
"""Stands for whatever a layer reads that is not described here."""


def least_size(layers: Sequence[Layer], weights: memoryview) -> int:
    """Exact, as far as the tags can be found. Beyond that, a value counts as one byte."""
    known = {need for release in table("ncnn").releases for need in release.reads}
    at, is_in_step = 0, True
    for layer in layers:
        arrays = _arrays(layer) if f"layer {layer.type}" in known else [_UNKNOWN]
        for array in arrays:
            is_in_step = is_in_step and array is not _UNKNOWN
            if array.values <= 0:
                continue
            if not array.is_tagged:
                at += 4 * array.values
            elif is_in_step and at + 4 <= len(weights):
                width = _BYTES_BY_TAG.get(int.from_bytes(weights[at : at + 4], "little"))
                at += 4 + (0 if width else _PALETTE) + (array.values * (width or 1) + 3) // 4 * 4
            else:
                at += 4 + array.values
    return at


def _arrays(layer: Layer) -> Iterator[_Array]:
    def get(key: int, default: int = 0) -> int:
        return layer.parameters.get(key, default)

    kind = layer.type
    if re.fullmatch(r"(C|Dec)onvolution\w*|DeformableConv2D", kind):
        yield from _convolution(kind, get)
    elif kind in ("RNN", "GRU", "LSTM"):
        yield from _recurrent(kind, get)
    elif kind == "Gemm":
        yield from _gemm(get)
    elif kind == "MultiHeadAttention":
        yield from _attention(get)
    elif kind == "InnerProduct":
        yield _Array(get(2), True)
        yield _Array(get(0) * bool(get(1)) + (get(0) + 1) * bool(get(8)))
    elif kind == "Embed":
        yield _Array(get(3), True)
        yield _Array(get(0) * bool(get(2)) + bool(get(18)))
    elif kind == "MemoryData":
        count = math.prod(filter(None, map(get, (0, 1, 11, 2)))) if get(0) else 0
        yield _Array(count, get(21, 1) == 0) if get(21, 1) in (0, 1) else _UNKNOWN
    else:
        floats = {
            "BatchNorm": 4 * get(0),
            "Bias": get(0),
            "Dequantize": get(0, 1) + get(1),
            "GroupNorm": 2 * get(1) * bool(get(3, 1)),
            "InstanceNorm": 2 * get(0) * bool(get(2, 1)),
            "LayerNorm": 2 * get(0) * bool(get(2, 1)),
            "Normalize": get(3),
            "Padding": get(6),
            "PReLU": get(0),
            "Quantize": get(0, 1),
            "Requantize": get(0, 1) + get(1, 1) + get(2),
            "RMSNorm": get(0) * bool(get(2, 1)),
            "Scale": get(0) * (1 + bool(get(1))),  # negative where the scales are an input
        }
        yield _Array(floats.get(kind, 0))


def _convolution(kind: str, get: _Get) -> Iterator[_Array]:
    if get(28 if kind.startswith("Deconvolution") else 19):  # the weights are an input
        return
    yield _Array(get(6), True)
    yield _Array(get(0) * bool(get(5)))
    if (int8 := get(8)) and kind == "Convolution":
        yield _Array(get(0) + 1 + (int8 > 100))
    elif int8 and kind == "ConvolutionDepthWise":
        yield _Array({1: get(7, 1) + 1, 2: 2}.get(int8 % 100, 0) + (int8 > 100))


def _recurrent(kind: str, get: _Get) -> Iterator[_Array]:
    gates, biases = {"RNN": (1, 1), "GRU": (3, 4), "LSTM": (4, 4)}[kind]
    outputs = get(0)
    hidden = get(3, outputs) if kind == "LSTM" else outputs
    rows = hidden * (2 if get(2) == _BOTH_DIRECTIONS else 1)
    counts = (get(1), biases * rows, gates * rows * outputs, rows * outputs * (hidden != outputs))
    yield from (_Array(count, True) for count in counts)
    yield _Array(2 * gates * rows * bool(get(8)))


def _gemm(get: _Get) -> Iterator[_Array]:
    if get(18) not in _PLAIN_INT8:
        yield _UNKNOWN
        return
    has_a, has_b, has_c = (get(key) == 1 for key in (4, 5, 6))
    m, n, k = get(7), get(8), get(9)
    c = {0: 1, 1: m, 2: m, 3: m * n, 4: n}.get(get(10), 0)
    yield from (_Array(count, True) for count in (has_a * m * k, has_b * n * k, has_c * c))
    yield _Array((has_a * m + has_b) * bool(get(18)))


def _attention(get: _Get) -> Iterator[_Array]:
    if get(18) not in _PLAIN_INT8 or (width := get(0)) <= 0:
        yield _UNKNOWN
        return
    query = get(2) // width
    for inputs in (query, get(3, width), get(4, width)):
        yield from (_Array(width * inputs, True), _Array(width))
    yield from (_Array(query * width, True), _Array(query))
    yield _Array((3 * width + 1) * bool(get(18)))
