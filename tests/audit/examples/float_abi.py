from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example

SOURCES = {
    "gain.c": "float gain(float sample) { return sample * 2; }",
    "main.c": "float gain(float); int main(void) { return gain(2) != 4; }",
}
TARGET = "rpi3/debian12-armhf"
LINK = "compile -c main.c -o $OUT/main.o; $AR rcs $OUT/libgain.a gain.o"

EXAMPLES = (
    Example(
        "a softfp member",
        SOURCES,
        "compile -c -mfloat-abi=softfp gain.c; " + LINK,
        target=TARGET,
        finds=Severity.ERROR,
        names=("libgain.a(gain.o)",),
    ),
    Example(
        "a softfp library",
        SOURCES,
        "library libgain.so gain.c; program app main.c -lgain; "
        "library libgain.so -mfloat-abi=softfp -nostdlib gain.c",
        target=TARGET,
        finds=Severity.ERROR,
        names=("libgain.so",),
    ),
    Example("a hard-float member", SOURCES, "compile -c gain.c; " + LINK, target=TARGET),
)
