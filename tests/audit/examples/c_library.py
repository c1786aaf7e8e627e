from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example

SOURCES = {
    "main.c": "int main(void) { return 0; }",
    "libc.c": "int *__errno(void) { return 0; }",
    "libc.map": "LIBC { global: __errno; };",
    "use.c": "int *__errno(void); int failed(void) { return *__errno(); }",
}

EXAMPLES = (
    Example(
        "a program for musl",
        SOURCES,
        "program app main.c -Wl,--dynamic-linker=/lib/ld-musl-aarch64.so.1",
        finds=Severity.ERROR,
        names=("app",),
        says="musl",
    ),
    Example(
        "a library for Android",
        SOURCES,
        "library libc.so -nostdlib libc.c -Wl,--version-script=libc.map; "
        "library libuse.so -nostdlib use.c $OUT/libc.so; rm $OUT/libc.so",
        finds=Severity.ERROR,
        says="Android",
    ),
    Example(
        "the loader of the build machine",
        SOURCES,
        "program app main.c -Wl,--dynamic-linker=/toolchain/lib/ld-linux-aarch64.so.1",
        finds=Severity.ERROR,
        run="app",
    ),
    Example("a static program", SOURCES, "compile -static -o $OUT/app main.c", run="app"),
)
