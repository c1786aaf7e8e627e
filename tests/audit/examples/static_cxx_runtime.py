from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example

SOURCES = {
    "work.cpp": 'extern "C" int work(int x) { try { throw x; } catch (int y) { return y; } }',
    "main.cpp": 'extern "C" int work(int); int main() { return work(*new int(0)); }',
}
LIBRARY = "library libwork.so work.cpp -static-libstdc++ "
APP = "; program app main.cpp -Wl,--no-as-needed -lstdc++ -lwork"

EXAMPLES = (
    Example(
        "the copy is exported",
        SOURCES,
        LIBRARY + APP,
        finds=Severity.WARNING,
        names=("libwork.so",),
    ),
    Example(
        "the copy is hidden behind C", SOURCES, LIBRARY + "-Wl,--exclude-libs,ALL" + APP, run="app"
    ),
)
