/* Writing a crash record: raw facts, which crossarm unwinds and names afterwards.
 *
 * The heap and any lock may be broken by now, so this makes only system calls, and makes them
 * through syscall(), which sanitizers leave alone. */
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FOLDER_VARIABLE "CROSSARM_CRASH_FOLDER"

enum { PAGE = 4096, STACK_BYTES = 512 * 1024, CODE_BYTES = 16, PATH_BYTES = 4096 };
enum Tag { FAULT = 1, MEMORY, MAPS, TEXT };

struct Fault {
    int64_t signal, code;
    uint64_t address, pc, sp, fp, lr;
};

struct Record {
    long file, end;
};

static int is_crash(int number) {
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGABRT || number == SIGTRAP || number == SIGSYS;
}

static char *append_text(char *end, const char *text) {
    while ((*end = *text++)) end++;
    return end;
}

static char *append_number(char *end, unsigned long number) {
    if (number > 9) end = append_number(end, number / 10);
    *end++ = (char)('0' + number % 10);
    *end = 0;
    return end;
}

/* `folder` is shorter than PATH_BYTES. A process that writes twice adds to its record. */
static struct Record open_record(const char *folder, long process) {
    static char path[PATH_BYTES + 32];
    append_text(append_number(append_text(append_text(path, folder), "/"), process), ".record");
    long file = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return (struct Record){file, syscall(SYS_lseek, file, 0L, SEEK_END)};
}

/* The kernel refuses bytes that cannot be read, where reading them here would fault again. */
static void put(struct Record *record, enum Tag tag, uint64_t address, const void *bytes, long size) {
    uint64_t header[3] = {tag, address, 0};
    size = syscall(SYS_pwrite64, record->file, bytes, size, record->end + sizeof header);
    if (size <= 0) return;
    header[2] = size;
    syscall(SYS_pwrite64, record->file, header, sizeof header, record->end);
    record->end += sizeof header + size;
}

static void put_maps(struct Record *record, const char *path) {
    static char block[PAGE];
    long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC), size;
    while ((size = syscall(SYS_read, file, block, sizeof block)) > 0) put(record, MAPS, 0, block, size);
    syscall(SYS_close, file);
}
