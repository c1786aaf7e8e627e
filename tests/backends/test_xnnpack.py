"""XNNPACK, with pthreadpool and cpuinfo, against numpy. It dispatches at run time."""

import functools
import re

import numpy as np
import pytest

from orchestrator.binary.elf.reader import read_elf
from tests.backends import convnet
from tests.backends.driver import RPI3_32, WITH_NEON, WITHOUT_NEON, build_driver, floats

pytestmark = pytest.mark.backends
every_target = pytest.mark.parametrize("target", ["rpi4", "rpi5", "graviton3", "native", RPI3_32])
every_int4 = pytest.mark.parametrize("block", [0, 32, 64], ids=["by column", "by 32", "by 64"])


def build(folder, target, options=None, **manifest):
    links, requires = {"xnnpack": "xnnpack::xnnpack"}, {"xnnpack": {"options": options or {}}}
    return build_driver(folder, "xnnpack.cpp", target, links, requires=requires, **manifest)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return functools.cache(lambda target: build(tmp_path_factory.mktemp("xnnpack"), target))


@pytest.fixture(scope="module")
def static(tmp_path_factory):
    return build(tmp_path_factory.mktemp("static"), "rpi5", abi={"cxx_runtime": "static"})


def classify(driver):
    image, filters, dense = (
        np.moveaxis(array, -3, -1) for array in (convnet.IMAGE, convnet.FILTERS, convnet.DENSE)
    )
    blobs = [image, filters, convnet.BIAS, dense]
    return floats(*driver.exchange("convnet", convnet.SIDE, convnet.CHANNELS, blobs=blobs))


def check_int8(driver):
    rng, depth, scale = np.random.default_rng(5), 203, 2048
    inputs, weights = (rng.integers(-127, 128, (rows, depth), np.int8) for rows in (13, 45))
    (answer,) = driver.exchange("int8", depth, scale, blobs=[inputs, weights])
    exact = np.clip(inputs.astype(int) @ weights.T / scale, -128, 127)
    assert np.frombuffer(answer, np.int8) == pytest.approx(exact.ravel(), abs=0.501)


def int4_product(rows, depth, columns, block):
    """The driver's arrays, and their product. Each input row spans 255 steps, so 8 bits hold it."""
    rng = np.random.default_rng([rows, depth, columns, block])
    steps = rng.integers(0, 256, (rows, depth))
    steps[:, :2] = 0, 255
    inputs = (steps - rng.integers(0, 256, (rows, 1))) / 2.0 ** rng.integers(4, 9, (rows, 1))
    nibbles = rng.integers(0, 16, (columns, depth), np.uint8)
    scales = (rng.integers(1, 64, (columns, depth // (block or depth))) / 256).astype(np.float32)
    bias = rng.normal(size=columns).astype(np.float32)
    weights = (nibbles - 8.0) * np.repeat(scales, block or depth, axis=1)
    bfloat16 = (scales.view(np.uint32) >> 16).astype(np.uint16)
    packed = nibbles[:, ::2] | nibbles[:, 1::2] << 4
    blobs = [inputs.astype(np.float32), packed, bfloat16 if block else scales, bias]
    return blobs, (inputs @ weights.T + bias).ravel()


def check_int4(driver, rows, depth, columns, block):
    blobs, exact = int4_product(rows, depth, columns, block)
    answer = floats(*driver.exchange("int4", depth, block, blobs=blobs))
    assert answer == pytest.approx(exact, abs=1e-3)


def kleidiai_kernels(driver, block):
    """The instructions that each of KleidiAI's matrix products executes."""
    counts = driver.profile("int4", 192, block, blobs=int4_product(21, 192, 45, block)[0])
    return {name: count for name, count in counts.items() if re.search(r"kai_\w+_matmul_", name)}


def kleidiai_symbols(path):
    return {
        each.name
        for each in read_elf(path).symbols
        if re.search("kai_(run|get|kernel)_", each.name)
    }


@every_target
def test_it_passes_the_audit_and_a_convnet_matches_numpy(built, target):
    assert built(target).audit_findings() == []
    assert classify(built(target)) == pytest.approx(convnet.probabilities(), abs=1e-5)


@every_target
def test_an_int8_product_matches_numpy(built, target):
    check_int8(built(target))


@every_target
@every_int4
def test_a_product_with_4_bit_weights_matches_numpy(built, target, block):
    for rows, depth, columns in (1, 64, 3), (2, 128, 8), (21, 192 if block else 202, 45):
        check_int4(built(target), rows, depth, columns, block)


@every_int4
@pytest.mark.parametrize(("target", "kind"), [("rpi5", "dotprod"), ("graviton3", "i8mm")])
def test_kleidiai_computes_that_product_where_the_board_can_run_it(built, target, kind, block):
    kernels = kleidiai_kernels(built(target), block)
    assert all(name.endswith(kind) for name in kernels)
    # No instruction does more than 32 multiplications.
    assert sum(kernels.values()) > 21 * 192 * 45 / 32


def test_kleidiai_does_not_run_without_dot_products(built):
    assert kleidiai_kernels(built("rpi4"), 32) == {}


def test_kleidiai_can_be_left_out(tmp_path):
    driver = build(tmp_path, "rpi5", {"kleidiai": False})
    assert kleidiai_symbols(driver.library("XNNPACK")) == set()
    check_int4(driver, 21, 192, 45, 32)


def test_its_kleidiai_has_no_name_in_common_with_another(built, static):
    for path in built("rpi5").library("XNNPACK"), static.stage / "bin/driver":
        assert {name[:8] for name in kleidiai_symbols(path)} == {"xnn_kai_"}


def test_boards_share_one_library(built):
    boards = ("rpi4", "rpi5", "graviton3")
    assert len({built(board).library("XNNPACK").read_bytes() for board in boards}) == 1


@pytest.mark.parametrize("board", [WITHOUT_NEON, *WITH_NEON], ids=["no-neon", *WITH_NEON])
def test_one_32_bit_program_is_right_on_every_core(built, board):
    driver = built(WITHOUT_NEON).on(board)
    assert driver.archive("XNNPACK") == built(RPI3_32).archive("XNNPACK")
    # The program takes on the NEON attribute of kernels that it will not run there.
    expected = [("instruction-set", "warning")] if board == WITHOUT_NEON else []
    assert [(each["rule"], each["severity"]) for each in driver.audit_findings()] == expected
    assert classify(driver) == pytest.approx(convnet.probabilities(), abs=1e-5)
    check_int8(driver)
    for block in 0, 32:
        check_int4(driver, 21, 192, 45, block)


def test_it_holds_no_copy_of_what_other_backends_use_too(built):
    driver = built("rpi4")
    needed = read_elf(driver.library("XNNPACK")).needed
    assert {driver.library("cpuinfo").name, driver.library("pthreadpool").name} <= set(needed)
    assert driver.library("pthreadpool").name in driver.needs()


def test_a_static_runtime_gets_archives(static):
    assert not list(static.stage.glob("lib/*"))
    assert "libstdc++.so.6" not in static.needs()
    assert static.audit_findings() == []
    assert classify(static) == pytest.approx(convnet.probabilities(), abs=1e-5)
    check_int4(static, 21, 192, 45, 32)
