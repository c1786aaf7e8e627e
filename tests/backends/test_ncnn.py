"""ncnn against numpy. It dispatches at run time."""

import functools

import numpy as np
import pytest

from tests.backends.convnet import (
    BIAS,
    CHANNELS,
    CLASSES,
    DENSE,
    FILTERS,
    IMAGE,
    MAPS,
    SIDE,
    probabilities,
)
from tests.backends.driver import build_driver, floats

pytestmark = pytest.mark.backends

LAYERS = f"""7767517
5 5
Input input 0 1 image
Convolution convolution 1 1 image maps 0={MAPS} 1=3 4=1 5=1 6={FILTERS.size} 9=1
Pooling pooling 1 1 maps pooled 0=0 1=2 2=2
InnerProduct dense 1 1 pooled scores 0={CLASSES} 2={DENSE.size}
Softmax softmax 1 1 scores probabilities
"""
FP32_TAG = bytes(4)
WEIGHTS = FP32_TAG + FILTERS.tobytes() + BIAS.tobytes() + FP32_TAG + DENSE.tobytes()


def build(folder, target):
    links = {"ncnn": "ncnn"}
    return build_driver(folder, "ncnn.cpp", target, links, requires={"ncnn": {}})


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return functools.cache(lambda target: build(tmp_path_factory.mktemp("ncnn"), target))


def classify(driver, precision):
    blobs = [LAYERS.encode(), WEIGHTS, IMAGE]
    return floats(*driver.exchange(precision, SIDE, CHANNELS, blobs=blobs))


@pytest.mark.parametrize("target", ["rpi4", "rpi5", "graviton3", "native"])
def test_it_passes_the_audit_and_a_convnet_matches_numpy(built, target):
    assert built(target).audit_findings() == []
    assert classify(built(target), "fp32") == pytest.approx(probabilities(), abs=1e-5)
    assert classify(built(target), "default") == pytest.approx(probabilities(), abs=5e-3)


def test_one_library_takes_fp16_kernels_only_on_the_board_that_has_them(built):
    assert len({built(board).library("ncnn").read_bytes() for board in ("rpi4", "rpi5")}) == 1
    rpi4, rpi5 = (classify(built(board), "default") for board in ("rpi4", "rpi5"))
    assert np.array_equal(rpi5, rpi5.astype(np.float16))
    assert not np.array_equal(rpi4, rpi4.astype(np.float16))
