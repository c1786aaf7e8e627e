"""One small network, a convolution, Relu and a dense layer: in numpy and in each runtime's form."""

import numpy as np

_CONTRIB = "com.microsoft"
_random = np.random.default_rng(5)
IMAGE = _random.standard_normal((1, 16, 16, 8), np.float32)
FILTERS = _random.standard_normal((16, 3, 3, 8), np.float32) / 8
BIAS = _random.standard_normal(16, np.float32)
FEATURES = (1, 14, 14, 16)
DENSE = _random.standard_normal((10, np.prod(FEATURES)), np.float32) / 32


def scores():
    windows = np.lib.stride_tricks.sliding_window_view(IMAGE.astype(float), (3, 3), axis=(1, 2))
    features = np.maximum(np.einsum("nhwcyx,oyxc->nhwo", windows, FILTERS) + BIAS, 0)
    return DENSE @ features.ravel()


def save_onnx(path):
    from onnx import TensorProto, helper, numpy_helper

    nodes = [
        helper.make_node("Transpose", ["image"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Conv", ["planes", "filters", "bias"], ["convolved"]),
        helper.make_node("Relu", ["convolved"], ["active"]),
        helper.make_node("Transpose", ["active"], ["features"], perm=[0, 2, 3, 1]),
        helper.make_node("Flatten", ["features"], ["flat"]),
        helper.make_node("Gemm", ["flat", "dense"], ["scores"], transB=1),
    ]
    weights = {"filters": FILTERS.transpose(0, 3, 1, 2), "bias": BIAS, "dense": DENSE}
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, IMAGE.shape)],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, (1, len(DENSE)))],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    path.write_bytes(model.SerializeToString())


def save_four_bit_product(path, size=256, block=32):
    """Another model: one layer with 4-bit weights, as a quantised language model has."""
    from onnx import TensorProto, helper, numpy_helper

    weights = {
        "weights": _random.integers(0, 256, (size, size // block, block // 2), np.uint8),
        "scales": _random.random(size * size // block, np.float32),
    }
    settings = {"K": size, "N": size, "bits": 4, "block_size": block, "accuracy_level": 4}
    graph = helper.make_graph(
        [helper.make_node("MatMulNBits", ["x", *weights], ["y"], domain=_CONTRIB, **settings)],
        "product",
        *([helper.make_tensor_value_info(name, TensorProto.FLOAT, (32, size))] for name in "xy"),
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
    model = helper.make_model(graph, ir_version=8, opset_imports=opsets)
    path.write_bytes(model.SerializeToString())
    return path


def save_tflite(path):
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema

    def record(kind, **fields):
        made = getattr(schema, f"{kind}T")()
        vars(made).update(fields)
        return made

    def operator(index, inputs, output, kind, **options):
        return record(
            "Operator",
            opcodeIndex=index,
            inputs=inputs,
            outputs=[output],
            builtinOptionsType=getattr(schema.BuiltinOptions, kind),
            builtinOptions=record(kind, **options),
        )

    weights = (FILTERS, BIAS, DENSE)
    shapes = (IMAGE.shape, *(each.shape for each in weights), FEATURES, (1, len(DENSE)))
    tensors = [
        record("Tensor", name=f"t{i}", shape=list(shape), buffer=i if i <= len(weights) else 0)
        for i, shape in enumerate(shapes)
    ]
    convolution = {"padding": schema.Padding.VALID, "strideW": 1, "strideH": 1}
    convolution["fusedActivationFunction"] = schema.ActivationFunctionType.RELU
    operators = [
        operator(0, [0, 1, 2], 4, "Conv2DOptions", **convolution),
        operator(1, [4, 3, -1], 5, "FullyConnectedOptions"),
    ]
    codes = (schema.BuiltinOperator.CONV_2D, schema.BuiltinOperator.FULLY_CONNECTED)
    model = record(
        "Model",
        version=3,
        operatorCodes=[
            record("OperatorCode", builtinCode=c, deprecatedBuiltinCode=c) for c in codes
        ],
        subgraphs=[
            record("SubGraph", tensors=tensors, inputs=[0], outputs=[5], operators=operators)
        ],
        buffers=[record("Buffer"), *(record("Buffer", data=w.ravel().view("u1")) for w in weights)],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    path.write_bytes(builder.Output())


def save_tvm(path, arch, tools):
    """A shared library of compiled kernels and the Relax program that calls them."""
    import tvm
    from tvm import relax

    builder = relax.BlockBuilder()
    image = relax.Var("image", relax.TensorType(IMAGE.shape, "float32"))
    with builder.function("main", [image]):
        layouts = {"data_layout": "NHWC", "kernel_layout": "HWIO"}
        filters = relax.const(FILTERS.transpose(1, 2, 3, 0).copy())
        convolved = relax.op.nn.conv2d(image, filters, **layouts) + relax.const(BIAS)
        flat = relax.op.reshape(relax.op.nn.relu(convolved), (1, DENSE.shape[1]))
        builder.emit_func_output(builder.emit(relax.op.matmul(flat, relax.const(DENSE.T.copy()))))
    target = {"kind": "llvm", "mtriple": f"{arch}-linux-gnu"}
    compiled = tvm.compile(builder.get(), tvm.target.Target(target, host=target))
    options = [*tools.link_flags, "-Wl,-z,max-page-size=65536"]
    compiled.export_library(str(path), cc=str(tools.cxx), options=options)
