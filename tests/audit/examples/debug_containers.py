from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example

SOURCES = {
    "batch.h": """
        #include <vector>
        struct Batch { std::vector<int> shape; };
        int rows(const Batch &batch);
        """,
    "batch.cpp": '#include "batch.h"\nint rows(const Batch &batch) { return batch.shape[0]; }',
    "main.cpp": '#include "batch.h"\nint main() { return rows(Batch{{7, 2}}) != 7; }',
}
APP = "library libbatch.so batch.cpp; program app main.cpp -lbatch "

EXAMPLES = (
    Example(
        "only the caller",
        SOURCES,
        APP + "-D_GLIBCXX_DEBUG",
        finds=Severity.ERROR,
        names=("app", "libbatch.so"),
        run="app",
    ),
    Example(
        "the library's checks are all inlined",
        {
            "batch.h": SOURCES["batch.h"] + "void grow(Batch &batch);",
            "batch.cpp": '#include "batch.h"\nvoid grow(Batch &b) { b.shape.push_back(1); }',
            "main.cpp": '#include "batch.h"\nint main() { Batch batch; grow(batch); }',
        },
        "library libbatch.so -O2 -D_GLIBCXX_DEBUG batch.cpp; program app main.cpp -lbatch",
        finds=Severity.ERROR,
    ),
    Example("assertions alone", SOURCES, APP + "-D_GLIBCXX_ASSERTIONS", run="app"),
)
