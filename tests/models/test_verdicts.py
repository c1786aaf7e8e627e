"""Models against releases, and where the release comes from."""

import json
import zipfile

import pytest
from typer.testing import CliRunner

from orchestrator.audit.findings import Severity
from orchestrator.audit.report import as_text
from orchestrator.cli.app import application
from orchestrator.config.catalogue import catalogue
from orchestrator.config.recipes import recipes
from orchestrator.config.runtime_tables import parse_release, table
from orchestrator.host.errors import InputError
from orchestrator.models.runtimes import NAMES, READERS, ModelScope, parse_runtime
from tests.support import fixtures, models
from tests.support.models import gguf, ncnn, node, onnx, tflite

PASSES = None
REFUSED = ("model-version", Severity.ERROR)
FOREIGN = ("model-operator", Severity.ERROR)
CUSTOM = ("model-operator", Severity.WARNING)
UNTOLD = ("model-unchecked", Severity.WARNING)
NOTED = ("model-unchecked", Severity.NOTE)

FULLY_CONNECTED = 9
MICROSOFT = {"com.microsoft": 1}
QUANTISED = onnx(nodes=[node("MatMulNBits", "com.microsoft")], domains=MICROSOFT)

CASES = [
    (onnx(10, 22), "onnxruntime=1.21.0", PASSES, ""),
    (onnx(11, 22), "onnxruntime=1.21.1", REFUSED, "use ONNX Runtime 1.23.0 or later"),
    (onnx(10, 23), "onnxruntime=v1.22", REFUSED, "ai.onnx opset 23  the runtime reads 1 to 22"),
    (onnx(99, 13), "onnxruntime=1.21.0", REFUSED, "No release that crossarm knows"),
    (onnx(domains={"ai.onnx.ml": 5}), "onnxruntime=1.17.3", REFUSED, "1.18.0 or later"),
    (onnx(domains={"ai.onnx": 23}), "onnxruntime=1.21.0", REFUSED, "opset 23"),
    (onnx(domains={"my.own": 99}), "onnxruntime=1.21.0", PASSES, ""),
    (onnx(10, 22, [node("RoiAlign")]), "onnxruntime=1.21.0", REFUSED, "RoiAlign in opset 22"),
    (onnx(nodes=[node("Rule")]), "onnxruntime=1.21.0", FOREIGN, "operator Rule"),
    (onnx(nodes=[node("A", "b")], domains={"b": 1}), "onnxruntime=1.21.0", CUSTOM, "b.A"),
    (QUANTISED, "onnxruntime=1.16.0", REFUSED, "1.17.0 or later"),
    (QUANTISED, "onnxruntime=1.12.0", UNTOLD, "does not settle"),
    (onnx(6, 11), "onnxruntime=1.1.0", UNTOLD, "the oldest release"),
    (onnx(8, 13), "onnxruntime=1.1.0", REFUSED, "1.9.0 or later"),
    (onnx(), "onnxruntime=9.0.0", NOTED, "upgrade crossarm"),
    (onnx(99, 13), "onnxruntime=9.0.0", UNTOLD, "IR version 99"),
    (tflite((FULLY_CONNECTED, 10)), "tflite=2.14.0", PASSES, ""),
    (tflite((FULLY_CONNECTED, 14)), "tflite=2.14.0", REFUSED, "use LiteRT 2.1.0 or later"),
    (tflite((FULLY_CONNECTED, 13)), "tflite=2.17.0", UNTOLD, "does not settle"),
    (tflite((FULLY_CONNECTED, 14)), "litert=2.1.1", PASSES, ""),
    (tflite((FULLY_CONNECTED, 15)), "ai-edge-litert==2.1.2", REFUSED, "LiteRT 2.4.1 or later"),
    (tflite((9999, 1)), "litert=2.1.1", FOREIGN, "number 9999"),
    (tflite(schema=4), "litert=2.1.1", REFUSED, "schema version 4"),
    (gguf(2, 14), "llama.cpp=1.0.0", PASSES, ""),
    (gguf(31), "llama.cpp=1.0.0", REFUSED, "use llama.cpp b4094,"),
    (gguf(33), "ggml=1.0.0", REFUSED, "Q4_0_8_8"),
    (gguf(32), "llama.cpp=9.0.0", REFUSED, "Q4_0_4_8"),
    (gguf(31), "llama.cpp=b4094", PASSES, ""),
    (gguf(31), "llama.cpp=4200", UNTOLD, "b4094 and llama.cpp b4295"),
    (gguf(39), "llama.cpp=b4295", REFUSED, "b6170 or later"),
    (gguf(version=1), "ggml=1.0.0", REFUSED, "the runtime reads 2 to 3"),
    (gguf(version=4), "llama.cpp=1.0.0", REFUSED, "GGUF version 4"),
    (gguf(architecture="qwen3"), "llama.cpp=b4295", REFUSED, "architecture qwen3"),
    (gguf(architecture="mine"), "llama.cpp=1.0.0", FOREIGN, "architecture mine"),
    (gguf(architecture="mine"), "ggml=1.0.0", PASSES, ""),
    (ncnn("RMSNorm"), "ncnn=20240410", REFUSED, "ncnn 20240820 or later"),
    (ncnn("RMSNorm"), "ncnn=1.0.20240820", PASSES, ""),
    (ncnn("ArgMax"), "ncnn=20261020", FOREIGN, "layer ArgMax"),
    (models.tvm_json("0.27.0"), "tvm=0.27.0.post1", PASSES, ""),
    (models.tvm_json("0.28.dev0"), "tvm=0.27.0", REFUSED, "use TVM 0.28.dev0"),
    (models.tvm_json("0.25.0"), "tvm=0.27.0", UNTOLD, "an earlier release"),
    (models.tvm_pickle(models.tvm_json(None)), "tvm=0.27.0", UNTOLD, "does not name"),
    (models.tvm_old_json("0.8.0"), "tvm=0.27.0", REFUSED, "use TVM 0.8.0"),
    (models.tvm_old_json("0.8.0"), "tvm=0.8.0", PASSES, ""),
    (models.tvm_graph(), "tvm=0.27.0", REFUSED, "TVM 0.6.0 to 0.19.0"),
    (models.tvm_parameters(), "tvm=0.27.0", PASSES, ""),
    (b"\0\0\0\0ORTM", "onnxruntime=1.21.0", UNTOLD, ".ort format"),
]


