"""A pointer or a file that is cut short is an error, however it came to be among the files."""

import gzip
import io
import json
import struct
import wave
import zlib

import numpy as np
import pytest

from orchestrator.audit.engine import audit_paths
from orchestrator.audit.findings import Severity
from orchestrator.config.targets import find_target
from orchestrator.models.runtimes import ModelScope
from tests.models.test_in_a_build import project
from tests.support import fixtures, models
from tests.support.models import field
from tests.support.projects import crossarm, write_files

POINTERS = (
    b"version https://git-lfs.github.com/spec/v1\r\noid sha256:" + b"0" * 64 + b"\r\nsize 99\r\n",
    b"/annex/objects/SHA256E-s99--" + b"0" * 64 + b".bin\n",
    b"../.git/annex/objects/Xx/Yy/MD5E-s99--00.bin/MD5E-s99--00.bin",
)
OPENVINO = b"""<?xml version="1.0"?>
<net name="m" version="11">
<layers><layer type="Const"><data offset="8" size="16"/></layer></layers>
</net>"""
NCNN = b"""7767517
3 3
Input in 0 1 a
Convolution c 1 1 a b 0=2 1=1 5=1 6=7
InnerProduct i 1 1 b c 0=3 1=0 2=30
"""
NCNN_HALF_THEN_FLOAT = struct.pack("<I", 0x01306B47) + bytes(16 + 8) + bytes(4 + 120)


def saved(save, *arrays):
    save(file := io.BytesIO(), *arrays)
    return file.getvalue()


def safetensors():
    header = json.dumps({"w": {"dtype": "F32", "shape": [8], "data_offsets": [0, 32]}}).encode()
    return struct.pack("<Q", len(header)) + header + bytes(32)


def sound(file):
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(400))


def png():
    chunks = (b"IHDR" + struct.pack(">2I5B", 1, 1, 8, 0, 0, 0, 0), b"IDAT" + bytes(40), b"IEND")
    sealed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(sealed)


def onnx_that_gives_no_length():
    place = field(13, field(1, "location"), field(2, "w"))
    return models.onnx(tensors=[field(1, 3) + field(1, 5) + field(2, 1) + place + field(14, 1)])


SHARD = models.gguf(shards=2)
# The last file of each is the one to be damaged.
SAMPLES = {
    "onnx": {"m.onnx": models.onnx()},
    "external data": {"m.onnx": models.onnx_with_data(), "w.data": bytes(16)},
    "external data of no stated length": {"m.onnx": onnx_that_gives_no_length(), "w": bytes(60)},
    "tflite": {"m.tflite": models.tflite()},
    "gguf": {"m.gguf": models.gguf()},
    "shard": {"m-00001-of-00002.gguf": SHARD, "m-00002-of-00002.gguf": SHARD},
    "ncnn": {"m.param": NCNN, "m.bin": NCNN_HALF_THEN_FLOAT},
    "tvm": {"m.params": models.tvm_parameters()},
    "openvino": {"m.bin": bytes(24), "m.xml": OPENVINO},
    "openvino's weights": {"m.xml": OPENVINO, "m.bin": bytes(24)},
    "safetensors": {"m.safetensors": safetensors()},
    "npy": {"array": saved(np.save, np.zeros((5, 3), [("a", "<f4"), ("b", "U3")]))},
    "npz": {"a.npz": saved(np.savez, np.zeros(9))},
    "wav": {"a.wav": saved(sound)},
    "png": {"a.png": png()},
}


@pytest.fixture(scope="module")
def program(arm_tools, tmp_path_factory):
    sources = {"main.c": "int main(void) { return 0; }"}
    out = fixtures.build(tmp_path_factory.mktemp("whole"), arm_tools, sources, "program app main.c")
    return (out / "app").read_bytes()


@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.parametrize("way", ["in a folder", "as data", "under models"])
def test_a_cut_or_a_pointer_is_one_error(tmp_path, program, kind, way):
    files = SAMPLES[kind]
    listed = {"as data": [], "under models": [{name: tmp_path / name for name in files}]}.get(way)

    def findings(changed):
        for name, content in {"app": program, **files, **changed}.items():
            (tmp_path / name).write_bytes(content)
        scope = ModelScope(listed=listed)
        return audit_paths([tmp_path], find_target("rpi4"), models=scope, strict=True).findings

    usual = set() if way == "as data" else {"model-unchecked"}
    assert {each.rule for each in findings({})} <= usual
    name, whole = list(files.items())[-1]
    for content in (whole[:-9], whole[: len(whole) * 3 // 5 - 9], *POINTERS):
        (error,) = (each for each in findings({name: content}) if each.severity is Severity.ERROR)
        assert name in error.message
        assert ("pointer" in error.message) == (content in POINTERS)


def test_a_build_refuses_what_an_install_rule_brings(tmp_path):
    project(tmp_path, "", {"a.npy": saved(np.save, np.zeros(9))[:-1], "b.txt": POINTERS[0]})
    rules = (tmp_path / "CMakeLists.txt").read_text() + "install(FILES a.npy b.txt DESTINATION x)"
    write_files(tmp_path, {"CMakeLists.txt": rules})
    said = crossarm("-C", tmp_path, "build", status=1).stderr
    assert "x/a.npy is truncated" in said
    assert "x/b.txt is a Git LFS pointer" in said


def test_a_strict_build_passes_no_packed_program_and_names_what_it_left_out(tmp_path, program):
    files = {"a/tool.gz": gzip.compress(program), "a/.env": b"A=1"}
    project(tmp_path, "data: [a]\naudit: {strict: true}\n", files)
    said = crossarm("-C", tmp_path, "build", status=1).stderr
    assert "warning[not-checked]: a/tool.gz is packed" in said
    assert "a/.env (hidden)" in said
