"""Small programs that the examples of several rules share."""

CALLER = {
    "main.c": "int next_step(int); int main(void) { return next_step(1) != 2; }",
    "step.c": "int next_step(int x) { return x + 1; }",
}

CHAIN = {
    "main.c": "int outer(int); int main(void) { return outer(1) != 2; }",
    "outer.c": "int next_step(int); int outer(int x) { return next_step(x); }",
    "step.c": CALLER["step.c"],
}

# Opens libplugin.so and returns what its `check` does.
HOST = """
#include <dlfcn.h>
#include <stdio.h>
int main(void) {
    void *plugin = dlopen("libplugin.so", RTLD_NOW);
    if (!plugin) return fputs(dlerror(), stderr), 1;
    return ((int (*)(void))dlsym(plugin, "check"))();
}
"""

STATUS = {
    "status.h": """
        #include <string>
        struct Status { int code; std::string message; };
        Status import_memory(void *memory);
        """,
    "status.cpp": """
        #include "status.h"
        Status import_memory(void *memory) { return {!memory, memory ? " " : "null"}; }
        """,
    "main.cpp": """
        #include "status.h"
        int main(int, char **argv) { return import_memory(argv).message + "!" != " !"; }
        """,
}

# A heap whose blocks glibc's free rejects, and whose own free rejects glibc's.
ARENA = """
#include <stddef.h>
static char arena[1 << 17] __attribute__((aligned(16)));
static size_t used;
static void *take(size_t size) {
    char *block = arena + used + 16;
    used += (size + 31) & ~15ul;
    return block;
}
static void give(void *p) { if (p && (size_t)((char *)p - arena) > sizeof arena) __builtin_trap(); }
"""
