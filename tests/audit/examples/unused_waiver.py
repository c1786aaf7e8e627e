from orchestrator.audit.findings import Severity
from orchestrator.config.waivers import Waiver
from tests.audit.examples.sources import CALLER
from tests.support.fixtures import Example

APP = "library libstep.so step.c; program app main.c -lstep; "
WAIVERS = (Waiver("missing-library", "app", "the board has it"),)

EXAMPLES = (
    Example("the fault is gone", CALLER, APP, waivers=WAIVERS, finds=Severity.NOTE),
    Example("the fault is there", CALLER, APP + "rm $OUT/libstep.so", waivers=WAIVERS),
)
