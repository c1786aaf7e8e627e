from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example

SOURCES = {"table.c": "int count; int *const table[] = {&count};"}

EXAMPLES = (
    Example(
        "an address among the constants",
        SOURCES,
        "compile -fno-pic -c table.c; library libtable.so table.o -Wl,-z,notext",
        finds=Severity.WARNING,
    ),
    Example("position independent", SOURCES, "library libtable.so table.c"),
)
