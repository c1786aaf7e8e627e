/* The few parts of QEMU's plugin interface that crossarm uses. No QEMU package ships a header.
 * They are the same in API versions 1 to 5, which is that of QEMU 10.2. */
#include <stddef.h>
#include <stdint.h>

#define OLDEST_API 1
#define NEWEST_API 5
#define EXPORTED __attribute__((visibility("default")))

typedef uint64_t Plugin;
typedef struct Block Block;
typedef struct Instruction Instruction;
typedef struct {
    const char *target;
    int oldest_api, api;
} Emulator;
typedef void OnCall(Plugin, unsigned cpu, int64_t number, uint64_t, uint64_t, uint64_t, uint64_t,
                    uint64_t, uint64_t, uint64_t, uint64_t);
typedef struct {
    void *handle;
    const char *name, *feature;
} Register;
typedef struct {
    void *data;
    unsigned length;
} Array; /* GLib's GArray and GByteArray */
enum { READS_NO_REGISTERS, READS_REGISTERS, WRITES_REGISTERS };

void qemu_plugin_register_vcpu_init_cb(Plugin, void (*)(Plugin, unsigned cpu));
void qemu_plugin_register_vcpu_tb_trans_cb(Plugin, void (*)(Plugin, Block *));
void qemu_plugin_register_vcpu_tb_exec_cb(Block *, void (*)(unsigned cpu, void *), int, void *);
void qemu_plugin_register_vcpu_insn_exec_cb(Instruction *, void (*)(unsigned cpu, void *), int, void *);
void qemu_plugin_register_vcpu_syscall_cb(Plugin, OnCall *);
void qemu_plugin_register_vcpu_syscall_ret_cb(Plugin, void (*)(Plugin, unsigned, int64_t, int64_t));
void qemu_plugin_register_atexit_cb(Plugin, void (*)(Plugin, void *), void *);
void qemu_plugin_reset(Plugin, void (*)(Plugin));
size_t qemu_plugin_insn_size(const Instruction *);
size_t qemu_plugin_tb_n_insns(const Block *);
Instruction *qemu_plugin_tb_get_insn(const Block *, size_t);
uint64_t qemu_plugin_insn_vaddr(const Instruction *);
void *qemu_plugin_insn_haddr(const Instruction *);

/* Null where QEMU is too old to have them. */
const char *qemu_plugin_path_to_binary(void) __attribute__((weak));
void *qemu_plugin_scoreboard_new(size_t) __attribute__((weak));
Array *qemu_plugin_get_registers(void) __attribute__((weak));
int qemu_plugin_read_register(void *handle, Array *) __attribute__((weak));
int qemu_plugin_write_register(void *handle, Array *) __attribute__((weak));

Array *g_byte_array_new(void);
void g_byte_array_unref(Array *);

EXPORTED int qemu_plugin_version;

/* QEMU reads the version before it says what it has, and from 9.0 it refuses 1. */
__attribute__((constructor)) static void choose_version(void) {
    qemu_plugin_version = qemu_plugin_scoreboard_new ? 2 : 1;
}
