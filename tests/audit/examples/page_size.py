from orchestrator.audit.findings import Severity
from tests.audit.examples.sources import CALLER
from tests.support.fixtures import Example

SMALL = "library libstep.so step.c -Wl,-z,max-page-size=4096"

EXAMPLES = (
    Example(
        "4K on a Pi 5",
        CALLER,
        SMALL,
        target="rpi5",
        finds=Severity.ERROR,
        names=("libstep.so",),
        says="16K",
    ),
    Example("4K on a Pi 4", CALLER, SMALL, target="rpi4"),
    Example(
        "16K on a Pi 5",
        CALLER,
        "library libstep.so step.c -Wl,-z,max-page-size=16384",
        target="rpi5",
    ),
)
