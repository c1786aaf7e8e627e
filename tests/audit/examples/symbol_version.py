from orchestrator.audit.findings import Severity
from tests.audit.examples.sources import CALLER
from tests.support.fixtures import Example

VERSIONED = CALLER | {
    "one.map": "STEP_1 { global: next_step; local: *; };",
    "two.map": "STEP_1 { local: *; }; STEP_2 { global: next_step; } STEP_1;",
}
APP = "library libstep.so step.c -Wl,--version-script=two.map; program app main.c -lstep; "
STREAMS = {"main.cpp": "#include <iostream>\nint main() { std::cout << 1; }"}

EXAMPLES = (
    Example(
        "libstdc++ is too old",
        STREAMS,
        "program app main.cpp",
        target="rpi4/debian12",
        finds=Severity.ERROR,
        names=("app",),
        says="GLIBCXX_3.4.32",
    ),
    Example(
        "a newer libstdc++ is shipped",
        STREAMS,
        "program app main.cpp; $STRIP -o $OUT/libstdc++.so.6 $($CXX -print-file-name=libstdc++.so)",
        target="rpi4/debian12",
    ),
    Example(
        "an older release is shipped",
        VERSIONED,
        APP + "library libstep.so step.c -Wl,--version-script=one.map",
        finds=Severity.ERROR,
        names=("app", "libstep.so"),
        says="goes up to STEP_1",
        run="app",
    ),
    Example("the same release is shipped", VERSIONED, APP, run="app"),
)
