"""The network of main.cpp in numpy. Prints the class probabilities."""

import math
import sys

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

HEIGHT, WIDTH, CHANNELS, FILTERS, CLASSES = 10, 12, 3, 8, 5


def generate(shape: tuple[int, ...], state: int, scale: float) -> np.ndarray:
    """Return values in [-scale, scale) from the same generator as main.cpp's."""
    values = []
    for _ in range(math.prod(shape)):
        state = (state * 1664525 + 1013904223) % 2**32
        values.append(((state >> 16) / 32768 - 1) * scale)
    return np.reshape(values, shape)


def probabilities() -> np.ndarray:
    image = generate((HEIGHT, WIDTH, CHANNELS), 1, 1)
    conv_weights = generate((FILTERS, 3, 3, CHANNELS), 2, 0.5)
    conv_bias = generate((FILTERS,), 3, 0.25)
    dense_weights = generate((CLASSES, HEIGHT // 2 * (WIDTH // 2) * FILTERS), 4, 0.125)
    dense_bias = generate((CLASSES,), 5, 0.25)

    windows = sliding_window_view(np.pad(image, ((1, 1), (1, 1), (0, 0))), (3, 3), axis=(0, 1))
    activated = np.maximum(np.einsum("hwcyx,fyxc->hwf", windows, conv_weights) + conv_bias, 0)
    pooled = activated.reshape(HEIGHT // 2, 2, WIDTH // 2, 2, FILTERS).max(axis=(1, 3))
    scores = dense_weights @ pooled.ravel() + dense_bias
    exponentials = np.exp(scores - scores.max())
    return exponentials / exponentials.sum()


if __name__ == "__main__":
    sys.stdout.write(" ".join(f"{value:.7f}" for value in probabilities()) + "\n")
