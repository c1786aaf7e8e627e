/* Starting a job: a program with its streams, in a control group that holds all its descendants. */
#include <asm/termbits.h>
#include <grp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/resource.h>

enum { TERMINAL, OUTPUTS = 3, NAME_BYTES = 64, NOT_STARTED = 127, MOST_FILES = 1 << 20 };

struct Job {
    struct Job *next;
    int id, kernel_log;
    pid_t pid; /* 0 once the program has ended */
    /* The terminal, and the pipes of standard output and error. Each is -1 if there is none. */
    int outputs[OUTPUTS], unwritten[OUTPUTS];
    int input, input_reader; /* the latter tells how much of a pipe the program left */
    char *pending;
    int pending_size, pending_done;
};

static const char *group_file(const struct Job *job, const char *name) {
    static char path[NAME_BYTES];
    snprintf(path, sizeof path, "/sys/fs/cgroup/%d/%s", job->id, name);
    return path;
}

/* With EXTPROC, the user's own terminal edits lines and sends signals, and this one reports each
 * change of its modes. */
static void leave_input_to_user(int terminal, struct termios *modes) {
    if (modes->c_lflag & EXTPROC) return;
    modes->c_lflag |= EXTPROC;
    ioctl(terminal, TCSETS, modes);
}

static int open_terminal(struct Job *job, const char *state) {
    struct termios modes;
    int no = 0, yes = 1, master = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (master < 0) die("/dev/ptmx");
    memcpy(&modes, state, sizeof modes);
    modes.c_lflag &= ~EXTPROC;
    leave_input_to_user(master, &modes);
    ioctl(master, TIOCSWINSZ, state + sizeof modes);
    ioctl(master, TIOCSPTLCK, &no);
    ioctl(master, TIOCPKT, &yes);
    job->outputs[TERMINAL] = master;
    return ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
}

/* Returns the program's end. */
static int open_pipe(struct Job *job, int stream) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC)) die("pipe");
    fcntl(ends[!stream], F_SETFL, O_NONBLOCK);
    if (stream) return job->outputs[stream] = ends[0], ends[1];
    /* A pipe of one page is writable only when it is empty, which tells that all was read. */
    fcntl(ends[1], F_SETPIPE_SZ, 1);
    job->input = ends[1];
    job->input_reader = fcntl(ends[0], F_DUPFD_CLOEXEC, 0);
    return ends[0];
}

static void set_limit(int resource, rlim_t most, char **rest) {
    rlim_t soft = next_number(rest), hard = next_number(rest);
    setrlimit(resource, &(struct rlimit){soft < most ? soft : most, hard < most ? hard : most});
}

static void become(struct Job *job, const int *streams, int terminal, char *rest) {
    char *root = next_word(&rest), *cwd = next_word(&rest);
    uid_t user = next_number(&rest);
    gid_t group = next_number(&rest);
    umask(next_number(&rest));
    set_limit(RLIMIT_NOFILE, MOST_FILES, &rest);
    set_limit(RLIMIT_STACK, RLIM_INFINITY, &rest);
    if (next_number(&rest)) personality(PER_LINUX32);
    char **group_names = next_words(&rest), **argv = next_words(&rest), **env = next_words(&rest);
    static gid_t groups[NGROUPS_MAX];
    int count = 0;
    for (; group_names[count]; count++) groups[count] = atol(group_names[count]);

    write_file(group_file(job, "cgroup.procs"), "0");
    if (terminal >= 0) ioctl(terminal, TIOCSCTTY, 0);
    for (int stream = 0; stream < 3; stream++) {
        dup2(streams[stream], stream);
        if (fchown(stream, user, group)) perror("chown"); /* or /dev/stdout could not be opened */
    }
    sigset_t none;
    sigemptyset(&none);
    signal(SIGPIPE, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    const char *what = "enter", *name = cwd;
    if (!(chroot(root) || setgroups(count, groups) || setgid(group) || setuid(user) || chdir(cwd))) {
        what = "start", name = argv[0];
        execve(argv[0], argv, env);
    }
    fprintf(stderr, "crossarm: cannot %s %s on the virtual board: %m\n", what, name);
    _exit(NOT_STARTED);
}

/* `rest` begins with the terminal's modes and size, and then a letter for each stream. */
static struct Job *start(int id, char *rest) {
    struct Job *job = allocate(sizeof *job);
    *job = (struct Job){.id = id, .outputs = {-1, -1, -1}, .input = -1, .input_reader = -1};
    const char *state = rest;
    rest += sizeof(struct termios) + sizeof(struct winsize);
    const char *kinds = next_word(&rest);
    int streams[3], terminal = strchr(kinds, 't') ? open_terminal(job, state) : -1;
    for (int each = 0; each < 3; each++)
        streams[each] = kinds[each] == 'p'   ? open_pipe(job, each)
                        : kinds[each] == 't' ? fcntl(terminal, F_DUPFD_CLOEXEC, 0)
                                             : fcntl(streams[1], F_DUPFD_CLOEXEC, 0);
    if (kinds[0] == 't') job->input = fcntl(job->outputs[TERMINAL], F_DUPFD_CLOEXEC, 0);
    job->kernel_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    lseek(job->kernel_log, 0, SEEK_END);
    mkdir(group_file(job, ""), 0755);
    if ((job->pid = fork()) < 0) die("fork");
    if (!job->pid) setsid(), become(job, streams, terminal, rest);
    for (int each = 0; each < 3; each++) close(streams[each]);
    close(terminal);
    return job;
}
