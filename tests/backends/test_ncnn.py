"""ncnn against numpy. It dispatches at run time."""

import functools
import os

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
from tests.backends.driver import RPI3_32, WITH_NEON, WITHOUT_NEON, build_driver, floats
from tests.support.projects import shell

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


def run(driver, mode):
    return driver.exchange(mode, SIDE, CHANNELS, blobs=[LAYERS.encode(), WEIGHTS, IMAGE])


def classify(driver, mode):
    return floats(run(driver, mode)[0])


def check(driver, findings=()):
    assert [(each["rule"], each["severity"]) for each in driver.audit_findings()] == list(findings)
    assert classify(driver, "fp32") == pytest.approx(probabilities(), abs=1e-5)
    assert classify(driver, "default") == pytest.approx(probabilities(), abs=5e-3)


def neon_share(driver):
    """Of the library's files, the share that was compiled for NEON."""
    attributes = shell("readelf", "--arch-specific", driver.archive("ncnn")).stdout
    return attributes.count("Tag_Advanced_SIMD_arch: NEON") / attributes.count("Tag_CPU_arch:")


@pytest.mark.parametrize("target", ["rpi4", "rpi5", "graviton3", "native", RPI3_32])
def test_it_passes_the_audit_and_a_convnet_matches_numpy(built, target):
    check(built(target))


def test_one_library_takes_fp16_kernels_only_on_the_board_that_has_them(built):
    assert len({built(board).library("ncnn").read_bytes() for board in ("rpi4", "rpi5")}) == 1
    rpi4, rpi5 = (classify(built(board), "default") for board in ("rpi4", "rpi5"))
    assert np.array_equal(rpi5, rpi5.astype(np.float16))
    assert not np.array_equal(rpi4, rpi4.astype(np.float16))


@pytest.mark.parametrize("board", WITH_NEON)
def test_one_32_bit_program_is_right_on_every_core_with_neon(built, board):
    driver = built("beaglebone-black").on(board)
    assert driver.archive("ncnn") == built(RPI3_32).archive("ncnn")
    assert neon_share(driver) == 1
    check(driver)


def test_a_core_without_neon_gets_a_library_of_its_own(built):
    assert neon_share(built(WITHOUT_NEON)) == 0
    # The program takes on the NEON attribute of zig's start-up files.
    check(built(WITHOUT_NEON), [("instruction-set", "warning")])


@pytest.mark.skipif(os.cpu_count() == 1, reason="ncnn starts no threads on one core")
def test_it_has_threads_though_the_compiler_for_32_bit_arm_has_no_openmp(built):
    _, started = run(built(RPI3_32), "fp32")
    assert int.from_bytes(started, "little") > 0


def test_four_threads_on_one_core_give_the_same_result(built):
    result = classify(built("beaglebone-black"), "one-core")
    assert result == pytest.approx(probabilities(), abs=1e-5)
