"""ONNX Runtime from source, on the Arm Compute Library."""

import json
import re

import numpy as np
import onnx
import pytest
import yaml

from orchestrator.config.recipes import recipes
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
from tests.support.model_projects import inferred, verdicts
from tests.support.onnx_graphs import Builder
from tests.support.projects import CHECKOUT, Staged, copy_project, crossarm, stage_of


def without_patch(name, project):
    fix = recipes()["onnxruntime"].folder / f"patches/{name}.patch"
    opposite = {"+": "-", "-": "+"}
    undone = (
        line if line[:3] in ("+++", "---") else opposite.get(line[0], line[0]) + line[1:]
        for line in fix.read_text().splitlines(keepends=True)
    )
    (project / "undo.patch").write_text(
        re.sub(r"@@ -(\S+) \+(\S+)", r"@@ -\2 +\1", "".join(undone))
    )
    return edit_manifest(
        project, lambda m: m["requires"]["onnxruntime"].update(patches="undo.patch")
    )


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return with_models(copy_project(EXAMPLE, tmp_path_factory.mktemp("example")))


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    project = tmp_path_factory.mktemp("starter")
    crossarm("init", project, "--template", "onnxruntime")
    return project


@pytest.mark.backends
def test_resnet_names_the_cat_on_acl_with_the_makers_logits(example, tmp_path, record_property):
    printed = run(example, "classify", *resnet_files(example), profile=tmp_path)
    assert "cat" in printed.splitlines()[0]
    assert providers(tmp_path, "Conv") == [ACL_PROVIDER] * 20
    record_property("largest_error", error := largest_error(example, printed))
    assert error < 1e-3


@pytest.mark.backends
def test_resnet_has_a_roofline_with_its_kernels_by_name(example, tmp_path):
    words = ("classify", "--format", "json", "--html", tmp_path / "page.html")
    done = crossarm("-C", example, "profile", *words, "--", *resnet_files(example))
    result = json.loads(done.stdout)
    busiest = max(result["functions"], key=lambda each: each["float_ops"])
    assert busiest["name"].startswith("arm_gemm::a64_")
    assert (busiest["module"], busiest["bound"]) == ("libarm_compute.so", "compute")
    assert busiest["name"] in (tmp_path / "page.html").read_text()
    # Direct convolution takes 3.6 billion, and Winograd's fewer.
    assert 1e9 < result["totals"]["float_ops"] < 4.5e9


@pytest.mark.backends
def test_resnet_runs_natively_without_acl(example, tmp_path, record_property):
    project = copy_project(example, tmp_path)
    edit_manifest(project, lambda m: m.update(targets=["native"], requires=["onnxruntime"]))
    printed = crossarm("-C", project, "run", "classify", "--", *resnet_files(project)).stdout
    record_property("largest_error", error := largest_error(project, printed))
    assert error < 1e-3


@pytest.mark.backends
def test_one_relu_runs_on_acl(example, tmp_path):
    assert run(example, "relu", "models/relu.onnx", profile=tmp_path) == "0 0 1 2\n"
    assert providers(tmp_path, "Relu") == [ACL_PROVIDER]


@pytest.mark.backends
@pytest.mark.parametrize(("model", "operator"), [("relu", "Relu"), ("resnet18", "Conv")])
def test_the_performance_test_runs_on_acl(example, tmp_path, model, operator):
    arguments = ["-e", "acl", "-I", "-r", "1", "-m", "times", "-p", tmp_path / "profile"]
    printed = run(example, "onnxruntime_perf_test", *arguments, f"models/{model}.onnx")
    assert "Total inference requests: 1" in printed
    assert set(providers(tmp_path, operator)) == {ACL_PROVIDER}


@pytest.mark.backends
@pytest.mark.parametrize("target", ["rpi4", "native"])
def test_the_template_runs_its_own_model_and_any_other(example, starter, target):
    command = ("-C", starter, "run", "--target", target)
    assert crossarm(*command).stdout == "y: 1 1 1 1\n"
    assert crossarm(*command, "--", example / "models/relu.onnx").stdout == "output: 1 1 1 1\n"


