/* QEMU hands the program that its guest starts to the kernel, which refuses it or runs it on
 * another CPU than the board's. With these, a plugin starts it under QEMU instead. */
#include "guest.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __aarch64__
#define OWN_MACHINE EM_AARCH64
#else
#define OWN_MACHINE EM_X86_64
#endif

struct Exec {
    char name[PATH_MAX + 32]; /* what the guest asked for */
    char path[PATH_MAX];      /* the same without links */
    uint64_t arguments, variables;
};

static inline int starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

static inline size_t list_length(uint64_t list) {
    size_t length = 0;
    while (list && word_at(guest_text(list) + length * guest->word_bytes)) length++;
    return length;
}

static inline char *list_item(uint64_t list, size_t index) {
    return guest_text(word_at(guest_text(list) + index * guest->word_bytes));
}

/* Whether this system call starts a file that may be run. */
static inline int is_exec(int64_t number, uint64_t a, uint64_t b, uint64_t c, uint64_t d, struct Exec *exec) {
    const int is_at = number == guest->execveat;
    if (!(is_at ? b : number == guest->execve && a)) return 0;
    const char *name = guest_text(is_at ? b : a);
    if (!strcmp(name, "/proc/self/exe") && qemu_plugin_path_to_binary)
        name = qemu_plugin_path_to_binary();
    if (is_at && *name != '/' && (int)a != AT_FDCWD)
        snprintf(exec->name, sizeof exec->name, "/proc/self/fd/%d%s%s", (int)a, *name ? "/" : "", name);
    else snprintf(exec->name, sizeof exec->name, "%s", name);
    exec->arguments = is_at ? c : b;
    exec->variables = is_at ? d : c;
    return realpath(exec->name, exec->path) && access(exec->path, X_OK) == 0;
}

/* This machine's own programs may be of the board's architecture too, but need its libraries. */
static inline int is_boards_program(const char *path) {
    static const char *const system_folders[] = {"/bin/",     "/sbin/",        "/usr/bin/",      "/usr/sbin/",
                                                 "/usr/lib/", "/usr/libexec/", "/usr/local/bin/"};
    for (size_t index = 0; index < sizeof system_folders / sizeof *system_folders; index++)
        if (guest->machine == OWN_MACHINE && starts_with(path, system_folders[index])) return 0;
    Elf32_Ehdr elf; /* e_machine lies at the same place in both classes */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return 0;
    const ssize_t size = read(file, &elf, sizeof elf);
    close(file);
    return size == sizeof elf && !memcmp(elf.e_ident, ELFMAG, SELFMAG) && elf.e_machine == guest->machine;
}

/* For a child's plugins. The crash recorder takes it out of the program's environment. */
static inline char *crash_folder_setting(void) {
    for (char **variable = environ; *variable; variable++)
        if (starts_with(*variable, FOLDER_VARIABLE "=")) return *variable;
    return NULL;
}

/* `command` starts QEMU, which also gets up to two `added` variables. This returns only if it fails. */
static inline void exec_emulated(char *const command[], const struct Exec *exec, char *const added[]) {
    size_t prefix = 0, kept = 0;
    while (command[prefix]) prefix++;
    const size_t arguments = list_length(exec->arguments), variables = list_length(exec->variables);
    char **argv = calloc(prefix + 3 * variables + arguments + 7, sizeof *argv);
    if (!argv) return;
    char **next = mempcpy(argv, command, prefix * sizeof *argv);
    char **envp = next + 2 * variables + arguments + 4;
    while (*added) envp[kept++] = *added++;
    for (size_t index = 0; index < variables; index++) {
        char *variable = list_item(exec->variables, index);
        if (!starts_with(variable, "LD_")) envp[kept++] = variable;
        else *next++ = "-E", *next++ = variable; /* for the program's loader, not QEMU's */
    }
    if (arguments) *next++ = "-0", *next++ = list_item(exec->arguments, 0);
    *next++ = (char *)exec->path;
    for (size_t index = 1; index < arguments; index++) *next++ = list_item(exec->arguments, index);
    syscall(SYS_execve, argv[0], argv, envp);
    free(argv);
}
