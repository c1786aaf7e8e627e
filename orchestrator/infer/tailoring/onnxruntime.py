"""The kernels that ONNX Runtime may come to call, once it has optimised a model.

The tables follow the optimisers of 1.21. A test compares them with what the makers' build does.
"""

from collections.abc import Collection

from orchestrator.contract.target import Arch
from orchestrator.infer.tailoring.usage import Usage

# Shapes, conditions, masks and accumulators, which operators give without a model naming them.
_USUAL_TYPES = frozenset(("bool", "float", "int32", "int64"))
_LAST_OPSET_WITH_ALL_KERNELS = 21
_POOLS = ("AveragePool", "GlobalAveragePool", "GlobalMaxPool", "MaxPool")
_QUANTISED_FORMS = (
    *("Add", "AveragePool", "Concat", "Conv", "GlobalAveragePool", "LeakyRelu", "MatMul", "Mul"),
    *("Sigmoid", "Softmax", "Where"),
)

# Where a model has all on the left, it may get any on the right. Types are in lower case.
_REWRITES = {
    "Conv": "FusedConv NhwcConv Transpose",
    "Conv float16": "NhwcFusedConv",
    "DequantizeLinear": "Cast Div Mul QuantizeLinear Round int8 uint8",
    "DequantizeLinear Gemm": "QGemm",
    "DequantizeLinear MatMul": "MatMulIntegerToFloat MatMulNBits",
    **{f"DequantizeLinear {name}": f"QLinear{name}" for name in _QUANTISED_FORMS},
    "DynamicQuantizeLinear": "int8 uint8",
    "Erf": "Gelu",
    "FusedConv": "Conv",
    "Gather": "Slice Split Squeeze Unsqueeze",
    "Gelu": "BiasGelu FastGelu",
    "Gemm": "FusedGemm",
    "If": "Identity",
    "LayerNormalization Add": "Cast SkipLayerNormalization",
    "LayerNormalization Gather": "Cast EmbedLayerNormalization",
    "LayerNormalization MatMul Softmax": "Attention Cast",
    "MatMul": "FusedMatMul Gemm Reshape",
    "MatMulInteger": "DynamicQuantizeMatMul MatMulIntegerToFloat",
    "MaxPool int8": "NhwcMaxPool Transpose",
    "MaxPool uint8": "NhwcMaxPool Transpose",
    "MeanVarianceNormalization": "Add Div Pow ReduceMean Sqrt Sub",  # its shape follows from these
    "QLinearAveragePool": "Transpose",
    "QLinearConv": "Transpose",
    "QLinearGlobalAveragePool": "Transpose",
    "QuantizeLinear": "DequantizeLinear Identity int8 uint8",
    "ReduceMean Pow Sqrt": "LayerNormalization SimplifiedLayerNormalization",
    "Sigmoid Mul": "QuickGelu",
    "Tanh Mul": "FastGelu",
    "Transpose": "Identity Reshape Squeeze Unsqueeze",
    **{f"Transpose {name}": "Gather" for name in ("Pad", "Resize", "Shape", "Slice", "Tile")},
    **{f"{name} float16": "Transpose" for name in _POOLS},
    "float16": "Cast",
}
# There it has a blocked layout.
_REWRITES_ON_X86 = {
    **dict.fromkeys(("Conv", *_POOLS), "ReorderInput ReorderOutput Reshape"),
    "ReorderInput BatchNormalization": "Conv",
    "ReorderInput Resize": "Upsample",
}
# ONNX defines these by other operators, which are run where there is no kernel.
_FUNCTIONS = {
    "AffineGrid": (
        "Add CastLike Concat ConstantOfShape Div Equal Expand GatherElements If MatMul Mul "
        "Range Reshape Shape Size Slice Split Sub Transpose"
    ),
    "Bernoulli": "Cast Greater RandomUniformLike",
    **dict.fromkeys(
        ("BlackmanWindow", "HammingWindow", "HannWindow"), "Add Cast Cos Div Mul Range Sub"
    ),
    "CastLike": "Cast",
    "Celu": "Div Elu Mul",
    "CenterCropPad": "Add Concat Div Gather Max Pad Shape Slice Sub",
    "Clip": "Identity Less Where",
    "Elu": "CastLike Exp Less Mul Sub Where",
    "Gelu": "CastLike Div Erf Mul Pow Sqrt Sum Tanh",
    "GreaterOrEqual": "Equal Greater Or",
    "GroupNormalization": "Add Cast Concat Div Mul ReduceMean Reshape Shape Sqrt Sub",
    "HardSigmoid": "Add CastLike Max Min Mul",
    "HardSwish": "HardSigmoid Mul",
    "LayerNormalization": (
        "Add Cast Concat ConstantOfShape Div Flatten Mul Neg Reciprocal ReduceMean Reshape "
        "Shape Size Slice Sqrt Sub"
    ),
    "LeakyRelu": "CastLike Less Mul Where",
    "LessOrEqual": "Equal Less Or",
    "LogSoftmax": "Exp Log ReduceMax ReduceSum Sub",
    "Mish": "Mul Softplus Tanh",
    "NegativeLogLikelihoodLoss": (
        "Cast Div Equal Gather GatherElements Mul Neg ReduceMean ReduceSum Sub Where"
    ),
    "PRelu": "CastLike Less Mul Where",
    "Range": "Add Cast Ceil Div Identity Loop Relu Sub",
    "ReduceL1": "Abs ReduceSum",
    "ReduceL2": "CastLike Mul ReduceSum Sqrt",
    "ReduceLogSum": "Log ReduceSum",
    "ReduceLogSumExp": "CastLike Exp Log ReduceSum double",
    "ReduceSumSquare": "Mul ReduceSum",
    "Relu": "CastLike Max",
    "Selu": "CastLike Exp Less Mul Sub Where",
    "SequenceMap": "Identity Loop SequenceAt SequenceEmpty SequenceInsert SequenceLength",
    "Shrink": "Add CastLike Less Neg Sub Where",
    "Softmax": "Div Exp ReduceMax ReduceSum Sub",
    "SoftmaxCrossEntropyLoss": "LogSoftmax NegativeLogLikelihoodLoss Shape Transpose",
    "Softplus": "Add CastLike Exp Log",
    "Softsign": "Abs Add CastLike Div",
    "ThresholdedRelu": "CastLike Less Where",
}


def needs(usage: Usage, kernels: Collection[str], arch: Arch) -> Usage:
    """`kernels` are all that it has."""
    rewrites = [*_REWRITES.items(), *(_REWRITES_ON_X86.items() if arch is Arch.X86_64 else ())]
    is_usual = usage.takes_only_floats and usage.data_types <= _USUAL_TYPES
    lacks_some = not is_usual or usage.newest_opset > _LAST_OPSET_WITH_ALL_KERNELS
    rewrites += (each for each in _FUNCTIONS.items() if lacks_some or each[0] not in kernels)
    found = {*usage.operators, *usage.data_types, *_USUAL_TYPES}
    while (
        more := {
            name for left, right in rewrites if found >= set(left.split()) for name in right.split()
        }
        - found
    ):
        found |= more
    data_types = frozenset(filter(str.islower, found))
    return Usage(frozenset(found - data_types), data_types)
