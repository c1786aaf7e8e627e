/* Preloaded into this machine's shells when an emulated program starts them. A program for the
 * board, which the kernel would refuse and a shell then read as text, goes to $CROSSARM_RUN.
 * Callers may be between vfork and exec, so nothing here allocates. */
#define _GNU_SOURCE
#include "../host/programs.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>

static __typeof__(execve) *real_execve, *real_execvpe;
static __typeof__(posix_spawn) *real_spawn, *real_spawnp;
static char runner[PATH_MAX]; /* copied, as a script may clear its environment */
static char folders[4 * PATH_MAX];
static int board_machine;

#ifdef __aarch64__
#define OWN_MACHINE EM_AARCH64
#else
#define OWN_MACHINE EM_X86_64
#endif

__attribute__((constructor)) static void prepare(void) {
    if (real_execve) return;
    const char *script = getenv("CROSSARM_RUN"), *machine = getenv("CROSSARM_RUN_MACHINE");
    if (script && strlen(script) < sizeof runner) {
        strcpy(runner, script);
        board_machine = machine ? atoi(machine) : OWN_MACHINE;
    }
    const char *listed = getenv("CROSSARM_RUN_FOLDERS");
    if (listed && strlen(listed) < sizeof folders) strcpy(folders, listed);
    real_spawn = dlsym(RTLD_NEXT, "posix_spawn");
    real_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
    real_execvpe = dlsym(RTLD_NEXT, "execvpe");
    real_execve = dlsym(RTLD_NEXT, "execve");
}

/* Where the board has this machine's architecture, its programs are told by where they lie:
 * in one of $CROSSARM_RUN_FOLDERS, which are real paths with colons between. */
static int is_in_folders(int file) {
    char link[32], path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    const ssize_t size = readlink(link, path, sizeof path - 1);
    if (size < 0) return 0;
    path[size] = 0;
    if (strstr(path, "/bin/qemu-") || strstr(path, "/tools/qemu-user-")) return 0;
    for (const char *folder = folders, *end; *folder; folder = *end ? end + 1 : end) {
        end = strchrnul(folder, ':');
        if (end > folder && !strncmp(path, folder, end - folder) && path[end - folder] == '/') return 1;
    }
    return 0;
}

static int is_for_board(const char *path) {
    prepare(); /* another library's initialiser may come first */
    Elf32_Ehdr header; /* e_machine lies at the same place in both classes */
    int file = *runner && is_program(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) return 0;
    int is_whole = read(file, &header, sizeof header) == sizeof header;
    int is_boards = is_whole && !memcmp(header.e_ident, ELFMAG, SELFMAG) &&
                    header.e_machine == board_machine && (board_machine != OWN_MACHINE || is_in_folders(file));
    close(file);
    return is_boards;
}

/* `words` has room for three more than `argv` holds. */
static char **through_runner(char *words[], const char *path, char *const argv[]) {
    size_t next = 0;
    words[next++] = runner;
    words[next++] = (char *)path;
    for (size_t index = 1; argv[0] && argv[index]; index++) words[next++] = argv[index];
    words[next] = NULL;
    return words;
}

int execve(const char *path, char *const argv[], char *const envp[]) {
    if (!is_for_board(path)) return real_execve(path, argv, envp);
    char *words[count(argv) + 3];
    return real_execve(runner, through_runner(words, path, argv), envp);
}

int execvpe(const char *name, char *const argv[], char *const envp[]) {
    char found[PATH_MAX];
    const char *path = on_path(name, found);
    return is_for_board(path) ? execve(path, argv, envp) : real_execvpe(name, argv, envp);
}

int execv(const char *path, char *const argv[]) { return execve(path, argv, environ); }

int execvp(const char *name, char *const argv[]) { return execvpe(name, argv, environ); }

int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) {
    if (!is_for_board(path)) return real_spawn(pid, path, actions, attributes, argv, envp);
    char *words[count(argv) + 3];
    return real_spawn(pid, runner, actions, attributes, through_runner(words, path, argv), envp);
}

int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) {
    char found[PATH_MAX];
    const char *path = on_path(name, found);
    if (is_for_board(path)) return posix_spawn(pid, path, actions, attributes, argv, envp);
    return real_spawnp(pid, name, actions, attributes, argv, envp);
}
