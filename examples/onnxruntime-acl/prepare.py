"""Writes models/ beside this file: ResNet-18, a one-node Relu, labels, and your picture as a PPM.

pip install huggingface_hub onnx pillow safetensors
python prepare.py PICTURE [ANOTHER_FOLDER]
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from PIL import Image, ImageOps
from safetensors.numpy import load_file

WEIGHTS = "timm/resnet18.a1_in1k"
LABELS = "microsoft/resnet-50"  # its configuration names the same 1,000 classes
OPSET = 12  # from 13 on, the ACL provider leaves Relu to the CPU provider
SIDE = 224


class Graph:
    def __init__(self):
        self.nodes, self.constants = [], []

    def add(self, operator, *inputs, **attributes):
        """Inputs are the names that this returns, or arrays."""
        output = f"{operator}_{len(self.nodes)}"
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [output], output, **attributes))
        return output

    def constant(self, array):
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array.astype(np.float32), name))
        return name

    def save(self, path, input_shape, output_shape):
        self.nodes[-1].output[0] = "output"
        ends = [
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
            for name, shape in (("input", input_shape), ("output", output_shape))
        ]
        graph = helper.make_graph(self.nodes, path.stem, *ends, self.constants)
        opsets = [helper.make_opsetid("", OPSET)]
        onnx.save(helper.make_model_gen_version(graph, opset_imports=opsets), path)


def resnet18(weights):
    graph = Graph()

    def convolution(source, name, norm, stride=1):
        """With its batch normalisation folded in."""
        kernel = weights[f"{name}.weight"]
        scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
        size = kernel.shape[-1]
        shape = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        return graph.add("Conv", source, kernel * scale[:, None, None, None], bias, **shape)

    x = graph.add("Relu", convolution("input", "conv1", "bn1", 2))
    x = graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in (f"layer{layer}.{index}" for layer in (1, 2, 3, 4) for index in (0, 1)):
        shrinks = f"{block}.downsample.0.weight" in weights
        y = graph.add("Relu", convolution(x, f"{block}.conv1", f"{block}.bn1", 1 + shrinks))
        y = convolution(y, f"{block}.conv2", f"{block}.bn2")
        if shrinks:
            x = convolution(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        x = graph.add("Relu", graph.add("Add", x, y))
    x = graph.add("Flatten", graph.add("GlobalAveragePool", x))
    graph.add("Gemm", x, weights["fc.weight"], weights["fc.bias"], transB=1)
    return graph


def main(picture, folder=Path(__file__).parent / "models"):
    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    photo = ImageOps.exif_transpose(Image.open(picture)).convert("RGB")
    ImageOps.fit(photo, (SIDE, SIDE)).save(folder / "picture.ppm")

    weights = load_file(hf_hub_download(WEIGHTS, "model.safetensors"))
    resnet18(weights).save(folder / "resnet18.onnx", [1, 3, SIDE, SIDE], [1, 1000])
    labels = json.loads(Path(hf_hub_download(LABELS, "config.json")).read_text())["id2label"]
    (folder / "labels.txt").write_text("".join(f"{labels[str(n)]}\n" for n in range(1000)))

    relu = Graph()
    relu.add("Relu", "input")
    relu.save(folder / "relu.onnx", [1, 4], [1, 4])


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else sys.exit(__doc__)
