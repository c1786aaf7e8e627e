from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example
from tests.support.python_packages import SHELL, SOURCES

X86 = "fast.cpython-313-x86_64-linux-gnu.so"

EXAMPLES = (
    Example(
        "the suffix of the build machine",
        SOURCES,
        SHELL + f"module {X86} module.c",
        finds=Severity.ERROR,
        names=(X86,),
        says="rename it to end in .cpython-313-aarch64-linux-gnu.so",
    ),
    Example(
        "it was renamed",
        SOURCES,
        SHELL + "library quick.abi3.so -DINIT=PyInit_fast module.c",
        finds=Severity.ERROR,
        says="lacks PyInit_quick",
    ),
    Example("the right suffix", SOURCES, SHELL + "module fast$SUFFIX module.c"),
    Example("a library for ctypes", {"c.c": "int c;"}, SHELL + "library fast$SUFFIX c.c"),
)
