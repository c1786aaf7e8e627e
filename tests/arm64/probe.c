/* Prints what a program finds of its CPU and its libraries. Its child tries AES. */
#define _GNU_SOURCE
#include <cpuinfo.h>
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words) {
    if (count > 1) {
        __asm__(".inst 0x4e284820"); /* aese v0.16b, v1.16b */
        return 0;
    }
    unsigned long isar0, midr;
    __asm__("mrs %0, id_aa64isar0_el1\n mrs %1, midr_el1" : "=r"(isar0), "=r"(midr));
    cpuinfo_initialize();
    printf("aes=%d dot=%d isar0=%lx part=%lx\n", cpuinfo_has_arm_aes(), cpuinfo_has_arm_neon_dot(),
           isar0, midr >> 4 & 0xfff);
    printf("glibc=%s bz2=%d\n", gnu_get_libc_version(), !!dlopen("libbz2.so.1.0", RTLD_NOW));
    int status;
    if (!fork()) _exit(execl("/proc/self/exe", "probe", "aes", NULL));
    wait(&status);
    printf("child=%s\n", WIFSIGNALED(status) ? "killed" : WEXITSTATUS(status) ? "failed" : "ok");
}
