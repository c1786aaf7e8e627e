"""The driver for ONNX Runtime's Python package."""

import os
import sys

import exchange
import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # from 1.29 it reports to Microsoft, even on import
import onnxruntime

ACL, CPU = "ACLExecutionProvider", "CPUExecutionProvider"


def run(model, inputs, settings):
    onnxruntime.set_seed(1)  # for operators that draw random numbers
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # an error is raised too
    options.intra_op_num_threads = int(settings["threads"])
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if "is_reference" in settings:  # so that a wrong fusion is not the same on both sides
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    has_acl = ACL in onnxruntime.get_available_providers()
    if has_acl:  # the profile says which provider ran each node
        options.enable_profiling, options.profile_file_prefix = True, sys.argv[-1]
    session = onnxruntime.InferenceSession(model, options, [ACL, CPU] if has_acl else [CPU])
    session.disable_fallback()  # or an error in ACL would be tried again without it
    with exchange.counted():
        values = session.run(None, inputs)
    outputs = {}
    for output, value in zip(session.get_outputs(), values):
        outputs.update(flattened(output.name, value))
    facts = {"version": onnxruntime.__version__}
    if has_acl:
        with open(session.end_profiling(), encoding="utf-8", errors="replace") as file:
            facts["profile"] = file.read()
        os.remove(file.name)
    return outputs, facts


def flattened(name, value):
    """A map becomes its keys, in order, and its values."""
    if isinstance(value, list):
        for index, each in enumerate(value):
            yield from flattened(f"{name}[{index}]", each)
    elif isinstance(value, dict):
        yield f"{name}[0]", np.array(sorted(value))
        yield f"{name}[1]", np.array([value[key] for key in sorted(value)], np.float32)
    elif value is not None:
        yield name, np.asarray(value)


exchange.serve(run)
