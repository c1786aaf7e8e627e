from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example

JOINS = {"main.cpp": "#include <thread>\nint main() { std::thread([] {}).join(); }"}
DETACHES = {"main.cpp": JOINS["main.cpp"].replace("join", "detach")}
LINK = "program app main.cpp -static -pthread -lstdc++ -ldl"
# The pinned sysroot's libpthread.a is a single object, so all of it comes in. Renaming one weak
# reference leaves it undefined, as it is with the many small objects in Debian 11's.
WITHOUT = LINK + " -Wl,--wrap=pthread_detach"

EXAMPLES = (
    Example(
        "a function that it calls is left out",
        DETACHES,
        WITHOUT,
        finds=Severity.ERROR,
        names=("app",),
        says="std::thread::detach()",
        run="app",
    ),
    Example("it is stripped too", DETACHES, WITHOUT + " -s", finds=Severity.ERROR, run="app"),
    Example("what is left out is never called", JOINS, WITHOUT + " -s", run="app"),
)
