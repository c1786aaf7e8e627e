"""What the makers' ONNX Runtime makes of a model, beside what tailoring would keep for it."""

import onnx
import onnxruntime

from orchestrator.config.recipes import recipes
from orchestrator.contract.target import Arch
from orchestrator.host import machine
from orchestrator.infer.tailoring import onnxruntime as kernels
from orchestrator.infer.tailoring.usage import usage_of

LEVELS = onnxruntime.GraphOptimizationLevel


def missing(model, folder, level=LEVELS.ORT_ENABLE_ALL):
    """The operators and types of the optimised model that a tailored build would lack."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level, options.log_severity_level = level, 4
    options.intra_op_num_threads = 1
    options.optimized_model_filepath = str(folder / "optimised.onnx")
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    optimised = onnx.shape_inference.infer_shapes(onnx.load(folder / "optimised.onnx"))
    del optimised.functions[:]
    known = recipes()["onnxruntime"].options["operators"].values
    kept = kernels.needs(usage_of([model]), known, Arch(machine.architecture()))
    run = usage_of([optimised])
    return (run.operators & set(known)) - kept.operators | run.data_types - kept.data_types
