from orchestrator.audit.findings import Severity
from tests.audit.examples.sources import ARENA
from tests.support.fixtures import Example

SOURCES = {
    "arena.cpp": ARENA
    + """
        void *operator new(size_t size) { return take(size); }
        void operator delete(void *block) noexcept { give(block); }
        void operator delete(void *block, size_t) noexcept { give(block); }
        """,
    "blob.cpp": "int *make() { return new int(3); } void drop(int *blob) { delete blob; }",
    "header.cpp": """
        #include <stdlib.h>
        void *operator new(size_t size) {
            size_t *block = (size_t *)malloc(size + 16);
            block[0] = block[1] = size;
            return block + SKIP;
        }
        void operator delete(void *block, size_t) noexcept { free((size_t *)block - SKIP); }
        """,
    "blob.map": "{ global: _Z4makev; _Z4dropPi; label; local: *; };",
    "deletes.cpp": "int *make(); int main() { delete make(); }",
    "busy.cpp": "int *make(); int *volatile own; int main() { own = new int; delete make(); }",
    "returns.cpp": """
        int *make(), *volatile own;
        void drop(int *);
        int main() { own = new int; drop(make()); delete own; }
        """,
    "label.c": ARENA
    + "void *malloc(size_t n) { return take(n); } void *label() { return malloc(8); }",
    "frees.c": "void *label(void), free(void *); int main(void) { free(label()); }",
}
LIBRARY = "library libblob.so blob.cpp arena.cpp "
HIDDEN = LIBRARY + "-Wl,--version-script=blob.map; "
STRIP = " -lblob; $STRIP $OUT/*"

ON_MALLOC = "library libblob.so blob.cpp header.cpp -Wl,--version-script=blob.map -DSKIP="

EXAMPLES = (
    Example(
        "malloc with a header",
        SOURCES,
        ON_MALLOC + "2; program app deletes.cpp" + STRIP,
        finds=Severity.ERROR,
        run="app",
    ),
    Example(
        "malloc as it is", SOURCES, ON_MALLOC + "0; program app deletes.cpp" + STRIP, run="app"
    ),
    Example(
        "the caller deletes what it never allocated",
        SOURCES,
        HIDDEN + "program app deletes.cpp" + STRIP,
        finds=Severity.ERROR,
        names=("app", "libblob.so"),
        run="app",
    ),
    Example(
        "the caller has blocks of its own too",
        SOURCES,
        HIDDEN + "program app busy.cpp" + STRIP,
        finds=Severity.ERROR,
        says="result of make()",
        run="app",
    ),
    Example(
        "a busy host deletes what its plugin made",
        {
            **SOURCES,
            "host.cpp": """
                #include <dlfcn.h>
                int *volatile own;
                int main() {
                    own = new int;
                    delete ((int *(*)())dlsym(dlopen("libblob.so", RTLD_NOW), "_Z4makev"))();
                }
                """,
        },
        HIDDEN + "program app host.cpp -ldl; $STRIP $OUT/*",
        finds=Severity.ERROR,
        says="the plugin's function",
        run="app",
    ),
    Example(
        "a hidden malloc",
        SOURCES,
        "library libblob.so -fno-builtin label.c -Wl,--version-script=blob.map; program app frees.c"
        + STRIP,
        finds=Severity.ERROR,
        run="app",
    ),
    Example(
        "blocks go back to their library",
        SOURCES,
        HIDDEN + "program app returns.cpp" + STRIP,
        run="app",
    ),
    Example(
        "the allocator is exported",
        SOURCES,
        LIBRARY + "; program app deletes.cpp" + STRIP,
        run="app",
    ),
    Example(
        "no private allocator",
        SOURCES,
        "library libblob.so blob.cpp; program app deletes.cpp" + STRIP,
        run="app",
    ),
)
