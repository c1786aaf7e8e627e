from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example
from tests.support.python_packages import SHELL

EXAMPLES = (
    Example(
        "for a newer Python",
        {},
        SHELL + "package fast 1.0 py3-none-any 'Requires-Python: >=3.14'",
        finds=Severity.ERROR,
        names=("fast-1.0.dist-info/WHEEL",),
        says="--python 3.14",
    ),
    Example("the stable ABI", {}, SHELL + "package fast 1.0 cp39-abi3-manylinux2014_aarch64"),
)
