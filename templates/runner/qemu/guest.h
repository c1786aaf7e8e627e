/* The emulated program, as a plugin sees it. Its memory is a part of QEMU's own. */
#include "api.h"

#include <elf.h>
#include <string.h>

#define FOLDER_VARIABLE "CROSSARM_CRASH_FOLDER"

static const struct Guest {
    const char *name;
    int machine, word_bytes;
    int64_t open, openat, execve, execveat, sigaction, mmap; /* the numbers of system calls */
} GUESTS[] = {
    {"aarch64", EM_AARCH64, 8, -1, 56, 221, 281, 134, 222},
    {"arm", EM_ARM, 4, 5, 322, 11, 387, 174, 192},
    {"x86_64", EM_X86_64, 8, 2, 257, 59, 322, 13, 9},
}, *guest;

static uintptr_t guest_base;

/* Whether the plugin can work with this QEMU. */
static inline int learn_guest(const Emulator *emulator) {
    for (size_t index = 0; index < sizeof GUESTS / sizeof *GUESTS; index++)
        if (!strcmp(emulator->target, GUESTS[index].name)) guest = &GUESTS[index];
    return guest && OLDEST_API <= emulator->api && emulator->api <= NEWEST_API;
}

static inline void learn_guest_base(const Block *block) {
    const Instruction *first = qemu_plugin_tb_get_insn(block, 0);
    const char *code = first ? qemu_plugin_insn_haddr(first) : NULL;
    if (code) guest_base = (uintptr_t)code - qemu_plugin_insn_vaddr(first);
}

/* QEMU extends the sign of a 32-bit program's arguments, and an Arm pointer may carry a tag. */
static inline char *guest_text(uint64_t address) {
    return (char *)guest_base + (guest->word_bytes == 4 ? (uint32_t)address : address << 8 >> 8);
}

static inline uint64_t word_at(const char *place) {
    uint64_t word = 0;
    memcpy(&word, place, guest->word_bytes);
    return word;
}
