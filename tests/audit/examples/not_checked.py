from orchestrator.audit.findings import Severity
from tests.audit.examples.sources import CALLER
from tests.support.fixtures import Example

LIBRARY = "library libstep.so.1 step.c; "

EXAMPLES = (
    Example(
        "an empty library",
        CALLER,
        LIBRARY + ": >$OUT/libx.so",
        finds=Severity.WARNING,
        says="is empty",
    ),
    Example(
        "a link that loops",
        CALLER,
        LIBRARY + "ln -s libx.so $OUT/libx.so",
        finds=Severity.WARNING,
        says="loops",
    ),
    Example(
        "link-time bytecode", CALLER, "compile -flto -c step.c -o $OUT/step.o", finds=Severity.NOTE
    ),
    Example(
        "a packed file",
        CALLER,
        LIBRARY + "tar cf $OUT/more.tar -C $OUT libstep.so.1",
        finds=Severity.NOTE,
        says="fix: audit it by itself",
    ),
    Example(
        "a member that is no object",
        CALLER,
        "compile -c step.c; $AR rc $OUT/libstep.a step.o main.c",
        finds=Severity.NOTE,
        says="fix: if they hold code",
    ),
    Example(
        "debug information alone",
        CALLER,
        LIBRARY + "$STRIP --only-keep-debug -o $OUT/step.debug $OUT/libstep.so.1",
        finds=Severity.NOTE,
        says="fix: nothing",
    ),
    Example(
        "a linker script and a text file",
        CALLER,
        LIBRARY + "echo 'INPUT(libstep.so.1)' >$OUT/libstep.so; cp step.c $OUT",
    ),
)
