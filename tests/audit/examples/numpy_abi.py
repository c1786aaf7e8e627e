from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example
from tests.support.python_packages import SHELL, SOURCES

MODULE = SHELL + "module fast$SUFFIX numpy.c; "

EXAMPLES = (
    Example(
        "beside NumPy 2",
        SOURCES,
        MODULE + "package numpy 2.0.2 $TAG",
        finds=Severity.ERROR,
        names=("fast.cpython-313-aarch64-linux-gnu.so", "numpy-2.0.2.dist-info/METADATA"),
        says='"numpy<2"',
    ),
    Example("beside NumPy 1", SOURCES, MODULE + "package numpy 1.26.4 $TAG"),
)
