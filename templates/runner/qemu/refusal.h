/* Making an instruction raise SIGILL at its own address, as it does on the board.
 *
 * A plugin sees a block only once it is translated. So `udf` is written over the instruction, and
 * QEMU is made to drop its translations before that block runs. When the block has been translated
 * again, with the `udf`, the instruction is put back for whoever reads it. */

struct Swap {
    struct Swap *next;
    char *code;
    uint32_t original, udf;
    size_t bytes;
    const char *feature; /* none where `udf` is an instruction that runs */
};

/* Where QEMU lets no plugin write a register, LOAD_ISAR0 takes the place of this instruction. */
#define READ_ISAR0 0xd5380600

static struct Swap *swaps;
static _Atomic int is_dropping, is_handled;

static const char *lookup(const struct Row *row, uint32_t word) {
    while (row->mask && (word & row->mask) != row->value) row++;
    return row->missing_feature;
}

/* QEMU keeps every page that it translates from read-only, and holds the lock on its mappings. */
static int overwrite(char *code, uint32_t word, size_t bytes) {
    void *page = (void *)((uintptr_t)code & -page_bytes);
    if (mprotect(page, page_bytes, PROT_READ | PROT_WRITE)) return 0;
    memcpy(code, &word, bytes);
    return mprotect(page, page_bytes, PROT_READ) == 0;
}

/* For a crash report that could not find the instruction by itself. */
static void note_refusal(const struct Swap *swap) {
    const char *folder = getenv(FOLDER_VARIABLE);
    char path[PATH_MAX];
    if (!folder) return;
    snprintf(path, sizeof path, "%s/%d.refused", folder, getpid());
    const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0) return;
    dprintf(file, "%s %08x %s\n", swap->feature, swap->original, guest->machine != EM_ARM ? "a64" : swap->bytes == 2 ? "t32" : "a32");
    close(file);
}

static void before_udf(unsigned cpu, void *swap) {
    if (!is_handled) note_refusal(swap);
}

/* Where the code cannot be written, or runs before it is dropped, the signal comes at the block's end. */
static void refuse_late(unsigned cpu, void *swap) {
    note_refusal(swap);
    syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), SIGILL);
}

static void on_dropped(Plugin plugin) {
    subscribe(plugin);
    is_dropping = 0;
}

/* This thread would run the old block, unless the one that drops it interrupts it first. */
static void await_interruption(void) { usleep(20000); }

static void swap_in(Plugin plugin, Instruction *instruction, struct Swap wanted) {
    struct Swap *swap = malloc(sizeof *swap);
    if (!swap) give_up("there is no memory left");
    *swap = wanted;
    if (swap->feature) qemu_plugin_register_vcpu_insn_exec_cb(instruction, refuse_late, READS_NO_REGISTERS, swap);
    if (!overwrite(swap->code, swap->udf, swap->bytes)) return;
    swap->next = swaps, swaps = swap;
    if (is_dropping++) await_interruption();
    else qemu_plugin_reset(plugin, on_dropped);
}

static void swap_out(Instruction *instruction) {
    for (struct Swap **link = &swaps, *swap; (swap = *link); link = &swap->next) {
        if (swap->code != qemu_plugin_insn_haddr(instruction)) continue;
        if (is_dropping) return await_interruption();
        *link = swap->next;
        if (memcmp(swap->code, &swap->udf, swap->bytes)) return; /* the program has replaced it */
        overwrite(swap->code, swap->original, swap->bytes);
        if (!swap->feature) return;
        return qemu_plugin_register_vcpu_insn_exec_cb(instruction, before_udf, READS_NO_REGISTERS, swap);
    }
}

/* Read as Arm code, `bx`, `blx` or a near `b` or `bl`; and read as Thumb, no branch. */
static int is_arm_branch(uint32_t word) {
    const uint32_t reach = word & 0x0eff0000;
    const int is_arms = (word & 0x0fffffd0) == 0x012fff10 || reach == 0x0a000000 || reach == 0x0aff0000;
    return is_arms && (word & 0x8000f800) != 0x8000f000;
}

/* QEMU does not say. A long Thumb instruction begins with a halfword from 0xe800 up. Arm code seldom
 * has that in every word, and is then known by the branch that ends the block. */
static int is_thumb(Block *block) {
    uint32_t last = 0;
    if (guest->machine != EM_ARM) return 0;
    for (size_t index = 0; index < qemu_plugin_tb_n_insns(block); index++) {
        const Instruction *each = qemu_plugin_tb_get_insn(block, index);
        const uint16_t *code = qemu_plugin_insn_haddr(each);
        if (qemu_plugin_insn_size(each) == 2 || (uintptr_t)code % 4) return 1;
        if (code && *code < 0xe800) return 0;
        if (code) memcpy(&last, code, 4);
    }
    return !is_arm_branch(last);
}

static void refuse_missing(Plugin plugin, Block *block) {
    const size_t length = qemu_plugin_tb_n_insns(block);
    const int thumb = is_thumb(block);
    for (size_t index = 0; index < length; index++) {
        Instruction *each = qemu_plugin_tb_get_insn(block, index);
        struct Swap swap = {.code = qemu_plugin_insn_haddr(each)};
        if (!swap.code || qemu_plugin_insn_size(each) != 4) continue;
        memcpy(&swap.original, swap.code, 4);
        if (!thumb && (swap.feature = lookup(ROWS, swap.original)))
            swap.udf = guest->machine == EM_ARM ? 0xe7f000f0 : 0, swap.bytes = 4;
        else if (thumb && (swap.feature = lookup(THUMB_ROWS, swap.original << 16 | swap.original >> 16)))
            swap.udf = 0xde00, swap.bytes = 2;
        else if (LOAD_ISAR0 && !qemu_plugin_write_register && (swap.original & ~31u) == READ_ISAR0)
            swap.udf = LOAD_ISAR0 | (swap.original & 31), swap.bytes = 4;
        if (swap.bytes) return swap_in(plugin, each, swap);
    }
    for (size_t index = 0; swaps && index < length; index++)
        swap_out(qemu_plugin_tb_get_insn(block, index));
}
