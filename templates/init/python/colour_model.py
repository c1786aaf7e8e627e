"""A tiny ONNX model that names an image's main colour. Delete it once you have a real one."""

import numpy as np

LABELS = ["red", "green", "blue"]
_FLOAT = 1


def build():
    weights = np.eye(3, dtype="<f4").reshape(3, 3, 1, 1) * 2
    tensor = b"".join(_field(1, side) for side in weights.shape)
    tensor += _field(2, _FLOAT) + _field(8, b"weights") + _field(9, weights.tobytes())
    graph = _field(1, _node("Conv", [b"image", b"weights"], b"features"))
    graph += _field(1, _node("GlobalAveragePool", [b"features"], b"scores"))
    graph += _field(2, b"colours") + _field(5, tensor)
    graph += _field(11, _value(b"image", [1, 3, 64, 64]))
    graph += _field(12, _value(b"scores", [1, 3, 1, 1]))
    return _field(1, 7) + _field(7, graph) + _field(8, _field(2, 12))  # IR 7, opset 12


def _node(operator, inputs, output):
    names = b"".join(_field(1, name) for name in inputs) + _field(2, output)
    return names + _field(4, operator.encode())


def _value(name, shape):
    sides = b"".join(_field(1, _field(1, side)) for side in shape)
    return _field(1, name) + _field(2, _field(1, _field(1, _FLOAT) + _field(2, sides)))


def _field(number, value):
    """In Protocol Buffers' encoding."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
