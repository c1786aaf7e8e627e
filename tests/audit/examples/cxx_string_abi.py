from orchestrator.audit.findings import Severity
from tests.audit.examples.sources import HOST, STATUS
from tests.support.fixtures import Example

OLD = "-D_GLIBCXX_USE_CXX11_ABI=0"

BEHIND_C = {
    "label.cpp": """
        #include <string>
        extern "C" int label(const char *name) { return (std::string("a:") + name).size(); }
        """,
    "main.cpp": """
        #include <string>
        extern "C" int label(const char *name);
        int main(int, char **argv) { return label((std::string(argv[0]) + "x").c_str()) < 4; }
        """,
}

EXAMPLES = (
    Example(
        "a struct that holds a string is returned",
        STATUS,
        f"library libstatus.so {OLD} status.cpp; program app main.cpp -lstatus; $STRIP $OUT/*",
        finds=Severity.ERROR,
        names=("app", "libstatus.so"),
        says="import_memory(void*)",
        run="app",
    ),
    Example(
        "an archive member differs from its caller",
        STATUS,
        f"compile -c {OLD} status.cpp; $AR rcs $OUT/libs.a status.o; "
        "compile -c main.cpp -o $OUT/m.o",
        finds=Severity.ERROR,
        names=("m.o", "libs.a(status.o)"),
    ),
    Example(
        "one program holds both",
        BEHIND_C,
        f"compile -c {OLD} label.cpp; program app main.cpp label.o",
        finds=Severity.WARNING,
    ),
    Example(
        "a plugin with virtual classes differs from its host",
        {
            "host.cpp": HOST + "#include <string>\nstd::string name = std::string(99, 'x') + 'y';",
            "plugin.cpp": """
                #include <string>
                struct Filter { virtual std::string name(); };
                std::string Filter::name() { return "blur"; }
                """,
        },
        f"library libplugin.so {OLD} plugin.cpp; program app host.cpp -ldl",
        finds=Severity.WARNING,
        says="vtable for Filter",
    ),
    Example(
        "both sides are old",
        STATUS,
        f"library libstatus.so {OLD} status.cpp; program app {OLD} main.cpp -lstatus",
        run="app",
    ),
    Example(
        "the old side is behind a C interface",
        BEHIND_C,
        f"library liblabel.so {OLD} label.cpp; program app main.cpp -llabel",
        run="app",
    ),
)
