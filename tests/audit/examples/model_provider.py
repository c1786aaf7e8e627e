from orchestrator.audit.findings import Severity
from tests.support import models
from tests.support.fixtures import Example
from tests.support.models import ONNXRUNTIME_SOURCES, onnxruntime_library, put

WITH_ACL = onnxruntime_library("1.21.0", with_acl=True)

EXAMPLES = (
    Example(
        "Relu in opset 13",
        ONNXRUNTIME_SOURCES,
        WITH_ACL + put("net.onnx", models.onnx(opset=13)),
        finds=Severity.WARNING,
        says="export the model with opset 12",
    ),
    Example("Relu in opset 12", ONNXRUNTIME_SOURCES, WITH_ACL + put("n", models.onnx(opset=12))),
    Example(
        "without the provider",
        ONNXRUNTIME_SOURCES,
        onnxruntime_library("1.21.0") + put("net.onnx", models.onnx(opset=13)),
    ),
)
