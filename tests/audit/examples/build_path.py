from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example

SOURCES = {"main.c": "int main(void) { return 0; }"}

EXAMPLES = (
    Example(
        "the working folder", SOURCES, "program app main.c -Wl,-rpath,lib", finds=Severity.WARNING
    ),
    Example(
        "a build folder", SOURCES, "program app main.c -Wl,-rpath,/build/lib", finds=Severity.NOTE
    ),
    Example("an installation folder", SOURCES, "program app main.c -Wl,-rpath,/opt/vendor/lib"),
)
