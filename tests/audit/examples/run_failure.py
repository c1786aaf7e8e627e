from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example

SOURCES = {"main.c": "int cell, *volatile address = ADDRESS; int main(void) { return *address; }"}

EXAMPLES = (
    Example(
        "a crash that no symbol shows",
        SOURCES,
        "program app -DADDRESS=0 main.c",
        runs_smoke_tests=True,
        finds=Severity.ERROR,
        names=("app",),
    ),
    Example("a clean exit", SOURCES, "program app '-DADDRESS=&cell' main.c", runs_smoke_tests=True),
)
