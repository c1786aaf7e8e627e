from orchestrator.audit.findings import Severity
from tests.audit.examples.sources import STATUS
from tests.support.fixtures import Example

# There is no Clang here, so this declares what code built for libc++ refers to.
SOURCES = STATUS | {
    "other.cpp": """
        namespace std { inline namespace __1 { void fail(); } }
        int import_memory(void *memory) { if (!memory) std::fail(); return 0; }
        extern "C" int import_plainly(void *memory) { return import_memory(memory); }
        """,
    "runtime.cpp": "namespace std { inline namespace __1 { void fail() {} } }",
    "plain.c": "int import_plainly(void *); int main() { return import_plainly(main); }",
}
LIBRARY = (
    "library libc++.so.1 runtime.cpp -nostdlib; "
    "library libother.so other.cpp -nostdlib -l:libc++.so.1 -Wl,-rpath,'$ORIGIN'; "
)

EXAMPLES = (
    Example(
        "a C++ interface joins them",
        SOURCES,
        LIBRARY + "program app main.cpp -lother -Wl,-rpath-link,$OUT",
        finds=Severity.ERROR,
        names=("app", "libother.so"),
    ),
    Example(
        "a C program on libc++ alone",
        SOURCES,
        LIBRARY + "program app plain.c -lother -Wl,-rpath-link,$OUT",
    ),
)
