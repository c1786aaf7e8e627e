"""Whether a model fits on a board."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.config.targets import find_target
from orchestrator.contract.memory import allowance
from orchestrator.host.errors import WorkError
from orchestrator.infer import memory
from orchestrator.models.facts import Companion, Contents, Format, Model
from tests.support.seeded import seeded

MIB = 1 << 20
MODEL = Model("m.onnx", Path("m.onnx"), Format.ONNX, Contents(()))


@pytest.mark.parametrize(
    ("board", "peak", "said", "is_failure"),
    [
        ("rpi4", 794, "fits only on a board with 2G of memory or more", False),
        ("rpi4", 4000, "fits only on a board with 8G", False),
        ("rpi4", 7300, "will not fit: rpi4 has at most 8G of memory\n", True),
        ("rpi-zero2", 340, "512M leaves 333 MiB after 179 MiB for the system", True),
        ("imx93", 2000, "at most 2G of memory (unconfirmed)", True),
    ],
)
def test_it_names_the_smallest_size_that_holds_the_peak(board, peak, said, is_failure):
    (remark,) = memory.shortage(MODEL, peak * MIB, find_target(board).board)
    assert said in remark.text
    assert remark.is_failure == is_failure


@pytest.mark.parametrize(
    ("board", "peak"), [("rpi4", 793 * MIB), ("rpi4", None), ("altra", 1 << 40)]
)
def test_nothing_is_said_where_it_fits_or_is_not_known(board, peak):
    assert not memory.shortage(MODEL, peak, find_target(board).board)


@seeded()
@given(st.integers(1, 1 << 16), st.integers(1, 1 << 16))
def test_a_larger_board_never_holds_less(size, more):
    small, large = size * MIB, (size + more) * MIB
    assert 0 < small - allowance(small) <= large - allowance(large)


def test_weights_in_other_files_count_once(tmp_path):
    for name in ("m.onnx", "weights"):
        (tmp_path / name).write_bytes(bytes(MIB))
    contents = Contents((), (Companion("weights"), Companion("./weights")))
    model, board = (
        replace(MODEL, path=tmp_path / "m.onnx", contents=contents),
        find_target("rpi4").board,
    )
    memory.check_weights(model, replace(board, memory=(MIB, 2 * MIB)))
    memory.check_weights(model, replace(board, memory=()))
    with pytest.raises(WorkError, match="its weights alone take 2 MiB, and rpi4 has 1M"):
        memory.check_weights(model, replace(board, memory=(MIB,)))
