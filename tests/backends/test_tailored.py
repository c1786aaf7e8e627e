"""`tailor: true`: its tables against the makers' optimiser, and real builds."""

import random
import shutil

import numpy as np
import onnx
import pytest

from tests.backends.resnet import (
    ACL_PROVIDER,
    EXAMPLE,
    edit_manifest,
    largest_error,
    providers,
    resnet_files,
    run,
    with_models,
)
from tests.support import published_models
from tests.support.onnx_graphs import Builder, quantised_perceptron
from tests.support.projects import copy_project, crossarm, stage_of

pytestmark = pytest.mark.backends

ONE, AXES = np.float32(1), np.array([-1])


def layer_norm(g, x):
    centred = g.add("Sub", x, g.add("ReduceMean", x, AXES))
    variance = g.add("ReduceMean", g.add("Pow", centred, 2 * ONE), AXES)
    scaled = g.add("Div", centred, g.add("Sqrt", g.add("Add", variance, ONE / 1000)))
    return g.add("Add", g.add("Mul", scaled, g.weights(4)), g.weights(4))


def gelu(g, x):
    erf = g.add("Erf", g.add("Div", x, np.float32(2**0.5)))
    return g.add("Mul", g.add("Mul", x, g.add("Add", erf, ONE)), ONE / 2)


def unary(name, **attributes):
    return lambda g, x: g.add(name, x, **attributes)


# Each keeps the shape 1x4x4x4.
LAYERS = [
    *map(unary, ("Relu", "Sigmoid", "Tanh", "LeakyRelu", "HardSwish", "Mish", "Softmax")),
    *(unary(name, kernel_shape=[3, 3], pads=[1] * 4) for name in ("MaxPool", "AveragePool")),
    unary("Transpose", perm=[0, 1, 3, 2]),
    unary("Transpose", perm=[0, 2, 3, 1]),
    layer_norm,
    gelu,
    lambda g, x: g.add("Conv", x, g.weights(4, 4, 1, 1)),
    lambda g, x: g.add("Conv", x, g.rounded_weights(4, 4, 1, 1), g.weights(4)),
    lambda g, x: g.add("MatMul", x, g.weights(4, 4)),
    lambda g, x: g.add("MatMul", x, g.rounded_weights(4, 4)),
    lambda g, x: g.add("Add", x, g.weights(4)),
    lambda g, x: g.add("Add", x, "x"),
    lambda g, x: g.add("Mul", x, ONE / 3),
    lambda g, x: g.add("Mul", x, g.add("Sigmoid", x)),
    lambda g, x: g.add("Mul", x, g.add("GlobalAveragePool", x)),
    lambda g, x: g.add("BatchNormalization", x, *(abs(g.weights(4)) for _ in range(4))),
    lambda g, x: g.add("Gather", x, np.arange(4), axis=1),
    lambda g, x: g.add("Reshape", x, g.add("Shape", x)),
    lambda g, x: g.add("Cast", g.add("Relu", g.add("Cast", x, to=10)), to=1),
    lambda g, x: g.add(
        "Reshape", g.add("Gemm", g.add("Flatten", x), g.weights(64, 64)), [1, 4, 4, 4]
    ),
]


def test_the_optimiser_makes_nothing_of_random_graphs_that_is_not_kept(tmp_path):
    from tests.backends.optimised import missing

    for seed in range(600):
        choice, graph, value = random.Random(seed), Builder(seed), "x"
        for layer in choice.choices(LAYERS, k=choice.randint(1, 4)):
            value = layer(graph, graph.rounded(value, 0.05) if seed % 3 == 0 else value)
        value = graph.rounded(value, 0.05) if seed % 3 == 0 else value
        model = onnx.load(graph.save(tmp_path / "model.onnx", [1, 4, 4, 4], value))
        assert not missing(model, tmp_path), seed


@pytest.mark.parametrize("name", ["model.onnx", "model_quantized.onnx"])
def test_nor_of_minilm(tmp_path, name):
    from tests.backends.optimised import missing

    assert not missing(onnx.load(published_models.minilm(name)), tmp_path)


def library_bytes(project, *left_out):
    files = (
        each for each in (stage_of(project, "rpi4") / "lib").iterdir() if not each.is_symlink()
    )
    return sum(each.stat().st_size for each in files if not each.name.startswith(left_out))


def tailored(project):
    return edit_manifest(project, lambda m: m["requires"]["onnxruntime"].update(tailor=True))


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    project = tailored(with_models(copy_project(EXAMPLE, tmp_path_factory.mktemp("tailored"))))
    said = crossarm("-C", project, "build").stderr
    assert "gives the right answer for models/resnet18.onnx" in said
    return project


def test_resnet_runs_on_acl_with_the_same_answer(resnet, tmp_path):
    printed = run(resnet, "classify", *resnet_files(resnet), profile=tmp_path)
    assert providers(tmp_path, "Conv") == [ACL_PROVIDER] * 20
    assert largest_error(resnet, printed) < 1e-3
    assert "right answer" not in crossarm("-C", resnet, "build").stderr


def test_another_model_fails_by_the_operator_that_is_lacking(resnet, tmp_path):
    other = quantised_perceptron(tmp_path / "other.onnx")
    said = crossarm("-C", resnet, "infer", other, status=1).stderr
    assert "QuantizeLinear" in said or "DequantizeLinear" in said


def test_a_build_whose_answer_is_not_within_the_tolerance_is_not_staged(resnet, tmp_path):
    exact = {"path": "models/resnet18.onnx", "rtol": 0, "atol": 0}
    crossarm("-C", project := copy_project(resnet, tmp_path), "build")
    edit_manifest(project, lambda m: m.update(models=[exact]))
    said = crossarm("-C", project, "build", status=1).stderr
    assert "the tailored runtime did not pass for models/resnet18.onnx" in said
    assert not stage_of(project, "rpi4").exists()


def test_its_libraries_are_less_than_half_of_the_whole(resnet, tmp_path, record_property):
    whole = copy_project(resnet, tmp_path)
    shutil.copy(EXAMPLE / "crossarm.yaml", whole)
    crossarm("-C", whole, "build")
    record_property("bytes", (library_bytes(resnet), library_bytes(whole)))
    cut, full = (library_bytes(each, "libstdc++", "libgcc_s") for each in (resnet, whole))
    record_property("bytes_without_the_cxx_runtime", (cut, full))
    assert cut <= 0.45 * full


def test_a_quantised_transformer_passes_on_a_runtime_cut_to_it(resnet, tmp_path):
    project = copy_project(resnet, tmp_path)
    shutil.copy(published_models.minilm("model_quantized.onnx"), project / "minilm.onnx")
    edit_manifest(project, lambda m: m.update(models=["minilm.onnx"]))
    edit_manifest(project, lambda m: m["requires"].update(acl={}))
    assert "gives the right answer for minilm.onnx" in crossarm("-C", project, "build").stderr
