"""`crossarm test` runs these with the board's Python and CPU."""

import camera
import colour_model
import numpy as np
import pytest
from classifier import Classifier, prepared


@pytest.fixture(scope="module")
def classifier():
    return Classifier(colour_model.build(), colour_model.LABELS)


def test_each_frame_is_named_by_its_colour(classifier):
    frames = camera.made_up()
    assert [classifier.classify(next(frames))[0] for _ in range(3)] == ["red", "green", "blue"]


def test_the_runtime_agrees_with_numpy(classifier):
    frame = np.random.default_rng(1).integers(0, 256, (480, 640, 3), dtype=np.uint8)
    odds = np.exp(2 * prepared(frame, 64, 64).mean(axis=(0, 2, 3)))
    assert classifier.classify(frame)[1] == pytest.approx(odds.max() / odds.sum(), rel=1e-4)
