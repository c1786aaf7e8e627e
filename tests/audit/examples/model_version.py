from orchestrator.audit.findings import Severity
from tests.support import models
from tests.support.fixtures import Example
from tests.support.models import ONNXRUNTIME_SOURCES, onnxruntime_library, put

NEW_IR = put("net.onnx", models.onnx(ir=11))

EXAMPLES = (
    Example(
        "an IR version after the library's",
        ONNXRUNTIME_SOURCES,
        onnxruntime_library("1.21.0") + NEW_IR,
        finds=Severity.ERROR,
        names=("net.onnx", "libonnxruntime.so.1"),
        says="use ONNX Runtime 1.23.0 or later",
    ),
    Example(
        "beside binaries that may hold any runtime",
        ONNXRUNTIME_SOURCES,
        "library libother.so acl.c; " + NEW_IR,
        finds=Severity.WARNING,
        says="is assumed",
    ),
    Example("with a later library", ONNXRUNTIME_SOURCES, onnxruntime_library("1.23.2") + NEW_IR),
)
