from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example

SOURCES = {
    "runtime.c": "void GOMP_parallel(void) {} void GOMP_barrier(void) {}",
    "team.c": "void GOMP_parallel(void); void team(void) { GOMP_parallel(); }",
    "loop.c": "void GOMP_barrier(void); void loop(void) { GOMP_barrier(); }",
    "main.c": """
        #include <dlfcn.h>
        int main() { return !dlopen("libteam.so", RTLD_NOW) || !dlopen("libloop.so", RTLD_NOW); }
        """,
}
PLUGINS = (
    "library libgomp.so.1 runtime.c; program app main.c -ldl; "
    "library libteam.so team.c -l:libgomp.so.1 -Wl,-rpath,'$ORIGIN'; "
)
COPY = "library libgomp-0a1b2c3d.so.1 runtime.c; "
SECOND = "library libloop.so -Wl,-rpath,'$ORIGIN' "

EXAMPLES = (
    Example(
        "work is shared out where no team starts",
        SOURCES,
        PLUGINS + COPY + SECOND + "loop.c -l:libgomp-0a1b2c3d.so.1",
        finds=Severity.ERROR,
        names=("libloop.so", "libgomp.so.1"),
    ),
    Example(
        "each copy has its own teams",
        SOURCES,
        PLUGINS + COPY + SECOND + "team.c loop.c -l:libgomp-0a1b2c3d.so.1",
        finds=Severity.WARNING,
    ),
    Example("one runtime", SOURCES, PLUGINS + SECOND + "loop.c -l:libgomp.so.1"),
)
