"""KleidiAI's kernels in ggml: where they are used, and that they lose nothing."""

import functools
import json

import numpy as np
import pytest

from orchestrator.binary.elf.reader import read_elf
from tests.backends.driver import build_driver, floats
from tests.backends.test_ggml import BLOCK, DEPTH, TYPES, random_weights
from tests.support.projects import crossarm, write_files

pytestmark = pytest.mark.backends

KLEIDIAI = "CPU_KLEIDIAI"


def build(folder, target, options=None, **manifest):
    requires, links = {"ggml": {"options": options or {}}}, {"ggml": "ggml::ggml"}
    return build_driver(folder, "kleidiai.cpp", target, links, requires=requires, **manifest)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return functools.cache(lambda target: build(tmp_path_factory.mktemp("kleidiai"), target))


def checked_buffer(driver, kind):
    """The name of the kind of buffer that held the weights, once its products have proved right."""
    rng = np.random.default_rng(7)
    for rows in (1, 9, 33):
        stored, weights = random_weights(rng, kind)
        # Rounding to 8 bits in blocks loses nothing of these, but one scale for a row would.
        inputs = rng.integers(-127, 128, (rows, DEPTH)).astype(np.float32) / 128
        inputs[:, ::BLOCK] = 127 / 128
        inputs[:, :BLOCK] *= 16
        blobs = [np.array([TYPES[kind], DEPTH], np.int32), stored, inputs]
        name, product = driver.exchange(blobs=blobs)
        assert floats(product) == pytest.approx((inputs @ weights.T).ravel(), abs=1e-3)
    return name.decode()


@pytest.mark.parametrize(("target", "used"), [("rpi4", False), ("rpi5", True), ("graviton3", True)])
def test_it_multiplies_q4_0_weights_where_the_board_has_a_kernel(built, target, used):
    assert built(target).audit_findings() == []
    assert (checked_buffer(built(target), "Q4_0") == KLEIDIAI) == used


def test_weights_that_it_would_round_again_are_left_to_ggml(built):
    assert checked_buffer(built("rpi5"), "Q8_0") != KLEIDIAI


def test_no_symbol_of_it_can_meet_another_release(built):
    for path in (*built("rpi5").stage.glob("lib/*"), built("rpi5").stage / "bin/driver"):
        assert [s.name for s in read_elf(path).dynamic_symbols if s.name.startswith("kai_")] == []


def test_it_needs_no_newer_runtime_than_the_boards(built):
    assert all("ggml" in path.name for path in built("rpi5").stage.glob("lib/*"))


def test_it_can_be_turned_off(built, tmp_path):
    driver = build(tmp_path, "rpi5", {"kleidiai": False})
    assert checked_buffer(driver, "Q4_0") != KLEIDIAI
    for each, expected in ((driver, False), (built("rpi5"), True)):
        assert (b"kai_" in each.library("ggml-cpu").read_bytes()) == expected


def test_a_static_ggml_brings_it_along(tmp_path):
    driver = build(tmp_path, "rpi5", abi={"cxx_runtime": "static"})
    assert not any("ggml" in name for name in driver.needs())
    assert checked_buffer(driver, "Q4_0") == KLEIDIAI


def test_asking_for_it_on_x86_is_refused(tmp_path):
    manifest = {"name": "app", "requires": {"ggml": {"options": {"kleidiai": True}}}}
    write_files(tmp_path, {"crossarm.yaml": json.dumps(manifest), "CMakeLists.txt": ""})
    done = crossarm("-C", tmp_path, "build", "--dry-run", "--target", "x86-64-v3", status=2)
    assert "kleidiai builds only for aarch64" in done.stderr
