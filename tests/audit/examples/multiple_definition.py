from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example

SOURCES = {
    "main.c": "int record(void), play(void); int main(void) { return record() + PLAY; }",
    "record.c": "int rate; int record(void) { return rate; }",
    "play.c": "int rate; int play(void) { return rate; }",
}
ARCHIVE = "record.c play.c; $AR rcs $OUT/libaudio.a *.o; compile -c main.c -o $OUT/main.o "

EXAMPLES = (
    Example(
        "both members are pulled in",
        SOURCES,
        f"compile -c {ARCHIVE} '-DPLAY=play()'",
        finds=Severity.ERROR,
        names=("libaudio.a(record.o)", "libaudio.a(play.o)"),
        says="extern",
    ),
    Example("one member stays out", SOURCES, f"compile -c {ARCHIVE} -DPLAY=0"),
    Example("common symbols", SOURCES, f"compile -fcommon -c {ARCHIVE} '-DPLAY=play()'"),
)
