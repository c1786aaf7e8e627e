import shlex

from orchestrator.audit.findings import Severity
from orchestrator.contract.stamp import LinkStamp
from tests.support.fixtures import Example

SOURCES = {"a.c": "int a(void) { return 0; }", "main.c": "int a(void); int main() { return a(); }"}


def stamped(package_id, **needs):
    stamp = LinkStamp("x", package_id, tuple((f"{name}.so", id_) for name, id_ in needs.items()))
    return "-Xlinker " + shlex.quote(stamp.linker_option())


def script(library_flags, expected):
    program_flags = stamped(None, liba=expected)
    return f"library liba.so a.c {library_flags}; program app main.c -la {program_flags}"


EXAMPLES = (
    Example(
        "another package",
        SOURCES,
        script(stamped("a/1:other"), "a/1:wanted") + "; $STRIP $OUT/*",
        finds=Severity.ERROR,
        names=("app", "liba.so"),
        says="a/1:other",
    ),
    Example("a build from elsewhere", SOURCES, script("", "a/1:wanted"), finds=Severity.ERROR),
    Example("the same package", SOURCES, script(stamped("a/1:wanted"), "a/1:wanted")),
    Example("the same prebuilt", SOURCES, script("-Wl,--build-id=0xabcd", "build-id:abcd")),
)
