/* load-library [PROVIDER...] LIBRARY: opens a library as a plugin's host would, and binds all of it. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    for (int index = 1; index < argc; index++) {
        if (!dlopen(argv[index], RTLD_NOW | (index + 1 < argc ? RTLD_GLOBAL : RTLD_LOCAL))) {
            fprintf(stderr, "%s\n", dlerror());
            _exit(127); /* as the loader does */
        }
    }
    _exit(0); /* destructors may count on a host that has used the library */
}
