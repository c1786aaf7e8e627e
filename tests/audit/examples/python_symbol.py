from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example
from tests.support.python_packages import SHELL, SOURCES

CALLS = SOURCES | {"call.c": "int CALLED(void); int call(void) { return CALLED(); }"}
MODULE = SHELL + "module fast.so module.c call.c -DCALLED="

EXAMPLES = (
    Example(
        "a function that was removed",
        CALLS,
        MODULE + "PyUnicode_AsUnicode",
        finds=Severity.ERROR,
        names=("fast.so",),
        says="PyUnicode_AsUnicode, which Python 3.13 lacks",
    ),
    Example(
        "the libpython of another version",
        CALLS | {"python.c": "int Py_Main;"},
        "library libpython3.9.so.1.0 python.c; "
        + (MODULE + "Py_Main -l:libpython3.9.so.1.0 -Wl,-rpath,'$ORIGIN'"),
        finds=Severity.ERROR,
        says="libpython3.9.so.1.0",
    ),
    Example("a function that was added", CALLS, MODULE + "PyLong_AsInt"),
)
