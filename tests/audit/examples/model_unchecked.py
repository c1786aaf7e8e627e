from orchestrator.audit.findings import Severity
from tests.support import models
from tests.support.fixtures import Example
from tests.support.models import ONNXRUNTIME_SOURCES, onnxruntime_library, put

MODEL = put("net.onnx", models.onnx())

EXAMPLES = (
    Example(
        "a runtime that states no version",
        ONNXRUNTIME_SOURCES,
        "library libonnxruntime.so api.c; " + MODEL,
        finds=Severity.WARNING,
        says="its version is not known",
    ),
    Example("no runtime", {}, MODEL, finds=Severity.NOTE, says="is assumed"),
    Example("a known runtime", ONNXRUNTIME_SOURCES, onnxruntime_library("1.21.0") + MODEL),
)