@pytest.mark.backends
@pytest.mark.parametrize("groups", [1, 4], ids=["plain", "depthwise"])
def test_convolutions_on_tied_weights_keep_their_fused_activations(starter, groups):
    import onnxruntime
    from onnx import helper, numpy_helper

    kernel = np.random.default_rng(0).normal(size=(4, 4 // groups, 3, 3)).astype(np.float32)
    parameters = {"Relu": {}, "Sigmoid": {}, "Tanh": {}, "LeakyRelu": {"activation_params": [0.3]}}
    common = {"domain": "com.microsoft", "group": groups, "kernel_shape": [3, 3]}
    nodes = [
        helper.make_node("FusedConv", ["x", "kernel"], [name], activation=name, **common, **more)
        for name, more in parameters.items()
    ]
    inputs = [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 4, 3, 3])]
    outputs = [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, None) for n in parameters]
    graph = helper.make_graph(
        nodes, "g", inputs, outputs, [numpy_helper.from_array(kernel, "kernel")]
    )
    opsets = [helper.make_opsetid("", 12), helper.make_opsetid("com.microsoft", 1)]
    model = starter / "fused.onnx"
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=7), model)

    printed = crossarm("-C", starter, "run", "--", model).stdout
    computed = np.array([line.split()[1:] for line in printed.splitlines()], float)
    ones = np.ones((1, 4, 3, 3), np.float32)
    expected = np.reshape(onnxruntime.InferenceSession(model).run(None, {"x": ones}), (4, 4))
    assert expected.min() < 0
    assert computed == pytest.approx(expected, abs=1e-4)


@pytest.mark.backends
def test_unpatched_it_is_refused_for_the_board_that_it_dies_on(example, tmp_path):
    project = without_patch("fp16-constants", copy_project(example, tmp_path))
    text = crossarm("-C", project, "build", status=1).stderr
    assert "error[instruction-set]: lib/libonnxruntime.so" in text
    refused = Staged(stage_of(project, "rpi4").with_name("refused"), "rpi4")
    assert (
        b"Illegal instruction" in refused.run(project / "models/relu.onnx", program="relu").stderr
    )
    on_a_newer_core = ("run", "--target", "rpi5", "relu", "--", "models/relu.onnx")
    assert crossarm("-C", project, *on_a_newer_core).stdout == "0 0 1 2\n"


@pytest.mark.acl
@pytest.mark.parametrize(
    ("mode", "rule"), [("refuse", "cxx-string-abi"), ("match", "version-pair")]
)
def test_an_old_abi_acl_is_refused_for_its_string_abi_first(tmp_path, mode, rule):
    old = yaml.safe_load((CHECKOUT / "examples/prebuilt-acl/crossarm.yaml").read_text())["prebuilt"]
    old["acl"]["on_mismatch"] = mode
    project = edit_manifest(copy_project(EXAMPLE, tmp_path), lambda m: m.update(prebuilt=old))
    text = crossarm("-C", project, "build", status=1).stderr
    assert text.count("error[") == 1
    assert f"error[{rule}]" in text
    assert not (project / "build").exists()


def convolution(path, opset):
    graph = Builder()
    pooled = graph.add(
        "MaxPool", graph.add("Conv", "x", graph.weights(4, 3, 3, 3)), kernel_shape=[2, 2]
    )
    model = onnx.load(
        graph.save(path, [1, 3, 8, 8], graph.add("Flatten", graph.add("Relu", pooled)))
    )
    model.opset_import[0].version = opset
    onnx.save(model, path)
    return path


@pytest.mark.backends
def test_infer_agrees_on_acl_for_each_model_and_so_does_test(example):
    rows, _ = inferred(example)
    assert [(each["runtime"], each["agrees"]) for each in rows] == [
        ("ONNX Runtime 1.21.0", True)
    ] * 2
    assert (
        verdicts(example, "--filter=infer *relu*")["infer models/relu.onnx"]["verdict"] == "passed"
    )


@pytest.mark.backends
def test_infer_names_what_an_opset_takes_from_acl_and_nothing_else(example, tmp_path):
    _, said = inferred(example, convolution(tmp_path / "old.onnx", opset=12))
    assert "fell back" not in said
    (row,), said = inferred(example, convolution(tmp_path / "new.onnx", opset=13))
    assert row["agrees"]
    assert "1 operator of" in said
    assert "Relu  1 of 1: ACL takes it in opsets 6 to 12, and the model has 13" in said


@pytest.mark.backends
def test_infer_names_the_relu_that_the_unpatched_provider_drops(example, tmp_path):
    project = without_patch("fused-activation", copy_project(example, tmp_path))
    (row,), said = inferred(project, "models/resnet18.onnx", status=1)
    assert row["first_difference"] == {"operator": "Relu", "node": 'node "Relu_1"'}
    assert "may fuse it with the Conv" in said
