from orchestrator.audit.findings import Severity
from tests.audit.examples.sources import CALLER
from tests.support.fixtures import Example

# e_machine is at byte 18, and 243 is RISC-V: foreign whatever machine runs the tests.
FOREIGN = "foreign() { printf '\\363' | dd of=$1 bs=1 seek=18 conv=notrunc; }; "
APP = "library libstep.so step.c; program app main.c -lstep; "

EXAMPLES = (
    Example(
        "a needed library",
        CALLER,
        FOREIGN + APP + "foreign $OUT/libstep.so",
        finds=Severity.ERROR,
        names=("libstep.so",),
        says="RISC-V",
        run="app",
    ),
    Example(
        "the second member of an archive",
        CALLER,
        FOREIGN + "compile -c main.c step.c; foreign step.o; $AR rcS $OUT/liba.a main.o step.o",
        finds=Severity.ERROR,
        names=("liba.a(step.o)",),
    ),
    Example(
        "another flavour beside the right one",
        CALLER,
        FOREIGN + APP + "mkdir $OUT/rv; cp $OUT/libstep.so $OUT/rv; foreign $OUT/rv/libstep.so",
        finds=Severity.NOTE,
        run="app",
    ),
    Example("all for the target", CALLER, APP, run="app"),
)