def judged(*paths, runtimes=()):
    return fixtures.audit(*paths, models=ModelScope([parse_runtime(each) for each in runtimes]))


def verdicts(report):
    return [(each.rule, each.severity) for each in report.findings if "model" in each.rule]


@pytest.mark.parametrize(
    ("content", "runtime", "verdict", "says"),
    CASES,
    ids=[f"{number}-{case[1]}" for number, case in enumerate(CASES)],
)
def test_verdict(tmp_path, content, runtime, verdict, says):
    (tmp_path / "model").write_bytes(content)
    report = judged(tmp_path / "model", runtimes=[runtime])
    assert verdicts(report) == [verdict] * bool(verdict), as_text(report)
    assert says in as_text(report)


@pytest.mark.parametrize("name", NAMES)
def test_every_release_that_crossarm_pins_is_in_the_table(name):
    pinned = [*(recipes()[name].versions if name in recipes() else ())]
    pinned += catalogue()[name].releases if name in catalogue() else ()
    assert [each for each in pinned if not table(name).releases_at(parse_release(each))] == []
    assert pinned or all(name != names[0] for names in READERS.values())


@pytest.mark.parametrize(
    "text", ["onnxruntime", "onnxruntime=", "onnxruntime=new", "onxruntime=1.2"]
)
def test_a_bad_runtime_is_bad_input(text):
    with pytest.raises(InputError) as raised:
        parse_runtime(text)
    assert "onnxruntime" in raised.value.hint


