"""What the readers find, and that no file makes them fail in another way than they declare."""

import pickle
import struct
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.binary.elf.records import DamagedFileError
from orchestrator.models import facts, onnx, tvm
from orchestrator.models.facts import Companion, Format, UnreadError
from orchestrator.models.reading import read_model
from tests.support import models
from tests.support.models import field, node
from tests.support.seeded import seeded

SAMPLES = {
    "onnx": (Format.ONNX, models.onnx_with_data()),
    "tflite": (Format.TFLITE, models.tflite((3, 2), "Mine", (150, 1))),
    "gguf": (Format.GGUF, models.gguf(2, 0)),
    "param": (Format.NCNN, models.ncnn("ReLU", "Convolution")),
    "json": (Format.TVM, models.tvm_json()),
    "old.json": (Format.TVM, models.tvm_old_json()),
    "params": (Format.TVM, models.tvm_parameters()),
    "pkl": (Format.TVM, models.tvm_pickle(models.tvm_json())),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")

    def read(content, name="model", is_expected=True):
        (folder / name).write_bytes(content)
        return read_model(folder / name, name, is_expected=is_expected)

    return read


def needs(model):
    return [str(need) for need in model.contents.needs]


def branch(inner):
    return node("If", attributes=field(5, field(1, "then_branch"), field(6, models.graph([inner]))))


@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.parametrize("name", ["model", "model.bin"])
def test_a_model_is_known_by_its_content(read, kind, name):
    assert read(SAMPLES[kind][1], name, is_expected=False).format is SAMPLES[kind][0]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"GGUF is a file format",
        b"77675170 apples",
        b'{"nodes": [1, 2]}',
        b'{"name": "x", "root_index": 1}',
        pickle.dumps({"weights": [1.0]}),
        models.tensor(),
        field(1, 3) + field(2, "some other message"),
    ],
)
def test_other_files_are_no_models(read, content):
    assert read(content) is None


def test_onnx_needs_come_from_every_domain_subgraph_and_called_function(read):
    functions = [
        models.function("Mine", "local", [node("Gelu", "com.microsoft"), node("Mine", "local")]),
        models.function("Unused", "local", [node("Cos")]),
    ]
    nodes = [branch(node("Sin")), node("Mine", "local"), node("Scaler", "ai.onnx.ml")]
    domains = {"ai.onnx.ml": 3, "local": 1, "com.microsoft": 1}
    assert needs(read(models.onnx(9, 18, nodes, domains=domains, functions=functions))) == [
        "IR version 9",
        "ai.onnx opset 18",
        "ai.onnx.ml opset 3",
        "local opset 1",
        "com.microsoft opset 1",
        "ai.onnx opset 13",
        "operator Sin in opset 18",
        "operator If in opset 18",
        "operator ai.onnx.ml.Scaler in opset 3",
        "operator com.microsoft.Gelu in opset 1",
    ]


def test_external_data_is_found_in_initialisers_and_attributes(read):
    constant = node("Constant", attributes=field(5, field(5, models.tensor("c", "sub/b", 4))))
    tensors = [models.tensor("w", "a", 32), models.tensor("v", "a"), models.tensor("inline")]
    model = read(models.onnx(nodes=[branch(constant)], tensors=tensors))
    assert set(model.contents.companions) == {Companion("a", 48), Companion("sub/b", 20)}


def test_tflite_operators_have_names_and_versions(read):
    assert needs(read(models.tflite((3, 2), "Mine", (150, 1), (9999, 1)))) == [
        "schema version 3",
        "operator CONV_2D version 2",
        "custom operator Mine",
        "operator GELU version 1",
        "operator number 9999 version 1",
    ]


def test_gguf_needs(read):
    assert needs(read(models.gguf(2, 31, 2, 200, architecture="qwen2"))) == [
        "GGUF version 3",
        "tensor type Q4_0",
        "tensor type Q4_0_4_4",
        "tensor type number 200",
        "architecture qwen2",
    ]
    assert needs(read(b"GGUF\0\0\0\3" + bytes(16))) == ["a big-endian machine"]


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\n\n", b" "])
def test_ncnn_is_read_by_words(read, ending):
    text = models.ncnn("ReLU", "Reshape", "Sigmoid").replace(b"b2 6=1", b'b2 6="a b c" -23300=1,2')
    assert needs(read(text.replace(b"\n", ending))) == [
        f"layer {name}" for name in ("Input", "ReLU", "Reshape", "Sigmoid")
    ]


