from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example

SOURCES = {
    "layer.cpp": "struct Layer { virtual int run(); }; int Layer::run() { return 0; }",
    "main.cpp": """
        struct Layer { virtual int run(); };
        struct Mine : Layer { int run() override; };
        int Mine::run() { return 0; }
        int main() { return Mine().run(); }
        """,
    "throw.cpp": "int fail() { throw 1; }",
}
LINK = "library liblayer.so -fno-rtti layer.cpp; compile -c main.cpp -o $OUT/main.o "

EXAMPLES = (
    Example(
        "a base class has no RTTI",
        SOURCES,
        LINK,
        finds=Severity.ERROR,
        names=("main.o", "liblayer.so"),
        says="typeinfo for Layer",
    ),
    Example("neither side has RTTI", SOURCES, LINK + "-fno-rtti"),
    Example(
        "no index of unwind tables",
        SOURCES,
        "library libthrow.so throw.cpp -Wl,--no-eh-frame-hdr",
        finds=Severity.WARNING,
    ),
)
