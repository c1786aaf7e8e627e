from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example

SOURCES = {
    "table.c": "int table[SIZE] = {1};",
    "main.c": "extern int table[]; int main(void) { return table[0] != 1; }",
}
APP = "library libtable.so -DSIZE=4 table.c; program app -fno-pie -no-pie main.c -ltable; "

EXAMPLES = (
    Example(
        "the table has grown",
        SOURCES,
        APP + "library libtable.so -DSIZE=64 table.c",
        finds=Severity.ERROR,
        names=("app", "libtable.so"),
        says="16 bytes, now 256",
    ),
    Example("the table is the same", SOURCES, APP, run="app"),
)