@pytest.mark.parametrize("protocol", range(2, 6))
def test_a_pickle_tells_its_release(read, protocol):
    saved = models.tvm_old_json("0.6.dev", global_key=True)
    model = read(models.tvm_pickle(saved, protocol, weights=bytes(70_000)))
    assert model.contents.saved_by == "0.6.dev"
    assert needs(model) == ["the old JSON format of IR", "IR nodes with global_key"]


def test_a_pickle_is_never_carried_out(read, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return (tmp_path / "made").mkdir, ()

    assert read(pickle.dumps([MakesFolder(), models.tvm_json().decode()])).format is Format.TVM
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("kind", ["onnx", "tflite", "gguf", "params"])
def test_a_file_that_is_cut_anywhere_is_never_sound(read, kind):
    content = SAMPLES[kind][1]
    # The FlatBuffer ends in padding.
    for size in range(8, len(content) - 4 * (kind == "tflite"), 1 + len(content) // 300):
        with pytest.raises(DamagedFileError):
            read(content[:size], f"model.{kind}")


def test_ncnn_that_lacks_a_layer_or_has_a_byte_order_mark_is_damaged(read):
    whole = models.ncnn("ReLU", "Sigmoid")
    for content in (whole[: whole.index(b"Sigmoid")], b"\xef\xbb\xbf" + whole):
        with pytest.raises(DamagedFileError):
            read(content)


EDITS = st.lists(
    st.tuples(
        st.integers(0, 260),
        st.integers(0, 8),
        st.binary(max_size=8) | st.sampled_from([b"\xff" * 8, b"\xff" * 4, b"\x80" * 11, b"\0"]),
    ),
    min_size=1,
    max_size=4,
)


@pytest.mark.parametrize("kind", SAMPLES)
@seeded(100)
@given(edits=EDITS, keeps_size=st.booleans())
def test_any_damage_gives_facts_or_a_declared_error(read, kind, edits, keeps_size):
    content = bytearray(SAMPLES[kind][1])
    for at, size, replacement in edits:
        at %= len(content) or 1
        content[at : at + (len(replacement) if keeps_size else size)] = replacement
    try:
        model = read(bytes(content), f"model.{kind}")
    except (DamagedFileError, UnreadError) as error:
        outcome = str(error)
    else:
        outcome = needs(model) if model else "no model"
    assert outcome


def test_limits_are_stated(read):
    nested = node("Relu")
    for _ in range(onnx.DEEPEST + 1):
        nested = branch(nested)
    with pytest.raises(UnreadError, match="deeper than the limit of 64"):
        read(models.onnx(nodes=[nested]))
    with pytest.raises(UnreadError, match="limit of 10,000"):
        read(models.ncnn(*(f"L{number}" for number in range(facts.MOST_NAMES))))
    with pytest.raises(DamagedFileError, match="more than the file can hold"):
        read(b"GGUF" + struct.pack("<IQQ", 3, 1 << 60, 0))
    with pytest.raises(DamagedFileError, match="not valid JSON"):
        read(b'{"root_index": 0, "nodes": ' + b"[" * 100_000)


WEIGHTS = 3 << 30
HUGE = {
    "onnx": (
        field(1, 8) + b"\x3a" + models.varint(WEIGHTS + 14) + field(1) + b"\x2a",
        models.varint(WEIGHTS + 6) + b"\x4a" + models.varint(WEIGHTS),
        field(8, field(2, 13)),
    ),
    "pkl": (
        b"\x80\x04\x8e",
        struct.pack("<Q", WEIGHTS),
        pickle.dumps(models.tvm_json().decode(), 2),
    ),
    "gguf": (models.gguf(), b"", b""),
    "json": (models.tvm_json()[:-1], b"", b"}"),
}


@pytest.mark.parametrize("kind", HUGE)
def test_weights_are_not_loaded(tmp_path, kind):
    *before, after = HUGE[kind]
    with (tmp_path / f"huge.{kind}").open("wb") as file:
        file.write(b"".join(before))
        file.seek(WEIGHTS, 1)  # a hole, which takes no room
        file.write(after or b"\0")
    tracemalloc.start()
    try:
        assert read_model(tmp_path / f"huge.{kind}", "huge").contents.needs
        assert tracemalloc.get_traced_memory()[1] < tvm.LARGEST_PARSED // 8
    finally:
        tracemalloc.stop()
