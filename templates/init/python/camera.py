"""Sources of frames. A frame is an array of bytes: height by width by red, green and blue."""

import itertools

import numpy as np

WIDTH, HEIGHT = 320, 240


def made_up():
    """Noise that is mostly red, then green, then blue."""
    random = np.random.default_rng(0)
    for channel in itertools.cycle(range(3)):
        frame = random.integers(0, 96, (HEIGHT, WIDTH, 3), dtype=np.uint8)
        frame[..., channel] += 128
        yield frame


def from_raspberry_pi():
    from picamera2 import Picamera2  # the board's own package

    with Picamera2() as camera:
        # libcamera names a format by its bits, so BGR888 has red in its first byte.
        stream = {"size": (WIDTH, HEIGHT), "format": "BGR888"}
        camera.configure(camera.create_preview_configuration(stream))
        camera.start()
        while True:
            yield camera.capture_array()
