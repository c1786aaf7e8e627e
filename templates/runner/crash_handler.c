/* Preloaded into a program, this records a crash and then lets the signal do what it would have.
 *
 * It stands in only for a signal's default action, and the program is told that the default is
 * in force. It allocates nothing and needs no library but libc. */
#define _GNU_SOURCE
#include "record.h"

#include <dlfcn.h>
#include <sys/resource.h>
#include <ucontext.h>

#define EXPORTED __attribute__((visibility("default")))
#define OWN_NAME "/libcrossarm-crash.so"

extern int __sigaction(int, const struct sigaction *, struct sigaction *);
extern void __asan_set_error_report_callback(void (*)(const char *)) __attribute__((weak));
/* Where glibc keeps the last words of a failed assertion or heap check, for core files. */
extern struct { unsigned size; char text[]; } *__abort_msg __attribute__((weak));

/* A Python has both. */
extern int Py_IsInitialized(void) __attribute__((weak));
#pragma weak dladdr

static char folder[PATH_BYTES];
static struct sigaction shown[NSIG];

static const char *after(const char *text, const char *prefix) {
    while (*prefix && *text == *prefix) text++, prefix++;
    return *prefix ? NULL : text;
}

static long length(const char *text) {
    const char *end = text;
    while (*end) end++;
    return end - text;
}

static char **variable(const char *prefix) {
    for (char **entry = environ; entry && *entry; entry++)
        if (after(*entry, prefix)) return entry;
    return NULL;
}

static int find_folder(void) {
    char **entry = folder[0] ? NULL : variable(FOLDER_VARIABLE "=");
    if (entry && length(*entry) < PATH_BYTES) append_text(folder, after(*entry, FOLDER_VARIABLE "="));
    return folder[0];
}

static void write_crash(const siginfo_t *info, const mcontext_t *cpu) {
    struct Fault fault = {info->si_signo, info->si_code, (uint64_t)info->si_addr,
#ifdef __aarch64__
                          cpu->pc, cpu->sp, cpu->regs[29], cpu->regs[30]};
#else
                          cpu->gregs[REG_RIP], cpu->gregs[REG_RSP], cpu->gregs[REG_RBP], 0};
#endif
    struct Record record = open_record(folder, syscall(SYS_getpid));
    put(&record, FAULT, 0, &fault, sizeof fault);
    put_maps(&record, "/proc/self/maps");
    put(&record, MEMORY, fault.pc, (void *)fault.pc, CODE_BYTES);
    for (uint64_t page = fault.sp & -(uint64_t)PAGE; page - (fault.sp - PAGE) < STACK_BYTES; page += PAGE)
        put(&record, MEMORY, page, (void *)page, PAGE);
    if (info->si_signo == SIGABRT && &__abort_msg && __abort_msg)
        put(&record, TEXT, 0, __abort_msg->text, length(__abort_msg->text));
    syscall(SYS_close, record.file);
}

/* Threads often fault together. The first one's signal ends them all. */
static void record_once(const siginfo_t *info, const ucontext_t *context) {
    static long first;
    const long thread = syscall(SYS_gettid), earlier = __sync_val_compare_and_swap(&first, 0, thread);
    if (earlier && earlier != thread)
        for (;;) syscall(SYS_ppoll, NULL, 0L, NULL, NULL, 0L);
    if (!earlier && find_folder()) write_crash(info, &context->uc_mcontext);
}

/* Python's faulthandler raises the signal again, by when the fault's address and stack are lost. */
static void before_faulthandler(int number, siginfo_t *info, void *context) {
    record_once(info, context);
    shown[number].sa_handler(number);
}

static int is_faulthandler(const struct sigaction *action) {
    Dl_info python, handler;
    return Py_IsInitialized && dladdr && (action->sa_flags & (SA_NODEFER | SA_SIGINFO)) == SA_NODEFER &&
           dladdr(Py_IsInitialized, &python) && dladdr(action->sa_handler, &handler) &&
           python.dli_fbase == handler.dli_fbase;
}

static void on_crash(int number, siginfo_t *info, void *context) {
    static const struct sigaction by_default;
    record_once(info, context);
    static const uint64_t no_core[2];
    syscall(SYS_prlimit64, 0L, (long)RLIMIT_CORE, no_core, NULL);
    __sigaction(number, &by_default, NULL);
    syscall(SYS_tgkill, syscall(SYS_getpid), syscall(SYS_gettid), number);
    uint64_t only = UINT64_C(1) << (number - 1);
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &only, NULL, sizeof only);
}

static void on_sanitizer_report(const char *text) {
    if (!find_folder()) return;
    struct Record record = open_record(folder, syscall(SYS_getpid));
    put(&record, TEXT, 0, text, length(text));
    syscall(SYS_close, record.file);
}

static void stand_in_for_default(int number) {
    static struct sigaction ours = {.sa_flags = SA_SIGINFO | SA_ONSTACK, .sa_mask = {{~0UL}}};
    ours.sa_sigaction = on_crash;
    if (!is_crash(number) || __sigaction(number, NULL, &shown[number]) != 0) return;
    if (shown[number].sa_handler == SIG_DFL) __sigaction(number, &ours, NULL);
    else if (is_faulthandler(&shown[number])) {
        static struct sigaction first = {.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
        first.sa_sigaction = before_faulthandler;
        __sigaction(number, &first, NULL);
    }
}

static int is_ours(void *handler) { return handler == on_crash || handler == before_faulthandler; }

EXPORTED int sigaction(int number, const struct sigaction *wanted, struct sigaction *old) {
    if (__sigaction(number, wanted, old) != 0) return -1;
    if (old && is_ours(old->sa_sigaction)) *old = shown[number];
    if (wanted) stand_in_for_default(number);
    return 0;
}

EXPORTED sighandler_t signal(int number, sighandler_t wanted) {
    sighandler_t old = ssignal(number, wanted);
    if (is_ours(old)) old = shown[number].sa_handler;
    stand_in_for_default(number);
    return old;
}

static void forget(char **entry) {
    for (; entry && *entry; entry++) entry[0] = entry[1];
}

/* A child may be of another architecture, and its loader would complain of this library. */
static void leave_environment(void) {
    char **preload = variable("LD_PRELOAD=");
    char *end = preload ? *preload + length(*preload) - length(OWN_NAME) : NULL;
    if (end && end > *preload && after(end, OWN_NAME)) {
        while (*end != ':' && *end != '=') end--;
        if (*end == ':') *end = 0;
        else forget(preload);
    }
    forget(variable(FOLDER_VARIABLE "="));
}

static void start(void) {
    find_folder();
    if (!variable("CROSSARM_CRASH_CHILDREN=")) leave_environment();
    if (__asan_set_error_report_callback) __asan_set_error_report_callback(on_sanitizer_report);
}

/* A preloaded library's constructor runs after the other libraries', where many crashes are.
 * A resolver runs while the loader relocates, before any of them. */
static void (*install(void))(void) {
    static char room[256 * 1024];
    stack_t stack = {.ss_sp = room, .ss_size = sizeof room};
    syscall(SYS_sigaltstack, &stack, NULL);
    for (int number = 1; number < 32; number++) stand_in_for_default(number);
    return start;
}

static void installed_start(void) __attribute__((ifunc("install")));

__attribute__((constructor)) static void construct(void) { installed_start(); }
