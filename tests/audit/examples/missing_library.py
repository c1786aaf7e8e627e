from orchestrator.audit.findings import Severity
from tests.audit.examples.sources import CALLER, CHAIN, HOST
from tests.support.fixtures import Example

LIBRARIES = "library libstep.so step.c; library libouter.so outer.c -lstep; "
APP = "program app main.c -louter -Wl,-rpath-link,$OUT "

EXAMPLES = (
    Example(
        "left out",
        CHAIN,
        LIBRARIES + APP + "-Wl,--disable-new-dtags; rm $OUT/libstep.so",
        finds=Severity.ERROR,
        names=("libouter.so",),
        run="app",
    ),
    Example(
        "RUNPATH is not inherited",
        CHAIN,
        LIBRARIES + APP + "-Wl,--enable-new-dtags",
        finds=Severity.ERROR,
        names=("libouter.so", "libstep.so"),
        says="-Wl,-rpath,'$ORIGIN'",
        run="app",
    ),
    Example("RPATH is inherited", CHAIN, LIBRARIES + APP + "-Wl,--disable-new-dtags", run="app"),
    Example(
        "only a folder of the build machine is searched",
        CALLER,
        "library libstep.so step.c; compile -o $OUT/app main.c -L$OUT -lstep -Wl,-rpath,/build",
        finds=Severity.ERROR,
        names=("app",),
        run="app",
    ),
    Example(
        "found only where it is now",
        CALLER,
        "library libstep.so step.c; compile -o $OUT/app main.c -L$OUT -lstep -Wl,-rpath,$OUT",
        finds=Severity.WARNING,
        run="app",
    ),
    Example(
        "needed by its path",
        CALLER,
        "compile -fPIC -shared -o libstep.so step.c; program app main.c ./libstep.so; cp *.so $OUT",
        finds=Severity.ERROR,
        says="soname",
        run="app",
    ),
    Example(
        "a linker script has its name",
        CALLER,
        "library libstep.so step.c; program app main.c -lstep; echo 'INPUT(x.so)' >$OUT/libstep.so",
        finds=Severity.ERROR,
        says="linker script",
        run="app",
    ),
    Example(
        "a plugin is not on the search path",
        {"host.c": HOST, "plugin.c": "int check(void) { return 0; }"},
        "library libplugin.so plugin.c; compile -o $OUT/app host.c -ldl",
        finds=Severity.ERROR,
        names=("app", "libplugin.so"),
        run="app",
    ),
    Example("libraries that wait for a program", CHAIN, LIBRARIES, finds=Severity.NOTE),
)
