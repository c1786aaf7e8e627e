/* crash-tracer FOLDER PROGRAM [ARGS]: records the crash of a native program that is fully static,
 * and so takes no preloaded library.
 *
 * This process becomes the program, which keeps its id, terminal and exit status. A detached
 * one traces it, and passes every signal on. Where tracing is forbidden, the program just runs. */
#define _GNU_SOURCE
#include "record.h"

#include <elf.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

/* glibc 2.17 declares neither. */
#define EVENT_STOP 128
#ifdef __aarch64__
typedef struct { uint64_t regs[31], sp, pc, pstate; } Registers;
#else
typedef struct user_regs_struct Registers;
#endif

static void put_memory(struct Record *record, int memory, uint64_t address, long size) {
    char block[PAGE];
    if ((size = pread(memory, block, size, address)) > 0) put(record, MEMORY, address, block, size);
}

static void write_crash(const char *folder, pid_t process, pid_t thread) {
    siginfo_t info;
    Registers cpu;
    struct iovec place = {&cpu, sizeof cpu};
    if (ptrace(PTRACE_GETSIGINFO, thread, 0, &info) || ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &place))
        return;
    struct Fault fault = {info.si_signo, info.si_code, (uint64_t)info.si_addr,
#ifdef __aarch64__
                          cpu.pc, cpu.sp, cpu.regs[29], cpu.regs[30]};
#else
                          cpu.rip, cpu.rsp, cpu.rbp, 0};
#endif
    /* The program may survive this signal, so only the last one is kept. */
    struct Record record = open_record(folder, process);
    if (ftruncate(record.file, 0) == 0) record.end = 0;
    put(&record, FAULT, 0, &fault, sizeof fault);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/maps", thread);
    put_maps(&record, path);
    snprintf(path, sizeof path, "/proc/%d/mem", thread);
    int memory = open(path, O_RDONLY);
    put_memory(&record, memory, fault.pc, CODE_BYTES);
    for (uint64_t offset = 0; offset < STACK_BYTES; offset += PAGE)
        put_memory(&record, memory, (fault.sp & -(uint64_t)PAGE) + offset, PAGE);
    close(memory);
    close(record.file);
}

/* Whether the program neither handles nor ignores the signal. */
static int is_fatal(pid_t thread, int number) {
    char line[256];
    unsigned long long mask, spared = 0;
    snprintf(line, sizeof line, "/proc/%d/status", thread);
    FILE *status = fopen(line, "r");
    while (status && fgets(line, sizeof line, status))
        if (sscanf(line, "SigCgt: %llx", &mask) == 1 || sscanf(line, "SigIgn: %llx", &mask) == 1)
            spared |= mask;
    if (status) fclose(status);
    return !(spared >> (number - 1) & 1);
}

static void trace(const char *folder, pid_t process) {
    int status, is_dying = 0;
    for (pid_t thread; (thread = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status)) continue;
        long number = WSTOPSIG(status), event = status >> 16;
        if (event == EVENT_STOP && number != SIGTRAP) {
            ptrace(PTRACE_LISTEN, thread, 0, 0); /* stopped by job control */
            continue;
        }
        /* Once it is dying, another thread's crash would be read from memory that is going away. */
        if (!event && is_crash(number) && !is_dying) {
            write_crash(folder, process, thread);
            is_dying = is_fatal(thread, number);
        }
        ptrace(PTRACE_CONT, thread, 0, event ? 0 : number);
    }
}

int main(int argc, char **argv) {
    int attached[2];
    pid_t process = getpid();
    if (argc < 3 || pipe(attached)) return 126;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pid_t child = fork();
    if (child == 0) {
        if (fork() != 0) _exit(0);
        setsid();
        ptrace(PTRACE_SEIZE, process, 0, PTRACE_O_TRACECLONE);
        for (int file = 0; file <= attached[1]; file++) close(file);
        trace(argv[1], process);
        _exit(0);
    }
    char nothing;
    close(attached[1]);
    if (child > 0 && read(attached[0], &nothing, 1) == 0) waitpid(child, NULL, 0);
    close(attached[0]);
    prctl(PR_SET_PTRACER, 0);
    execv(argv[2], argv + 2);
    perror(argv[2]);
    return 126;
}
