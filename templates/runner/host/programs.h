/* For the libraries that stand in for exec in this machine's programs. Nothing here allocates. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int is_program(const char *path) {
    struct stat status;
    return !access(path, X_OK) && !stat(path, &status) && S_ISREG(status.st_mode);
}

/* The file that execvp would start, or "". */
static const char *on_path(const char *name, char found[PATH_MAX]) {
    if (strchr(name, '/')) return name;
    for (const char *folder = getenv("PATH"), *end; folder; folder = *end ? end + 1 : NULL) {
        end = strchrnul(folder, ':');
        if (end - folder + strlen(name) + 3 > PATH_MAX) continue;
        char *tail = end > folder ? mempcpy(found, folder, end - folder) : stpcpy(found, ".");
        strcpy(stpcpy(tail, "/"), name);
        if (is_program(found)) return found;
    }
    return "";
}

static size_t count(char *const words[]) {
    size_t found = 0;
    while (words && words[found]) found++;
    return found;
}
