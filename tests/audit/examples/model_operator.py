from orchestrator.audit.findings import Severity
from tests.support import models
from tests.support.fixtures import Example
from tests.support.models import put

EXAMPLES = (
    Example(
        "a layer that the converter left",
        {},
        put("net.param", models.ncnn("ReLU", "torch.topk")),
        finds=Severity.ERROR,
        says="layer torch.topk",
    ),
    Example(
        "a custom operator",
        {},
        put("net.tflite", models.tflite("FlexErf")),
        finds=Severity.WARNING,
        says="FlexErf",
    ),
    Example(
        "a custom operator that is built in",
        {},
        put("net.tflite", models.tflite("TFLite_Detection_PostProcess")),
    ),
)
