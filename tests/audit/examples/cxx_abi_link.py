from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example

SOURCES = {
    "vocab.cpp": """
        #include <string>
        namespace text {
        std::string join(const std::string &a, const std::string &b) { return a + b; }
        }
        """,
    "main.cpp": """
        #include <string>
        namespace text { std::string join(const std::string &, const std::string &); }
        int main() { return text::join("a", "b").size() != 2; }
        """,
}
LINK = "compile -c main.cpp -o $OUT/main.o; library libvocab.so vocab.cpp "

EXAMPLES = (
    Example(
        "a function of strings",
        SOURCES,
        LINK + "-D_GLIBCXX_USE_CXX11_ABI=0",
        finds=Severity.ERROR,
        names=("main.o", "libvocab.so"),
        says="_GLIBCXX_USE_CXX11_ABI",
    ),
    Example("the same ABI", SOURCES, LINK),
)
