"""What `tailor: true` plans. tests/backends/test_tailored.py builds it."""

import json

import numpy as np
import onnx
import pytest
import yaml
from onnx import TensorProto, helper

from orchestrator.build.plan import make_plan
from orchestrator.config.manifest import parse_manifest
from orchestrator.config.recipes import recipes
from orchestrator.config.targets import find_target
from orchestrator.host.errors import InputError
from orchestrator.infer.tailoring import acl
from orchestrator.infer.tailoring.usage import usage_of
from tests.support.context import context
from tests.support.locks import Warnings
from tests.support.model_projects import model_project
from tests.support.onnx_graphs import Builder, perceptron, quantised_perceptron
from tests.support.projects import copy_project, crossarm

TAILORED = {"tailor": True}
ON_ACL = {"options": {"acl": True}}


def convolution(path):
    graph = Builder()
    return graph.save(path, [1, 3, 8, 8], graph.add("Conv", "x", graph.weights(4, 3, 3, 3)))


@pytest.fixture
def planned(tmp_path):
    """Gives the options of each recipe, with lists as sets."""

    def plan(requires, make=perceptron, target="rpi4", progress=None, **keys):
        make(tmp_path / "net.onnx")
        text = json.dumps({"name": "app", "requires": requires, "models": ["net.onnx"]} | keys)
        manifest = parse_manifest(text.encode(), tmp_path)
        found = make_plan(manifest, find_target(target), context(progress)).requirements
        return {e.name: {k: set(v.split(",")) for k, v in e.options.items()} for e in found}

    return plan


def test_a_dry_run_lists_the_operators_and_types(tmp_path):
    keys = {"targets": ["rpi4"], "prebuilt": None, "requires": {"onnxruntime": TAILORED}}
    printed = crossarm("-C", model_project(tmp_path, **keys), "build", "--dry-run").stdout
    [line] = [each for each in printed.splitlines() if "onnxruntime 1.21.0" in each]
    assert "data_types=bool,float,int32,int64 operators=Add," in line
    assert "Tanh" in line
    assert "Conv" not in line


def test_the_options_follow_the_model_but_not_its_weights(planned):
    def with_other_weights(path):
        model = onnx.load(perceptron(path))
        model.graph.initializer[0].raw_data = bytes(len(model.graph.initializer[0].raw_data))
        onnx.save(model, path)

    first = planned({"onnxruntime": TAILORED})
    assert planned({"onnxruntime": TAILORED}, with_other_weights) == first
    other = planned({"onnxruntime": TAILORED}, quantised_perceptron)["onnxruntime"]
    assert {"QLinearMatMul", "QuantizeLinear"} <= other["operators"] - first["onnxruntime"][
        "operators"
    ]
    assert {"int8", "uint8"} == other["data_types"] - first["onnxruntime"]["data_types"]


def test_listed_options_add_to_the_models(planned):
    more = {"options": {"operators": ["Erf"], "data_types": ["double"]}}
    options = planned({"onnxruntime": TAILORED | more})["onnxruntime"]
    assert {"Erf", "Gelu", "Tanh"} <= options["operators"]
    assert "double" in options["data_types"]
    whole = planned({"onnxruntime": TAILORED | {"options": {"operators": "all"}}})
    assert whole["onnxruntime"]["operators"] == {"all"}


def test_acl_follows_onnx_runtime_unless_the_manifest_lists_it(planned):
    runtime = {"onnxruntime": TAILORED | ON_ACL}
    cut = planned(runtime, convolution)["acl"]
    assert cut["operators"] == {"Activation", "Conv2d", "DepthwiseConv2d", "Permute"}
    assert cut["data_types"] == {"fp32"}
    assert "qasymm8_signed" in planned(runtime, quantised_perceptron)["acl"]["data_types"]
    assert planned(runtime | {"acl": {}})["acl"] == {}


def test_a_whole_provider_keeps_all_that_it_links_to(planned):
    options = planned({"onnxruntime": ON_ACL, "acl": TAILORED}, progress=(said := Warnings()))
    assert "operators" not in options["onnxruntime"]
    assert {"Concatenate", "Conv2d", "FullyConnected", "Pool2d"} <= options["acl"]["operators"]
    assert not said.seen


def test_acl_alone_gets_the_counterparts_of_the_operators(planned):
    operators = planned({"acl": TAILORED})["acl"]["operators"]
    assert operators == {"Activation", "Add", "Gemm", "MatMul", "Permute"}


def test_every_counterpart_is_an_operator_of_acl():
    every = recipes()["onnxruntime"].options["operators"].values
    assert acl.counterparts(every) <= set(recipes()["acl"].options["operators"].values)