def test_the_command_assumes_the_recipe_then_asks_the_project_then_obeys_the_option(
    tmp_path, monkeypatch
):
    def audit(*options):
        arguments = ["audit", "m.onnx", "--target", "rpi4", "--format", "json", *options]
        done = CliRunner().invoke(application(), arguments, catch_exceptions=False)
        return done.exit_code, json.loads(done.stdout)["findings"]

    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.onnx").write_bytes(onnx(ir=11))
    status, [finding] = audit()
    assert (status, finding["rule"], finding["files"]) == (1, "model-version", ["m.onnx"])
    assert "1.21.0 is assumed, as in crossarm's recipe" in finding["evidence"][1]
    assert "1.23.0" in finding["fix"]

    (tmp_path / "crossarm.yaml").write_text("name: app\nrequires: [onnxruntime]\n")
    status, [finding] = audit()
    assert "1.21.0 is taken from crossarm.yaml" in finding["evidence"][1]
    assert audit("--runtime", "onnxruntime=1.23.0") == (0, [])


def test_a_library_beside_the_model_or_among_the_paths_is_its_runtime(tmp_path, arm_tools):
    script = models.onnxruntime_library("1.14.1") + models.put("m.onnx", onnx(ir=9))
    out = fixtures.build(tmp_path, arm_tools, models.ONNXRUNTIME_SOURCES, script)
    (tmp_path / "apart.onnx").write_bytes(onnx(ir=9))
    for paths in ([out / "m.onnx"], [out / "libonnxruntime.so.1", tmp_path / "apart.onnx"]):
        assert "ONNX Runtime 1.14.1 cannot read" in as_text(judged(*paths))
    assert not judged(out, runtimes=["onnxruntime=1.15.0"]).failed()


def test_llama_cpp_is_known_by_its_file_name_and_old_tvm_modules_by_their_symbols(
    tmp_path, arm_tools
):
    sources = {"l.c": "void llama_backend_init(void) {}", "m.c": "char __tvm_dev_mblob[8];"}
    script = "library libllama.so.0.0.4295 l.c; library net.so m.c; " + models.put("m", gguf(39))
    text = as_text(
        judged(fixtures.build(tmp_path, arm_tools, sources, script), runtimes=["tvm=0.27"])
    )
    assert "error[model-version]: llama.cpp 0.0.4295 cannot read m," in text
    assert "error[model-version]: TVM 0.27 cannot read net.so" in text


def test_a_wheel_states_its_release(tmp_path):
    with zipfile.ZipFile(tmp_path / "runtime.whl", "w") as wheel:
        wheel.writestr("ai_edge_litert-1.2.0.dist-info/WHEEL", "")
        wheel.writestr("data/m.tflite", tflite((FULLY_CONNECTED, 14)))
    assert "LiteRT 1.2.0 cannot read data/m.tflite" in as_text(judged(tmp_path / "runtime.whl"))


def test_weights_may_be_named_with_their_model_and_not_alone(tmp_path):
    (tmp_path / "m.param").write_bytes(ncnn("Convolution"))
    (tmp_path / "m.bin").write_bytes(bytes(8))
    assert verdicts(judged(tmp_path / "m.bin", tmp_path / "m.param")) == [NOTED]
    with pytest.raises(InputError, match="or a known model"):
        judged(tmp_path / "m.bin")


def test_external_data_is_beside_a_link_and_not_its_target(tmp_path):
    (tmp_path / "blobs").mkdir()
    for name, content in (("m.onnx", models.onnx_with_data()), ("w.data", bytes(16))):
        (tmp_path / "blobs" / str(len(content))).write_bytes(content)
        (tmp_path / name).symlink_to(f"blobs/{len(content)}")
    assert verdicts(judged(tmp_path / "m.onnx")) == [NOTED]


@pytest.mark.parametrize("location", ["../w.data", "/w.data", "w" * 300])
def test_external_data_that_cannot_be_staged_is_an_error(tmp_path, location):
    (tmp_path / "m.onnx").write_bytes(models.onnx_with_data(location))
    assert ("model-data", Severity.ERROR) in verdicts(judged(tmp_path / "m.onnx"))


def test_in_a_folder_one_bad_model_does_not_hide_the_others(tmp_path):
    (tmp_path / "cut.onnx").write_bytes(onnx()[:-9])
    (tmp_path / "pointer.gguf").write_text("version https://git-lfs.github.com/spec/v1\n")
    (tmp_path / "new.onnx").write_bytes(onnx(ir=11))
    found = {each.files[0]: each.rule for each in judged(tmp_path).findings}
    assert found == {
        "cut.onnx": "damaged-file",
        "pointer.gguf": "damaged-file",
        "new.onnx": "model-version",
    }
