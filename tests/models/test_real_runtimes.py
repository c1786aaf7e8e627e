"""The verdicts against the makers' x86 wheels, on models from their own writers."""

import pickle
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from orchestrator.audit.findings import Severity
from orchestrator.audit.report import as_text
from orchestrator.binary.elf.reader import read_elf
from orchestrator.config.recipes import recipes
from orchestrator.host.errors import InputError
from orchestrator.models.reading import read_model
from orchestrator.models.runtimes import ModelScope, parse_runtime, runtime_in
from tests.support import fixtures, models
from tests.support.projects import write_files

pytestmark = pytest.mark.backends


def audited(path, distribution, release=None):
    scope = ModelScope([parse_runtime(f"{distribution}={release or version(distribution)}")])
    return fixtures.audit(path, target="native", models=scope)


def passes(path, distribution, release=None):
    try:
        findings = audited(path, distribution, release).findings
    except InputError:
        return False
    return not [each for each in findings if each.rule.startswith("model") and is_grave(each)]


def is_grave(finding):
    return finding.severity is not Severity.NOTE


def succeeds(load, path):
    try:
        load(str(path))
    except Exception:
        return False
    return True


def compare(paths, distribution, load):
    """Both outcomes must occur, and the audit must foretell each."""
    loaded = {path.name: succeeds(load, path) for path in paths}
    assert {path.name: passes(path, distribution) for path in paths} == loaded
    assert set(loaded.values()) == {True, False}


def written(folder, contents):
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    return [folder / name for name in contents]


def onnx_session(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(path, options)


def onnx_model(nodes, opsets, ir=10, tensors=(), functions=()):
    from onnx import TensorProto, helper

    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 1, 4, 4]) for name in "xy")
    return helper.make_model(
        helper.make_graph(nodes, "main", [x], [y], tensors),
        opset_imports=[helper.make_opsetid(*each) for each in opsets.items()],
        functions=functions,
        **({"ir_version": ir} if ir else {}),
    )


def test_onnx_versions_operators_and_functions(tmp_path):
    from onnx import defs, helper

    def one(operator, domain=""):
        return [helper.make_node(operator, ["x"], ["y"], domain=domain)]

    newest = defs.onnx_opset_version()
    made = {f"ir{ir}": onnx_model(one("Relu"), {"": 13}, ir) for ir in (None, *range(3, 15))}
    operators = ("Relu", "Gelu", "Mish", "HardSwish", "RandomNormalLike", "LpNormalization", "Sin")
    for opset in range(6, newest + 1):
        made |= {f"{name}{opset}": onnx_model(one(name), {"": opset}) for name in operators}
    for domain in ("ai.onnx.ml", "com.microsoft", "ai.onnx.training", "ai.onnx", "mine"):
        for opset in (1, 2, 5, 6, 23):
            if domain != "ai.onnx" or opset > 5:
                made[f"{domain}{opset}"] = onnx_model(one("Relu"), {"": 13, domain: opset})
    for domain in ("com.microsoft", "mine"):
        made[f"{domain}.Gelu"] = onnx_model(one("Gelu", domain), {"": 13, domain: 1})
    for inner, opset in (("Relu", 13), ("Relu", 22), ("Relu", 23), ("Absent", 13)):
        imports = [helper.make_opsetid("", opset)]
        function = helper.make_function("mine", "F", ["x"], ["y"], one(inner), imports)
        for name, nodes in (("called", one("F", "mine")), ("unused", one("Relu"))):
            made[f"{name}{inner}{opset}"] = onnx_model(
                nodes, {"": 13, "mine": 1}, 10, (), [function]
            )
    contents = {name: model.SerializeToString() for name, model in made.items()}
    contents |= {"ours": models.onnx(), "ours-new": models.onnx(ir=11)}
    compare(written(tmp_path, contents), "onnxruntime", onnx_session)


def test_onnx_external_data(tmp_path):
    import onnx

    paths = []
    for name, kept in (("whole", 64), ("short", 63), ("missing", None)):
        weights = onnx.numpy_helper.from_array(np.ones((1, 1, 4, 4), np.float32), "w")
        model = onnx_model([onnx.helper.make_node("Add", "xw", "y")], {"": 13}, tensors=[weights])
        paths.append(tmp_path / f"{name}.onnx")
        data = tmp_path / f"{name}.data"
        onnx.save(
            model, paths[-1], save_as_external_data=True, location=data.name, size_threshold=0
        )
        data.write_bytes(data.read_bytes()[:kept]) if kept else data.unlink()
    compare(paths, "onnxruntime", onnx_session)


