from orchestrator.audit.findings import Severity
from tests.audit.examples.sources import ARENA
from tests.support.fixtures import Example

SOURCES = {
    "heap.c": ARENA
    + """
        void *malloc(size_t size) { return take(size); }
        void *calloc(size_t count, size_t size) { return take(count * size); }
        void *realloc(void *old, size_t size) { return __builtin_memmove(take(size), old, size); }
        void free(void *block) { give(block); }
        #ifdef WHOLE
        void *aligned_alloc(size_t alignment, size_t size) { return take(size); }
        #endif
        """,
    "main.c": "#include <stdlib.h>\nint main(void) { free(aligned_alloc(16, 64)); }",
    "new.cpp": ARENA + "void *operator new(size_t size) { return take(size); }",
    "main.cpp": "int *volatile cell; int main() { cell = new int; delete cell; }",
}
APP = "; program app -fno-builtin main.c -lheap"

EXAMPLES = (
    Example(
        "no aligned form",
        SOURCES,
        "library libheap.so -fno-builtin heap.c" + APP,
        finds=Severity.ERROR,
        names=("libheap.so", "app"),
        says="aligned_alloc",
        run="app",
    ),
    Example(
        "new without delete",
        SOURCES,
        "library libheap.so new.cpp; program app main.cpp -lheap",
        finds=Severity.ERROR,
        says="operator delete",
        run="app",
    ),
    Example(
        "all that is called",
        SOURCES,
        "library libheap.so -fno-builtin -DWHOLE heap.c" + APP,
        run="app",
    ),
)
