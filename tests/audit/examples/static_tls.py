from orchestrator.audit.findings import Severity
from tests.audit.examples.sources import HOST
from tests.support.fixtures import Example

SOURCES = {
    "host.c": HOST,
    "plugin.c": "int touch(void); int check(void) { return touch(); }",
    "data.c": "__thread char scratch[SIZE]; int touch(void) { return scratch[9]++; }",
}


def opened(options, host=""):
    return (
        f"library libdata.so data.c {options}; "
        "library libplugin.so plugin.c -ldata -Wl,-rpath,'$ORIGIN'; "
        f"program app host.c -ldl {host}"
    )


LARGE = "-DSIZE=2048 -ftls-model=initial-exec"

EXAMPLES = (
    Example(
        "a plugin needs such a library",
        SOURCES,
        opened(LARGE),
        finds=Severity.ERROR,
        names=("libdata.so", "libplugin.so"),
        run="app",
    ),
    Example(
        "the program needs it too", SOURCES, opened(LARGE, "-Wl,--no-as-needed -ldata"), run="app"
    ),
    Example("it fits", SOURCES, opened("-DSIZE=1024 -ftls-model=initial-exec"), run="app"),
    Example("the usual model", SOURCES, opened("-DSIZE=8192"), run="app"),
)
