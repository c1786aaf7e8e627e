from orchestrator.audit.findings import Severity
from tests.audit.examples.sources import CALLER
from tests.support.fixtures import Example

APP = "library libstep.so step.c; program app main.c -lstep; "
# e_shoff is at byte 40.
DROP_SECTIONS = "dd if=/dev/zero of=$OUT/libstep.so bs=1 seek=40 count=8 conv=notrunc"

EXAMPLES = (
    Example(
        "cut short",
        CALLER,
        APP + "truncate -s 1000 $OUT/libstep.so",
        finds=Severity.ERROR,
        names=("libstep.so",),
        run="app",
    ),
    Example("without section headers", CALLER, APP + DROP_SECTIONS, run="app"),
)
