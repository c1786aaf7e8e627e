from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example

# The test that jemalloc makes when it starts.
SOURCES = {
    "pages.c": """
        #include <stdio.h>
        #include <unistd.h>
        size_t os_page;
        int boot(void) {
            os_page = sysconf(_SC_PAGESIZE);
            if (os_page > PAGE) return fputs("<jemalloc>: Unsupported system page size", stderr);
            return 0;
        }
        """
}

EXAMPLES = (
    Example(
        "4K on a Pi 5",
        SOURCES,
        "library libheap.so -DPAGE=4096 pages.c",
        target="rpi5",
        finds=Severity.ERROR,
        says="for 4K pages",
    ),
    Example("64K on a Pi 5", SOURCES, "library libheap.so -DPAGE=65536 pages.c", target="rpi5"),
)
