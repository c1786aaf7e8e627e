"""A small network with random weights, and what numpy makes of it. Channels come first."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

SIDE, CHANNELS, MAPS, CLASSES = 14, 19, 37, 10  # no multiples of a vector's width

_rng = np.random.default_rng(5)
IMAGE = _rng.normal(size=(CHANNELS, SIDE, SIDE)).astype(np.float32)
FILTERS = _rng.normal(scale=0.08, size=(MAPS, CHANNELS, 3, 3)).astype(np.float32)
BIAS = _rng.normal(scale=0.3, size=MAPS).astype(np.float32)
DENSE = _rng.normal(scale=0.02, size=(CLASSES, MAPS, SIDE // 2, SIDE // 2)).astype(np.float32)


def softmax(scores):
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def probabilities():
    """A padded 3x3 convolution with ReLU, 2x2 max pooling, a dense layer and softmax."""
    padded = np.pad(IMAGE.astype(np.float64), ((0, 0), (1, 1), (1, 1)))
    windows = sliding_window_view(padded, (3, 3), axis=(1, 2))
    maps = np.maximum(np.einsum("cyxij,mcij->myx", windows, FILTERS) + BIAS[:, None, None], 0)
    pooled = maps.reshape(MAPS, SIDE // 2, 2, SIDE // 2, 2).max(axis=(2, 4))
    return softmax(np.einsum("myx,kmyx->k", pooled, DENSE))
