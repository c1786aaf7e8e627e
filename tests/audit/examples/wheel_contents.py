from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example
from tests.support.python_packages import SHELL, SOURCES

MODULE = SHELL + "module fast$SUFFIX module.c; "

EXAMPLES = (
    Example(
        "the binary is not of the architecture in its tag",
        SOURCES,
        MODULE + "package fast 1.0 cp311-cp311-linux_x86_64",
        finds=Severity.ERROR,
        says="linux_x86_64",
        target="x86-64-v2",
    ),
    Example(
        "a pure tag over a binary",
        SOURCES,
        MODULE + "package fast 1.0 py3-none-any",
        finds=Severity.WARNING,
    ),
    Example("a true tag", SOURCES, MODULE + "package fast 1.0 $TAG"),
)
