/* What a program can read of its CPU: the auxiliary vector, the ID registers and /proc/cpuinfo. */
#include <errno.h>
#include <sys/uio.h>

static void give_up(const char *what) {
    fprintf(stderr, "crossarm: cannot give QEMU the board's CPU: %s\n", what);
    _exit(126);
}

/* From an address that may be bad. */
static int peek(void *copy, const void *place, size_t size) {
    const struct iovec to = {copy, size}, from = {(void *)place, size};
    const ssize_t done = process_vm_readv(getpid(), &to, 1, &from, 1, 0);
    if (done >= 0 || errno == EFAULT) return done == (ssize_t)size;
    int ends[2]; /* a container may forbid that call */
    if (pipe2(ends, O_CLOEXEC)) return 0;
    const int is_whole = write(ends[1], place, size) == (ssize_t)size && read(ends[0], copy, size) > 0;
    close(ends[0]), close(ends[1]);
    return is_whole;
}

/* The first run of pages that are in use and hold these bytes. */
static char *find_in_use(uintptr_t start, uintptr_t end, const void *bytes, size_t size) {
    const size_t pages = (end - start) / page_bytes;
    unsigned char *in_use = calloc(pages + 1, 1);
    char *found = NULL;
    if (in_use && mincore((void *)start, end - start, in_use) == 0)
        for (size_t first = 0, last; first < pages && !found; first = last + 1) {
            for (last = first; in_use[last] & 1;) last++;
            found = memmem((char *)start + first * page_bytes, (last - first) * page_bytes, bytes, size);
        }
    free(in_use);
    return found;
}

/* It is on the new stack, above a guard page, and is known by the user's ids: before QEMU 9, a plugin
 * cannot read the stack pointer. */
static char *find_auxiliary_vector(void) {
    const uint64_t ids[] = {AT_UID, getuid(), AT_EUID, geteuid(), AT_GID, getgid(), AT_EGID, getegid()};
    char wanted[sizeof ids], access[5], *line = NULL, *found = NULL;
    for (int index = 0; index < 8; index++)
        memcpy(wanted + index * guest->word_bytes, &ids[index], guest->word_bytes);
    FILE *map = fopen("/proc/self/maps", "re");
    if (!map) give_up("/proc/self/maps cannot be read");
    uintptr_t start, end, guard_end = 0;
    for (size_t size = 0; !found && getline(&line, &size, map) > 0;) {
        if (sscanf(line, "%" SCNxPTR "-%" SCNxPTR " %4s", &start, &end, access) != 3) continue;
        if (start == guard_end && access[1] == 'w') found = find_in_use(start, end, wanted, 8 * guest->word_bytes);
        if (access[0] == '-') guard_end = end;
    }
    free(line);
    fclose(map);
    return found;
}

/* Before the first instruction. getauxval, ifunc resolvers and /proc/self/auxv all draw on this. */
static void set_hwcaps(void) {
    char *entry = find_auxiliary_vector();
    if (!entry) give_up("the program's auxiliary vector was not found");
    for (uint64_t type; (type = word_at(entry)) != AT_NULL; entry += 2 * guest->word_bytes) {
        if (type != AT_HWCAP && type != AT_HWCAP2) continue;
        const int which = type == AT_HWCAP2;
        const uint64_t bits = (word_at(entry + guest->word_bytes) & HWCAPS_KEPT[which]) | HWCAPS_ADDED[which];
        memcpy(entry + guest->word_bytes, &bits, guest->word_bytes);
    }
}

static __thread uint32_t pending_read;

static int is_id_read(uint32_t word) {
    for (const struct Field *field = FIELDS; field->read; field++)
        if ((word & ~31u) == field->read) return (word & 31) != 31;
    return 0;
}

static void before_id_read(unsigned cpu, void *word) { pending_read = (uintptr_t)word; }

static void after_id_read(unsigned cpu, void *word) {
    static __thread Array *registers;
    const uint32_t read = pending_read;
    if (read != (uintptr_t)word) return; /* a jump led here */
    pending_read = 0;
    if (!registers) registers = qemu_plugin_get_registers();
    void *handle = ((Register *)registers->data)[read & 31].handle;
    Array *bytes = g_byte_array_new();
    if (qemu_plugin_read_register(handle, bytes) <= 0) give_up("a register cannot be read");
    uint64_t *value = bytes->data;
    for (const struct Field *field = FIELDS; field->read; field++)
        if (field->read == (read & ~31u)) *value = (*value & ~field->mask) | field->value;
    if (qemu_plugin_write_register(handle, bytes) <= 0) give_up("a register cannot be written");
    g_byte_array_unref(bytes);
}

/* The result is corrected before the next instruction, which may be the first of another block. */
static void watch_id_reads(Block *block) {
    for (size_t index = 0; index < qemu_plugin_tb_n_insns(block); index++) {
        Instruction *each = qemu_plugin_tb_get_insn(block, index);
        const uint32_t *code = qemu_plugin_insn_haddr(each);
        if (!code || (uintptr_t)code % 4) return;
        uint32_t before = 0;
        if ((uintptr_t)code % page_bytes) before = code[-1];
        else peek(&before, code - 1, sizeof before);
        if (is_id_read(before))
            qemu_plugin_register_vcpu_insn_exec_cb(each, after_id_read, WRITES_REGISTERS, (void *)(uintptr_t)before);
        if (is_id_read(*code))
            qemu_plugin_register_vcpu_insn_exec_cb(each, before_id_read, READS_NO_REGISTERS, (void *)(uintptr_t)*code);
    }
}

/* The file that the program has just opened gives way to a corrected copy. */
static void replace_cpuinfo(int opened) {
    FILE *real = fdopen(dup(opened), "r");
    const int copy = memfd_create("cpuinfo", MFD_CLOEXEC);
    if (!real || copy < 0) give_up("/proc/cpuinfo cannot be copied");
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, real) > 0;) {
        size_t row = 0;
        while (CPUINFO[row][0] && strncmp(line, CPUINFO[row][0], strlen(CPUINFO[row][0]))) row++;
        if (CPUINFO[row][0]) dprintf(copy, "%s\n", CPUINFO[row][1]);
        else dprintf(copy, "%s", line);
    }
    free(line);
    fclose(real);
    lseek(copy, 0, SEEK_SET);
    dup3(copy, opened, fcntl(opened, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0);
    close(copy);
}
