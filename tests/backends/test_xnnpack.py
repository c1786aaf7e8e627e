"""XNNPACK, with pthreadpool and cpuinfo, against numpy. It dispatches at run time."""

import functools

import numpy as np
import pytest

from orchestrator.binary.elf.reader import read_elf
from tests.backends import convnet
from tests.backends.driver import build_driver, floats

pytestmark = pytest.mark.backends
every_target = pytest.mark.parametrize("target", ["rpi4", "rpi5", "graviton3", "native"])


def build(folder, target, **manifest):
    links = {"xnnpack": "xnnpack::xnnpack"}
    return build_driver(folder, "xnnpack.cpp", target, links, requires={"xnnpack": {}}, **manifest)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return functools.cache(lambda target: build(tmp_path_factory.mktemp("xnnpack"), target))


def classify(driver):
    image, filters, dense = (
        np.moveaxis(array, -3, -1) for array in (convnet.IMAGE, convnet.FILTERS, convnet.DENSE)
    )
    blobs = [image, filters, convnet.BIAS, dense]
    return floats(*driver.exchange("convnet", convnet.SIDE, convnet.CHANNELS, blobs=blobs))


@every_target
def test_it_passes_the_audit_and_a_convnet_matches_numpy(built, target):
    assert built(target).audit_findings() == []
    assert classify(built(target)) == pytest.approx(convnet.probabilities(), abs=1e-5)


@every_target
def test_an_int8_product_matches_numpy(built, target):
    rng, depth, scale = np.random.default_rng(5), 203, 2048
    inputs, weights = (rng.integers(-127, 128, (rows, depth), np.int8) for rows in (13, 45))
    (answer,) = built(target).exchange("int8", depth, scale, blobs=[inputs, weights])
    exact = np.clip(inputs.astype(int) @ weights.T / scale, -128, 127)
    assert np.frombuffer(answer, np.int8) == pytest.approx(exact.ravel(), abs=0.501)


def test_boards_share_one_library(built):
    copies = {built(board).library("XNNPACK").read_bytes() for board in ("rpi4", "rpi5")}
    assert len(copies) == 1


def test_it_holds_no_copy_of_what_other_backends_use_too(built):
    driver = built("rpi4")
    needed = read_elf(driver.library("XNNPACK")).needed
    assert {driver.library("cpuinfo").name, driver.library("pthreadpool").name} <= set(needed)
    assert driver.library("pthreadpool").name in driver.needs()


def test_a_static_runtime_gets_archives(tmp_path):
    driver = build(tmp_path, "rpi4", abi={"cxx_runtime": "static"})
    assert not list(driver.stage.glob("lib/*"))
    assert "libstdc++.so.6" not in driver.needs()
    assert classify(driver) == pytest.approx(convnet.probabilities(), abs=1e-5)
