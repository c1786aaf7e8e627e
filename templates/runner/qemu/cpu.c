/* A QEMU plugin that takes from QEMU's CPU what the board's lacks: the instructions, and every
 * sign of them that a program can read. */
#define _GNU_SOURCE
#include "guest.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The first row that matches an instruction decides. One without a feature lets it run. */
struct Row {
    uint32_t value, mask;
    const char *missing_feature;
};

/* A part of an ID register, which goes by the instruction that reads it into x0. */
struct Field {
    uint32_t read;
    uint64_t mask, value;
};

#include "board.h" /* rendered: ROWS, THUMB_ROWS, FIELDS, LOAD_ISAR0, TRACKS_PAGES, HWCAPS_KEPT, HWCAPS_ADDED and CPUINFO */

static uintptr_t page_bytes;

static void subscribe(Plugin);

#include "feature_bits.h"
#include "refusal.h"

static __thread int is_opening_cpuinfo;

/* QEMU translates one block at a time, in whichever thread. */
static void on_translation(Plugin plugin, Block *block) {
    static int has_started;
    learn_guest_base(block);
    if (guest->machine == EM_X86_64) return; /* -cpu has a switch for each feature */
    if (!has_started) set_hwcaps();
    has_started = 1;
    refuse_missing(plugin, block);
    if (FIELDS->read && qemu_plugin_write_register) watch_id_reads(block);
}

/* QEMU 7 spends 24 bytes on each page, used or not: 6 GiB for each TiB. */
static void refuse_mapping(void) {
    fputs("crossarm: the program reserves a TiB or more, as sanitizers do, for which QEMU 7 would use up this machine's memory\n"
          "  fix: run it with --vm or on the board, or build it without the sanitizer\n", stderr);
    _exit(126);
}

static void on_call(Plugin plugin, unsigned cpu, int64_t number, uint64_t a, uint64_t b, uint64_t c,
                    uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint64_t h) {
    if (TRACKS_PAGES && number == guest->mmap && guest->word_bytes == 8 && b >> 40) refuse_mapping();
    static const char cpuinfo[] = "/proc/cpuinfo";
    char name[sizeof cpuinfo];
    const uint64_t path = number == guest->open ? a : number == guest->openat ? b : 0;
    is_opening_cpuinfo = path && peek(name, guest_text(path), sizeof name) && !memcmp(name, cpuinfo, sizeof name);
    char action[16]; /* the handler, then the flags */
    if (number == guest->sigaction && a == SIGILL && b && peek(action, guest_text(b), sizeof action)) {
        const uint64_t flags = word_at(action + guest->word_bytes) & (SA_NODEFER | SA_ONSTACK | SA_SIGINFO);
        is_handled = word_at(action) > 1 && flags != (SA_NODEFER | SA_ONSTACK); /* not Python's faulthandler */
    }
}

static void on_return(Plugin plugin, unsigned cpu, int64_t number, int64_t result) {
    if (is_opening_cpuinfo && result >= 0) replace_cpuinfo(result);
    is_opening_cpuinfo = 0;
}

static void subscribe(Plugin plugin) {
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
    qemu_plugin_register_vcpu_syscall_cb(plugin, on_call);
    qemu_plugin_register_vcpu_syscall_ret_cb(plugin, on_return);
}

EXPORTED int qemu_plugin_install(Plugin plugin, const Emulator *emulator, int count, char **options) {
    if (!learn_guest(emulator)) return 1;
    page_bytes = getpagesize();
    subscribe(plugin);
    return 0;
}
