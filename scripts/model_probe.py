"""Asks one release of a runtime what it reads. model_tables.py runs it, also under Python 3.8.

python model_probe.py RUNTIME MODELS.json ANSWER.json
"""

import importlib
import json
import os
import sys
from pathlib import Path


def accepted(models, load):
    names = []
    for name, content in models.items():
        try:
            load(bytes.fromhex(content))
        except Exception:
            continue
        names.append(name)
    return names


def onnxruntime(models):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from onnxruntime.capi import _pybind_state as state

    onnxruntime.set_default_logger_severity(4)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    providers = ["CPUExecutionProvider"]
    # Old releases do not list their operators.
    schemas = getattr(state, "get_all_operator_schema", list)()
    kernels = getattr(state, "get_all_opkernel_def", list)()
    kernels = [each for each in kernels if each.provider in providers]
    return {
        "accepted": accepted(
            models, lambda model: onnxruntime.InferenceSession(model, options, providers=providers)
        ),
        "schemas": [(s.domain, s.name, s.since_version, s.deprecated) for s in schemas],
        "kernels": [(k.domain, k.op_name, *k.version_range) for k in kernels],
    }


def interpreter(models, package):
    module = importlib.import_module(f"{package}.interpreter")
    return {"accepted": accepted(models, lambda model: module.Interpreter(model_content=model))}


def ncnn(models):
    import ncnn

    return {"accepted": [name for name in models if ncnn.layer_to_index(name) >= 0]}


if __name__ == "__main__":
    runtime, question, answer = sys.argv[1:]
    ask = {
        "onnxruntime": onnxruntime,
        "ncnn": ncnn,
        "litert": lambda models: interpreter(models, "ai_edge_litert"),
        "tflite": lambda models: interpreter(models, "tflite_runtime"),
    }[runtime]
    Path(answer).write_text(json.dumps(ask(json.loads(Path(question).read_text()))))
