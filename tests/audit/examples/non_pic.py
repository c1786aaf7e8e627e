from orchestrator.audit.findings import Severity
from orchestrator.binary.loader.linker import LinkOutput
from tests.support.fixtures import Example

SOURCES = {
    "binding.c": "int threads, width(void); int binding(void) { return width(); }",
    "global.c": "extern int threads; int width(void) { return threads; }",
    "local.c": "static volatile int threads; int width(void) { return threads; }",
    "tls.c": "static __thread volatile int threads; int width(void) { return threads; }",
    "unused.c": "extern int count; int unused(void) { return count; }",
}
SHARED = LinkOutput.SHARED


def link(*names):
    return (
        f"compile -fno-pic -c {' '.join(names)}; $AR rcs $OUT/libcore.a *.o; "
        "compile -fPIC -c binding.c -o $OUT/binding.o"
    )


EXAMPLES = (
    Example(
        "a global is reached directly",
        SOURCES,
        link("global.c"),
        link=SHARED,
        finds=Severity.ERROR,
        names=("libcore.a(global.o)",),
    ),
    Example(
        "thread-local data as in a program",
        SOURCES,
        link("tls.c"),
        link=SHARED,
        finds=Severity.ERROR,
    ),
    Example(
        "an absolute address",
        SOURCES,
        link("local.c"),
        link=SHARED,
        target="rpi3/debian12-armhf",
        finds=Severity.ERROR,
    ),
    Example(
        "only a local, and a member that stays out",
        SOURCES,
        link("local.c", "unused.c"),
        link=SHARED,
    ),
    Example(
        "the global is hidden", SOURCES, link("global.c") + " -fvisibility=hidden", link=SHARED
    ),
)
