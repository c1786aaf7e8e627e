from orchestrator.audit.findings import Severity
from tests.support import models
from tests.support.fixtures import Example
from tests.support.models import put

MODEL = put("net.onnx", models.onnx_with_data("net.data", offset=8))

EXAMPLES = (
    Example("missing external data", {}, MODEL, finds=Severity.ERROR, says="net.data  is missing"),
    Example(
        "external data cut short",
        {},
        MODEL + put("net.data", bytes(23)),
        finds=Severity.ERROR,
        says="has 23 of at least 24 bytes",
    ),
    Example(
        "the first of two shards",
        {},
        put("m-00001-of-00002.gguf", models.gguf(shards=2)),
        finds=Severity.ERROR,
        says="m-00002-of-00002.gguf",
    ),
    Example(
        "no weights of the usual name",
        {},
        put("net.param", models.ncnn("Convolution")),
        finds=Severity.WARNING,
        says="net.bin",
    ),
    Example("whole external data", {}, MODEL + put("net.data", bytes(24))),
)
