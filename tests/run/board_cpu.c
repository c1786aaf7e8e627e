/* Runs the machine code in argv[2] in the way that argv[1] names, or prints the CPU's features. */
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static unsigned char *code, bytes[64];
static size_t length;
static int is_thumb;
static pthread_barrier_t together;
static sigjmp_buf back;
static void *fault;

static void *call(void *barrier) {
    if (barrier) pthread_barrier_wait(barrier);
    ((void (*)(void))(code + is_thumb))();
    return NULL;
}

static void on_illegal(int number, siginfo_t *info, void *context) {
    fault = info->si_addr;
    siglongjmp(back, 1);
}

/* Written through one mapping and run through another, as careful JITs do. */
static void load(const char *hex) {
    is_thumb = *hex == 't';
    hex += is_thumb;
    for (length = 0; sscanf(hex + 2 * length, "%2hhx", &bytes[length]) == 1;) length++;
    int file = memfd_create("code", 0);
    if (write(file, bytes, length) != length || ftruncate(file, 4096)) exit(9);
    code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
}

static int status_of_child(void) {
    int status;
    wait(&status);
    return status ? 3 : 0;
}

#ifdef __aarch64__
static uint64_t given_to_resolver;
static void nothing(void) {}
static void (*resolve(uint64_t hwcap))(void) { return given_to_resolver = hwcap, nothing; }
static void resolved(void) __attribute__((ifunc("resolve")));
#endif

static void show_features(void) {
    printf("hwcap %lx\nhwcap2 %lx\n", getauxval(AT_HWCAP), getauxval(AT_HWCAP2));
    FILE *file = fopen("/proc/self/auxv", "r");
    for (unsigned long pair[2]; fread(pair, sizeof pair, 1, file);)
        if (pair[0] == AT_HWCAP) printf("auxv %lx\n", pair[1]);
    char line[4096];
    for (file = fopen("/proc/cpuinfo", "r"); fgets(line, sizeof line, file);)
        if (!strncmp(line, "Features", 8) || !strncmp(line, "flags", 5)) printf("cpuinfo%s", strchr(line, ':') + 1);
#ifdef __aarch64__
    resolved();
    printf("resolver %x\n", (uint32_t)given_to_resolver);
    if (!(getauxval(AT_HWCAP) & HWCAP_CPUID)) return;
    uint64_t isar0, midr;
    __asm__("mrs %0, id_aa64isar0_el1\n mrs %1, midr_el1" : "=&r"(isar0), "=&r"(midr));
    printf("isar0 %lx\nmidr %lx\n", isar0, midr);
#elif defined __x86_64__
    printf("cpuid %d%d%d\n", !!__builtin_cpu_supports("sse4.2"), !!__builtin_cpu_supports("avx2"),
           !!__builtin_cpu_supports("aes"));
#endif
}

int main(int count, char **words) {
    if (count < 3) return show_features(), 0;
    const char *way = words[1];
    char *again[] = {"child", "call", words[2], NULL}, *command;
    if (!strcmp(way, "probe")) {
        sigaction(SIGILL, &(struct sigaction){.sa_sigaction = on_illegal, .sa_flags = SA_SIGINFO}, NULL);
        for (int index = 2; index < count; index++) {
            load(words[index]);
            fault = NULL;
            if (!sigsetjmp(back, 1)) call(NULL);
            printf("%ld\n", memcmp(code, bytes, length) ? -2 : fault ? (long)((unsigned char *)fault - code) : -1);
        }
        return 0;
    }
    load(words[2]);
    if (!strcmp(way, "threads")) {
        pthread_t threads[4];
        pthread_barrier_init(&together, NULL, 4);
        for (int index = 0; index < 4; index++) pthread_create(&threads[index], NULL, call, &together);
        for (int index = 0; index < 4; index++) pthread_join(threads[index], NULL);
        return 0;
    }
    if (!strcmp(way, "fork") && fork()) return status_of_child();
    if (!strcmp(way, "exec")) return execve("/proc/self/exe", again, (char *[]){NULL});
    if (!strcmp(way, "spawn")) return posix_spawn(NULL, words[0], NULL, NULL, again, environ) ?: status_of_child();
    if (!strcmp(way, "system"))
        return asprintf(&command, "/bin/true && '%s' call %s", words[0], words[2]) < 0 || system(command);
    return call(NULL), 0;
}
