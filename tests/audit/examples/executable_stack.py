from orchestrator.audit.findings import Severity
from tests.audit.examples.sources import HOST
from tests.support.fixtures import Example

SOURCES = {"host.c": HOST, "plugin.c": "int check(void) { return 0; }"}
PLUGIN = "program app host.c -ldl; library libplugin.so plugin.c "

EXAMPLES = (
    Example(
        "a plugin on glibc 2.41",
        SOURCES,
        PLUGIN + "-Wl,-z,execstack",
        target="rpi4/debian13",
        finds=Severity.ERROR,
        names=("libplugin.so",),
    ),
    Example(
        "a plugin on glibc 2.36",
        SOURCES,
        PLUGIN + "-Wl,-z,execstack",
        target="rpi4/debian12",
        finds=Severity.NOTE,
    ),
    Example("an ordinary plugin", SOURCES, PLUGIN),
)
