from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example

SOURCES = {
    "matrix.c": """
        #include <stdlib.h>
        void *matrix(size_t size) {
            char *raw = malloc(size + ALIGN), *block = raw;
            if (ALIGN > 16) {
                block = (char *)(((size_t)raw + ALIGN) & -ALIGN);
                ((void **)block)[-1] = raw;
            }
            return block;
        }
        """,
    "main.c": """
        #include <stdlib.h>
        void **matrix(size_t size);
        int main(void) { free(ALIGN > 16 ? matrix(36)[-1] : matrix(36)); }
        """,
}


def pair(library, program):
    return (
        f"library libmatrix.so -DALIGN={library} matrix.c; "
        f"program app -DALIGN={program} main.c -lmatrix"
    )


EXAMPLES = (
    Example(
        "only the library offsets",
        SOURCES,
        pair(64, 16),
        finds=Severity.ERROR,
        names=("libmatrix.so", "app"),
        run="app",
    ),
    Example("only the caller offsets", SOURCES, pair(16, 64), finds=Severity.ERROR, run="app"),
    Example(
        "the caller allocates and the library frees",
        {
            "drop.c": "#include <stdlib.h>\nvoid drop(void **block) { free(block[-1]); }",
            "main.c": "#include <stdlib.h>\nvoid drop(void *); int main(void) { drop(malloc(9)); }",
        },
        "library libdrop.so drop.c; program app main.c -ldrop",
        finds=Severity.ERROR,
        run="app",
    ),
    Example(
        "the caller has blocks of its own too",
        {**SOURCES, "own.c": "#include <stdlib.h>\nvoid *own(void) { return malloc(1); }"},
        pair(64, "16 own.c"),
        finds=Severity.ERROR,
        run="app",
    ),
    Example(
        "the library asks glibc for alignment",
        {
            **SOURCES,
            "matrix.c": "#include <stdlib.h>\nvoid *matrix() { return aligned_alloc(64, 64); }",
        },
        pair(64, 64),
        finds=Severity.ERROR,
        run="app",
    ),
    Example(
        "both step over a header",
        {
            "get.c": "#include <stdlib.h>\nlong *get(void) { return (long *)malloc(64) + 1; }",
            "main.c": "#include <stdlib.h>\nlong *get(void); int main(void) { free(get() - 1); }",
        },
        "library libget.so get.c; program app main.c -lget",
        run="app",
    ),
    Example("both offset", SOURCES, pair(64, 32), run="app"),
    Example("both offset without optimisation", SOURCES, pair("64 -O0", "64 -O0"), run="app"),
    Example("neither offsets", SOURCES, pair(16, 16), run="app"),
)
