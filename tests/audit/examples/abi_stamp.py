from dataclasses import replace

from orchestrator.audit.findings import Severity
from orchestrator.toolchain.wrappers import stamp_header_text
from tests.support.fixtures import Example
from tests.support.tools import contract_for

ABI = contract_for("rpi4").abi
STAMPS = {
    "usual.h": ABI,
    "old.h": replace(ABI, cxx11_abi=False),
    "stats.h": replace(ABI, defines=(("WITH_STATS", "1"),)),
    "eigen.h": replace(ABI, defines=(("EIGEN_MAX_ALIGN_BYTES", "0"),)),
}
SOURCES = {name: stamp_header_text(abi) for name, abi in STAMPS.items()} | {
    "queue.h": """
        #include <list>
        struct Queue { std::list<int> items; long limit; };
        long limit(const Queue &queue);
        """,
    "queue.cpp": '#include "queue.h"\nlong limit(const Queue &queue) { return queue.limit; }',
    "main.cpp": '#include "queue.h"\nint main() { Queue q{{}, 7}; return limit(q) != 7; }',
    "job.h": """
        struct job {
        #ifdef WITH_STATS
            long calls;
        #endif
            long id, spare;
        };
        long job_id(struct job *job);
        """,
    "job.c": '#include "job.h"\nlong job_id(struct job *job) { return job->id; }',
    "main.c": '#include "job.h"\nint main() { struct job j = {.id = 4}; return job_id(&j) != 4; }',
}
OLD = "-include old.h -D_GLIBCXX_USE_CXX11_ABI=0"

EXAMPLES = (
    Example(
        "a struct holds a list",
        SOURCES,
        f"library libq.so {OLD} queue.cpp; program app -include usual.h main.cpp -lq; "
        "$STRIP $OUT/*",
        finds=Severity.ERROR,
        names=("app", "libq.so"),
        says="std::list",
        run="app",
    ),
    Example(
        "one program holds both lists",
        SOURCES,
        f"compile -c {OLD} queue.cpp; program app -include usual.h main.cpp queue.o; $STRIP $OUT/*",
        finds=Severity.ERROR,
        run="app",
    ),
    Example(
        "a define moves a field",
        SOURCES,
        "library libjob.so -include stats.h -DWITH_STATS job.c; "
        "program app -include usual.h main.c -ljob; $STRIP $OUT/*",
        finds=Severity.ERROR,
        says="WITH_STATS=1",
        run="app",
    ),
    Example(
        "Eigen is aligned otherwise",
        SOURCES,
        "library libq.so -include eigen.h queue.cpp; program app -include usual.h main.cpp -lq",
        finds=Severity.ERROR,
        says="EIGEN_MAX_ALIGN_BYTES=0",
    ),
    Example(
        "both are old",
        SOURCES,
        f"library libq.so {OLD} queue.cpp; program app {OLD} main.cpp -lq",
        run="app",
    ),
    Example(
        "the settings of C++ do not reach C",
        SOURCES,
        "library libjob.so -include eigen.h job.c; program app -include old.h main.c -ljob",
        run="app",
    ),
)
