/* A QEMU plugin that keeps the programs that a program starts on the board's CPU. Where the program
 * starts one of this machine's, such as the shell behind system(), that gets the redirector. */
#define _GNU_SOURCE
#include "children.h" /* rendered: COMMAND, RUN_SCRIPT and REDIRECTOR */
#include "exec.h"

#include <libgen.h>

static char *recorder[3], *program, *own_folders;

/* The crash recorder leaves its program's environment, so it is taken from QEMU's command. */
__attribute__((constructor)) static void read_command(int count, char **words) {
    const char *inherited = getenv("QEMU_SET_ENV");
    const char *preload = inherited && starts_with(inherited, "LD_PRELOAD=") ? inherited : NULL;
    int index = 1;
    for (; index + 1 < count && words[index][0] == '-'; index += 2)
        if (!strcmp(words[index], "-E") && starts_with(words[index + 1], "LD_PRELOAD="))
            preload = words[index + 1];
    program = index < count ? realpath(words[index], NULL) : NULL;
    recorder[0] = crash_folder_setting();
    if (recorder[0] && preload && asprintf(&recorder[1], "QEMU_SET_ENV=%s", preload) < 0) abort();
}

/* The working folder, and the stage or build folder that the program lies in. */
static void find_own_folders(void) {
    char *here = getcwd(NULL, 0), *copy = strdup(program ? program : "."), *tree = dirname(copy);
    if (!strcmp(strrchr(tree, '/') ?: "", "/bin")) tree = dirname(tree);
    if (!here || !strcmp(here, "/")) here = tree;
    if (asprintf(&own_folders, "CROSSARM_RUN_FOLDERS=%s:%s", here, tree) < 0) abort();
}

static void exec_redirected(const struct Exec *exec) {
    const size_t arguments = list_length(exec->arguments), variables = list_length(exec->variables);
    char **argv = calloc(arguments + variables + 8, sizeof *argv), machine[32];
    if (!argv) return;
    char **envp = argv + arguments + 1, **next = envp;
    for (size_t index = 0; index < arguments; index++) argv[index] = list_item(exec->arguments, index);
    for (size_t index = 0; index < variables; index++) {
        char *variable = list_item(exec->variables, index);
        const int is_replaced = starts_with(variable, "LD_PRELOAD=") || starts_with(variable, "CROSSARM_RUN=") ||
                                starts_with(variable, "CROSSARM_RUN_") ||
                                (recorder[1] && starts_with(variable, "QEMU_SET_ENV="));
        /* The board's libraries could pass for this machine's, so only its programs get them back. */
        if (starts_with(variable, "LD_LIBRARY_PATH=")) next += asprintf(next, "CROSSARM_RUN_%s", variable) > 0;
        else if (!is_replaced) *next++ = variable;
    }
    snprintf(machine, sizeof machine, "CROSSARM_RUN_MACHINE=%d", guest->machine);
    *next++ = "LD_PRELOAD=" REDIRECTOR, *next++ = "CROSSARM_RUN=" RUN_SCRIPT;
    *next++ = guest->machine == OWN_MACHINE ? own_folders : machine;
    *next++ = recorder[0], *next++ = recorder[1];
    syscall(SYS_execve, exec->name, argv, envp);
    free(argv);
}

static void on_call(Plugin plugin, unsigned cpu, int64_t number, uint64_t a, uint64_t b, uint64_t c,
                    uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint64_t h) {
    struct Exec exec;
    if (!is_exec(number, a, b, c, d, &exec)) return;
    if (program && !strcmp(exec.name, "/proc/self/exe")) strcpy(exec.path, program);
    if (!is_boards_program(exec.path)) return exec_redirected(&exec);
    exec_emulated(COMMAND, &exec, recorder);
    perror("crossarm: cannot start QEMU for a program that the program runs");
    _exit(126);
}

static void on_translation(Plugin plugin, Block *block) { learn_guest_base(block); }

EXPORTED int qemu_plugin_install(Plugin plugin, const Emulator *emulator, int count, char **options) {
    if (!learn_guest(emulator)) return 1;
    find_own_folders();
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
    qemu_plugin_register_vcpu_syscall_cb(plugin, on_call);
    return 0;
}
