"""ggml against numpy. It is built for the exact CPU."""

import functools
import re

import numpy as np
import pytest

from tests.backends.convnet import softmax
from tests.backends.driver import build_driver, floats
from tests.support.projects import shell

ROWS, DEPTH, BLOCK = 44, 256, 32
TYPES = {"F32": 0, "F16": 1, "Q4_0": 2, "Q8_0": 8}  # as in ggml_type


def build(folder, target, options=None, **manifest):
    requires = {"ggml": {"options": options or {}}}
    links = {"ggml": "ggml::ggml"}
    return build_driver(folder, "ggml.cpp", target, links, requires=requires, **manifest)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return functools.cache(lambda target: build(tmp_path_factory.mktemp("ggml"), target))


def random_weights(rng, kind):
    """As stored, and their values. A quantised block is an fp16 scale, then 32 integers."""
    if kind in ("F32", "F16"):
        values = rng.normal(size=(ROWS, DEPTH)).astype(np.float32 if kind == "F32" else np.float16)
        return values, values
    limit = 128 if kind == "Q8_0" else 8
    integers = rng.integers(-limit, limit, (ROWS * DEPTH // BLOCK, BLOCK), np.int8)
    scales = (rng.uniform(1, 3, (len(integers), 1)) / limit).astype(np.float16)
    packed = integers.view(np.uint8)
    if kind == "Q4_0":
        low, high = np.hsplit((integers + 8).view(np.uint8), 2)
        packed = low | high << 4
    values = scales.astype(np.float64) * integers
    return np.hstack([scales.view(np.uint8), packed]), values.reshape(ROWS, DEPTH)


def check_against_numpy(driver):
    rng = np.random.default_rng(5)
    for kind, number in TYPES.items():
        for rows in (1, 9):  # one token takes other kernels than a prompt
            stored, weights = random_weights(rng, kind)
            # ggml rounds its inputs to 8 bits in blocks. These lose nothing by that.
            inputs = rng.integers(-127, 128, (rows, DEPTH)).astype(np.float32) / 128
            inputs[:, ::BLOCK] = 127 / 128
            blobs = [np.array([number, DEPTH], np.int32), stored, inputs]
            product, probabilities = map(floats, driver.exchange(blobs=blobs))

            exact = inputs.astype(np.float64) @ weights.T
            normalised = exact / np.sqrt((exact**2).mean(axis=1, keepdims=True))
            # A CPU with fp16 arithmetic adds up fp16 products in it.
            error = 5e-2 if kind == "F16" and driver.target == "rpi5" else 1e-4
            assert product == pytest.approx(exact.ravel(), abs=error), kind
            assert probabilities == pytest.approx(softmax(normalised).ravel(), abs=error / 10)


@pytest.mark.parametrize(
    "target",
    [
        pytest.param("rpi4", marks=[pytest.mark.long, pytest.mark.backends]),
        pytest.param("rpi5", marks=pytest.mark.backends),
        pytest.param("native", marks=pytest.mark.backends),
    ],
)
def test_it_passes_the_audit_and_matches_numpy(built, target):
    assert built(target).audit_findings() == []
    check_against_numpy(built(target))


@pytest.mark.backends
@pytest.mark.parametrize(("target", "expected"), [("rpi4", False), ("rpi5", True)])
def test_only_a_board_with_dot_product_instructions_gets_them(built, arm_tools, target, expected):
    """In ggml's own kernels. KleidiAI's are there for every board, behind a test."""
    kernel = "--disassemble=ggml_vec_dot_q8_0_q8_0"
    code = shell(arm_tools.objdump, kernel, built(target).library("ggml-cpu")).stdout
    assert "\tret" in code
    assert bool(re.search(r"\t[su]dot\t", code)) == expected


@pytest.mark.backends
def test_a_static_runtime_gets_archives_which_can_use_openmp(tmp_path):
    driver = build(tmp_path, "rpi4", {"openmp": True}, abi={"cxx_runtime": "static"})
    assert [path.name for path in driver.stage.glob("lib/*")] == ["libgomp.so.1"]
    assert not any("ggml" in name or "stdc++" in name for name in driver.needs())
    check_against_numpy(driver)