def test_the_networks_that_onnx_ships_pass():
    import onnx

    paths = sorted((Path(onnx.__file__).parent / "backend/test/data/light").glob("*.onnx"))
    assert paths
    for path in paths:
        needs = read_model(path, path.name).contents.needs
        operators = {f"operator {node.op_type}" for node in onnx.load(path).graph.node}
        assert operators == {need.feature for need in needs if "operator" in need.feature}
        assert passes(path, "onnxruntime")


def test_tflite_operator_versions(tmp_path):
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema
    from ai_edge_litert.interpreter import Interpreter

    def model(name, operator_version):
        code, made = schema.OperatorCodeT(), schema.ModelT()
        code.builtinCode = getattr(schema.BuiltinOperator, name)
        code.deprecatedBuiltinCode, code.version = min(code.builtinCode, 127), operator_version
        graph, operator = schema.SubGraphT(), schema.OperatorT()
        graph.tensors = [schema.TensorT(), schema.TensorT()]
        for tensor in graph.tensors:
            tensor.shape = [4]
        graph.inputs = operator.inputs = [0]
        graph.outputs = operator.outputs = [1]
        graph.operators = [operator]
        least, stated = schema.BufferT(), schema.MetadataT()
        least.data = np.frombuffer(b"9.9.0".ljust(16, b"\0"), np.uint8)
        stated.name, stated.buffer = "min_runtime_version", 1
        made.version, made.operatorCodes, made.subgraphs = 3, [code], [graph]
        made.buffers, made.metadata = [schema.BufferT(), least], [stated]
        builder = flatbuffers.Builder()
        builder.Finish(made.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    names = ("RELU", "GELU", "CAST", "DEQUANTIZE", "BROADCAST_TO", "STABLEHLO_SORT")
    contents = {f"{name}{n}": model(name, n) for name in names for n in range(1, 13)}
    contents |= {"ours": models.tflite()}
    contents |= {"ours-new": models.tflite((3, 99)), "ours-schema": models.tflite(schema=4)}
    compare(written(tmp_path, contents), "ai-edge-litert", Interpreter)
    assert "TensorFlow 9.9.0" in as_text(audited(tmp_path / "RELU12", "ai-edge-litert"))


NCNN_WEIGHTED = """\
BatchNorm 0=3; Bias 0=3; Convolution 0=2 1=1 5=1 6=6; Convolution 0=2 1=1 6=6 8=101
Convolution1D 0=2 1=1 5=1 6=6; Convolution3D 0=2 1=1 6=6; ConvolutionDepthWise 0=3 1=1 6=3 7=3 8=1
ConvolutionDepthWise 0=3 1=1 5=1 6=3 7=3 8=102; ConvolutionDepthWise1D 0=3 1=1 6=3 7=3
Deconvolution 0=2 1=1 5=1 6=6; DeconvolutionDepthWise3D 0=3 1=1 6=3 7=3; Dequantize 0=2 1=2
DeformableConv2D 0=2 1=1 5=1 6=6; Embed 0=3 1=5 2=1 3=15 18=2; GroupNorm 0=1 1=3
Gemm 4=1 5=1 6=1 7=2 8=3 9=5 10=3; Gemm 5=1 6=1 8=3 9=5 10=4 18=2; GRU 0=2 1=36 2=2
InnerProduct 0=3 1=1 2=15 8=1; InstanceNorm 0=3; LayerNorm 0=3; LSTM 0=2 1=24; RMSNorm 0=3
LSTM 0=2 1=72 2=2 3=3 8=2; MemoryData 0=3 1=2 2=5; MemoryData 0=3 21=0; Normalize 3=3; PReLU 0=3
MultiHeadAttention 0=4 1=2 2=12 3=5 4=7; MultiHeadAttention 0=4 2=16 18=2; Padding 6=3; Quantize 0=3
Requantize 0=3 2=3; RNN 0=2 1=6; Scale 0=3 1=1"""


@pytest.mark.parametrize("tag", [0, 0x01306B47, 0x0002C056, 0x01010101])
@pytest.mark.parametrize("layer", NCNN_WEIGHTED.replace("\n", "; ").split("; "))
def test_ncnn_reads_exactly_as_many_weights_as_are_asked_for(tmp_path, layer, tag):
    import ncnn

    kind, _, parameters = layer.partition(" ")
    graph, file = tmp_path / "m.param", tmp_path / "m.bin"
    graph.write_text(
        f"7767517\n3 3\nInput i 0 1 a\n{kind} l 1 1 a b {parameters}\nBias z 1 1 b c 0=1"
    )
    file.write_bytes(words := tag.to_bytes(4, "little") * 9999)
    (weights,) = read_model(graph, graph.name).contents.companions

    def loads(size):
        file.write_bytes(words[:size])
        net = ncnn.Net()
        return net.load_param(str(graph)) == 0 and net.load_model(str(file)) == 0

    assert loads(weights.least_size)
    assert not loads(weights.least_size - 1)


def test_ncnn_layers(tmp_path):
    import ncnn

    def load(path):
        assert ncnn.Net().load_param(path) == 0

    layers = ("ReLU", "CELU", "Erf", "Softplus", "ArgMax", "SPP", "YoloV5Focus", "aten::add")
    contents = {f"m{number}": models.ncnn(name) for number, name in enumerate(layers)}
    whole = models.ncnn("ReLU", "Sigmoid")
    contents |= {"windows": whole.replace(b"\n", b"\r\n"), "marked": b"\xef\xbb\xbf" + whole}
    contents["cut"] = whole[: whole.index(b"Sigmoid")]
    compare(written(tmp_path, contents), "ncnn", load)


def test_the_wheels_libraries_state_their_versions():
    import ncnn
    import onnxruntime

    for package in (ncnn, onnxruntime):
        found = (
            runtime_in(read_elf(each)) for each in Path(package.__file__).parent.rglob("*.so*")
        )
        stated = {"1.0." * (each.name == "ncnn") + each.version for each in found if each}
        assert stated == {version(package.__name__)}


def test_gguf_against_the_recipes_ggml(tmp_path, staged):
    import gguf

    project = write_files(
        tmp_path / "project",
        {
            "crossarm.yaml": "name: app\nrequires: [ggml]\n",
            "CMakeLists.txt": """
                cmake_minimum_required(VERSION 3.20)
                project(app C)
                find_package(ggml REQUIRED)
                add_executable(app main.c)
                target_link_libraries(app ggml::ggml)
                """,
            "main.c": """
                #include <gguf.h>
                int main(int count, char **words) {
                    struct ggml_context *tensors;
                    struct gguf_init_params with_data = {false, &tensors};
                    return count != 2 || !gguf_init_from_file(words[1], with_data);
                }
                """,
        },
    )
    app = staged(project, "rpi4")
    contents = {f"ours{code}": models.gguf(code) for code in (0, 4, 31, 32, 33, 36, 42, 43, 44)}
    contents |= {f"version{each}": models.gguf(version=each) for each in range(1, 5)}
    paths = written(tmp_path, contents)
    for kind, (_, size) in gguf.GGML_QUANT_SIZES.items():
        paths.append(tmp_path / kind.name)
        writer = gguf.GGUFWriter(paths[-1], "llama")
        writer.add_token_list(["a", "bc"])
        writer.add_tensor("w", np.zeros((32, size), np.uint8), raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
    paths += written(tmp_path, {"cut": (tmp_path / "Q4_K").read_bytes()[:-1]})
    loaded = {path.name: not app.run(path).returncode for path in paths}
    library = next(app.folder.glob("lib/libggml-base.so*"))
    runtime = runtime_in(read_elf(library))
    assert (runtime.name, runtime.version) == ("ggml", recipes()["ggml"].versions[0])
    assert {path.name: passes(path, "ggml", runtime.version) for path in paths} == loaded
    assert set(loaded.values()) == {True, False}


def test_what_tvm_saves(tmp_path):
    import tvm
    from tvm import relax

    builder, x = relax.BlockBuilder(), relax.Var("x", relax.TensorType((2,), "float32"))
    with builder.function("main", [x]):
        builder.emit_func_output(builder.emit(relax.op.add(x, x)))
    saved = tvm.ir.save_json(builder.get()).encode()
    contents = {"new": saved, "cut": saved[:-30], "old": models.tvm_old_json()}
    contents["oldest"] = models.tvm_old_json("0.6.0", global_key=True)
    compare(
        written(tmp_path, contents), "apache-tvm", lambda p: tvm.ir.load_json(Path(p).read_text())
    )

    weights = bytes(tvm.runtime.save_param_dict({"w": np.ones((2, 3), "f"), "b": np.ones(1, "f")}))
    contents = {"whole": weights, "short": weights[:-60], "ours": models.tvm_parameters()}
    compare(written(tmp_path, contents), "apache-tvm", tvm.runtime.load_param_dict_from_file)

    tvm.compile(builder.get(), "llvm").export_library(str(tmp_path / "net.so"))
    assert succeeds(tvm.runtime.load_module, tmp_path / "net.so")
    assert passes(tmp_path / "net.so", "apache-tvm")
    assert not passes(tmp_path / "net.so", "apache-tvm", "0.19.0")

    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        [path] = written(tmp_path, {"pickled": pickle.dumps(builder.get(), protocol)})
        assert "a release that it does not name" in as_text(audited(path, "apache-tvm"))
