/* The steps that lay out a program's files. orchestrator/run/vm/view.py plans them. */
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

static int write_file(const char *path, const char *text) {
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0755);
    if (file < 0) return -1;
    ssize_t done = *text ? write(file, text, strlen(text)) : 0;
    close(file);
    return done < 0 ? -1 : 0;
}

static void make_parents(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        if (access(path, F_OK)) mkdir(path, 0755);
    }
}

static int take_step(const char *verb, char *place, const char *source, const char *options) {
    struct stat status = {.st_mode = S_IFDIR};
    int binds = !strcmp(verb, "bind");
    if (binds && stat(source, &status)) return -1;
    if (!strcmp(verb, "seal")) return mount(NULL, place, NULL, MS_REMOUNT | MS_RDONLY, NULL);
    int is_new = access(place, F_OK);
    if (is_new) make_parents(place);
    if (!strcmp(verb, "file")) return write_file(place, source);
    if (is_new && (S_ISDIR(status.st_mode) ? mkdir(place, 0755) : write_file(place, ""))) return -1;
    if (!strcmp(verb, "folder")) return 0;
    return mount(source, place, verb, binds ? MS_BIND | MS_REC : 0, options);
}

/* Answers each step that failed with its number and the reason. */
static void prepare(char *rest, const char *end) {
    char *faults = NULL;
    size_t size = 0;
    FILE *text = open_memstream(&faults, &size);
    for (int number = 0; rest < end; number++) {
        char *verb = next_word(&rest), *place = next_word(&rest), *source = next_word(&rest);
        if (take_step(verb, place, source, next_word(&rest))) fprintf(text, "%d %m\n", number);
    }
    fclose(text);
    send_frame(0, READY, 0, faults, size);
    free(faults);
}
