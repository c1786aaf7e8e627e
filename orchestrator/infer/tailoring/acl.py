"""What the Arm Compute Library must have for a model, in the names of its recipe's options."""

from collections.abc import Collection, Iterable, Mapping

_CONVOLUTION = "Conv2d DepthwiseConv2d Permute"
_PRODUCT = "Gemm MatMul Permute"

# What each kernel of ONNX Runtime's ACL provider links to.
_OF_THE_PROVIDER = {
    _CONVOLUTION: "Conv FusedConv NhwcConv QLinearConv",
    _PRODUCT: "FusedMatMul MatMul MatMulIntegerToFloat",
    "Activation": "Relu",
    "BatchNormalize": "BatchNormalization",
    "Concatenate": "Concat",
    "FullyConnected": "Gemm",
    "Pool2d": "AveragePool GlobalAveragePool GlobalMaxPool MaxPool",
}
# What a program that calls ACL itself would use for each of ONNX's operators.
_COUNTERPARTS = {
    **_OF_THE_PROVIDER,
    "Activation": "Clip Elu Gelu HardSigmoid HardSwish LeakyRelu Relu Sigmoid Softplus Sqrt Tanh",
    "Add": "Add QLinearAdd Sum",
    "ArgMinMax": "ArgMax ArgMin",
    "Cast": "Cast",
    "Copy": "Dropout Identity",
    "Deconv2d": "ConvTranspose",
    "DepthToSpace": "DepthToSpace",
    "Dequantize": "DequantizeLinear",
    "ElementwiseBinary": "Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Pow",
    "ElementwiseUnary": "Abs Exp Log Neg Round Sin",
    "Fill": "ConstantOfShape",
    "Flatten": "Flatten",
    "Floor": "Floor",
    "Gather": "Gather",
    "Gemm": "Gemm MatMulInteger QGemm QLinearMatMul",
    "InstanceNormalize": "InstanceNormalization",
    "L2Normalize": "LpNormalization",
    "LSTM": "LSTM",
    "Logical": "And Not Or",
    "MaxUnpool2d": "MaxUnpool",
    "Mean": "ReduceMean",
    "MeanStdDevNormalize": "LayerNormalization",
    "Mul": "Mul QLinearMul",
    "Normalize": "LRN",
    "PRelu": "PRelu",
    "Pad": "Pad",
    "Permute": "Transpose",
    "Quantize": "QuantizeLinear",
    "RNN": "RNN",
    "ROIAlign": "RoiAlign",
    "Range": "Range",
    "Reduction": "ReduceMax ReduceMin ReduceProd ReduceSum ReduceSumSquare",
    "Reshape": "Reshape Squeeze Unsqueeze",
    "Scale": "Resize Upsample",
    "Select": "Where",
    "Slice StridedSlice": "Slice",
    "Softmax": "LogSoftmax Softmax",
    "SpaceToDepth": "SpaceToDepth",
    "Split": "Split",
    "Sub": "Sub",
    "Tile": "Tile",
}
_QUANTISED = ("integer", "qasymm8", "qasymm8_signed")
_DATA_TYPES = {
    "float16": ("fp16",),
    "int16": ("integer", "qsymm16"),
    "int32": ("integer",),
    "int8": _QUANTISED,
    "uint8": _QUANTISED,
}
_ONLY_IN_MULTI_ISA = ("bf16", "i8mm", "sve")


def for_provider(kernels: Collection[str] | None) -> set[str]:
    """None stands for all."""
    if kernels is None:
        kernels = " ".join(_OF_THE_PROVIDER.values()).split()
    return {"Activation", *_users_of(kernels, _OF_THE_PROVIDER)}


def counterparts(operators: Collection[str]) -> set[str]:
    return {"Activation", *_users_of(operators, _COUNTERPARTS)}


def data_types(of_models: Iterable[str]) -> set[str]:
    return {"fp32", *(name for each in of_models for name in _DATA_TYPES.get(each, ()))}


def data_types_for_provider(of_kernels: Collection[str]) -> set[str]:
    """It leaves wider integers to the CPU provider."""
    return data_types(each for each in of_kernels if each not in ("int16", "int32"))


def gains_from_multi_isa(types: Collection[str], features: Collection[str]) -> bool:
    """Its dot-product kernels are in every build."""
    return "fp16" in types or any(each in features for each in _ONLY_IN_MULTI_ISA)


def _users_of(operators: Collection[str], table: Mapping[str, str]) -> set[str]:
    rows = (ours for ours, theirs in table.items() if not set(theirs.split()).isdisjoint(operators))
    return {name for ours in rows for name in ours.split()}