@pytest.mark.parametrize(
    ("target", "kept"), [("rpi4", False), ("rpi5", False), ("graviton3", True)]
)
def test_kernels_for_newer_cpus_are_kept_where_the_board_runs_them(planned, target, kept):
    assert planned({"acl": TAILORED}, target=target)["acl"]["multi_isa"] == {str(kept)}
    asked = TAILORED | {"options": {"multi_isa": not kept}}
    assert planned({"acl": asked}, target=target)["acl"]["multi_isa"] == {str(not kept)}


def test_a_model_under_data_is_named_as_left_out(planned, tmp_path):
    convolution(tmp_path / "other.onnx")
    planned({"onnxruntime": TAILORED}, progress=(said := Warnings()), data=["other.onnx"])
    assert "not tailored to other.onnx" in said.seen[0]


@pytest.mark.parametrize(
    ("requires", "models", "message"),
    [
        ({"ncnn": TAILORED}, ["net.onnx"], "only its recipes for acl and onnxruntime"),
        ({"acl": TAILORED}, [], "lists no ONNX model"),
        ({"onnxruntime": TAILORED}, ["net.onnx", "cut.onnx"], "cut.onnx"),
        ({"onnxruntime": TAILORED}, ["net.onnx", "own.ort"], "cannot be tailored to own.ort"),
    ],
)
def test_what_cannot_be_tailored_is_refused(planned, tmp_path, requires, models, message):
    (tmp_path / "cut.onnx").write_bytes(perceptron(tmp_path / "whole").read_bytes()[:999])
    (tmp_path / "own.ort").write_bytes(b"\x14\0\0\0ORTM" + bytes(99))
    with pytest.raises(InputError, match=message):
        planned(requires, models=models)


def test_branches_functions_and_attributes_count():
    value = helper.make_tensor_sequence_value_info("y", TensorProto.INT16, None)
    half = onnx.numpy_helper.from_array(np.ones(1, np.float16), "half")
    cast = helper.make_node("Cast", ["half"], ["y"], to=TensorProto.FLOAT8E4M3FN)
    branch = helper.make_graph([cast], "branch", [], [value], [half])
    nodes = [
        helper.make_node("If", ["c"], ["y"], then_branch=branch, else_branch=branch),
        helper.make_node("Block", ["y"], ["z"], domain="own"),
    ]
    body = [helper.make_node("Erf", ["a"], ["b"])]
    block = helper.make_function("own", "Block", ["a"], ["b"], body, [])
    usage = usage_of([helper.make_model(helper.make_graph(nodes, "g", [], []), functions=[block])])
    assert usage.operators == {"If", "Cast", "Erf"}
    assert usage.data_types == {"float16", "float8", "int16"}


def one_node(operator, data_type):
    def make(path):
        x, y = (helper.make_tensor_value_info(name, data_type, [4]) for name in "xy")
        graph = helper.make_graph([helper.make_node(operator, ["x"], ["y"])], "g", [x], [y])
        onnx.save(
            helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 18)]), path
        )

    return make


def test_integers_get_their_kernels_or_those_that_stand_in(planned):
    assert (
        "integer"
        in planned({"acl": TAILORED}, one_node("Abs", TensorProto.INT32))["acl"]["data_types"]
    )
    for data_type, is_expanded in ((TensorProto.INT64, True), (TensorProto.FLOAT, False)):
        options = planned({"onnxruntime": TAILORED}, one_node("Relu", data_type))["onnxruntime"]
        assert ("Max" in options["operators"]) == is_expanded


def test_a_type_that_a_function_is_given_counts():
    cast = helper.make_node("Cast", ["a"], ["b"])
    cast.attribute.add(name="to", ref_attr_name="kind", type=onnx.AttributeProto.INT)
    block = helper.make_function("own", "Block", ["a"], ["b"], [cast], [], ["kind"])
    call = helper.make_node("Block", ["x"], ["y"], domain="own", kind=TensorProto.DOUBLE)
    model = helper.make_model(helper.make_graph([call], "g", [], []), functions=[block])
    assert usage_of([model]).data_types == {"double"}


def test_a_copy_of_a_recipe_may_lack_newer_options(planned, tmp_path):
    for name, option in (("acl", "export_kernels"), ("onnxruntime", "operators")):
        file = copy_project(recipes()[name].folder, tmp_path / "recipes" / name) / "conandata.yml"
        data = yaml.safe_load(file.read_text())
        del data["crossarm"]["options"][option]
        file.write_text(yaml.safe_dump(data))
    options = planned({"onnxruntime": ON_ACL, "acl": TAILORED})["acl"]
    assert "Conv2d" in options["operators"]
    assert "export_kernels" not in options
