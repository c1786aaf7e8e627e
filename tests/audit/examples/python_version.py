from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example
from tests.support.python_packages import SHELL

PREFIX = "OUT=$OUT/lib/python{}/site-packages; mkdir -p $OUT; package six 1.0 py3-none-any"

EXAMPLES = (
    Example(
        "an older Python",
        {},
        SHELL + PREFIX.format("3.11"),
        finds=Severity.ERROR,
        says="--python 3.11",
    ),
    Example("the system's Python", {}, SHELL + PREFIX.format("3.13")),
)
