"""The walk's arithmetic against an emulated CPU's, on seeded random instructions."""

import random

from orchestrator.binary.arm.flow import arithmetic
from orchestrator.binary.arm.flow.state import STACK_TOP, UNKNOWN, State
from orchestrator.binary.arm.flow.transfers import transfer
from tests.support import fixtures

# The fixed bits of each class, and the bits that vary besides the registers.
IMMEDIATE = [(0x11000000, 0xE07FFC00), (0x12000000, 0xE03F7800), (0x52800000, 0xA03FFFE0)]
IMMEDIATE += [(0x53000000, 0x001F7C00), (0x93400000, 0x203FFC00), (0x12800000, 0x803FFFE0)]
REGISTER = [(0x0A000000, 0xE0E37C00), (0x0B000000, 0xE0437C00), (0x0B200000, 0xE003EC00)]
REGISTER += [(0x1A800000, 0xC003F400), (0x1AC02000, 0x80030C00), (0x1AC00800, 0x80030400)]
REGISTER += [(0x1B000000, 0x80038C00), (0x9B200000, 0x00838C00)]
CONDITIONAL_COMPARE = (0x3A400000, 0xC003F80F)
# Unscaled loads, stores and pairs, all based on x4.
TRANSFERS = [(0x38000080, 0xC040F003), (0x38800080, 0x4040F003), (0x29000880, 0x80418001)]
EDGES = [0, 1, 2**31 - 1, 2**31, 2**32 - 1, 2**63, 2**64 - 1]

RUNNER = """
#include <stdio.h>
extern unsigned long results[];
void run(void);
int main(void) {
    run();
    for (int i = 0; i < COUNT * 5; i++) printf("%lu ", results[i]);
}
"""


def instruction(dice):
    registers = dice.randrange(4) << 5 | dice.randrange(4)
    kind = dice.randrange(10)
    if kind < 2:
        value, free = dice.choice(TRANSFERS)
        return transfer, value | dice.getrandbits(32) & free
    if kind == 2:
        value, free = CONDITIONAL_COMPARE
        return arithmetic.with_registers, value | dice.getrandbits(32) & free | registers & 0x60
    apply, classes = (
        (arithmetic.with_immediate, IMMEDIATE)
        if kind < 6
        else (arithmetic.with_registers, REGISTER)
    )
    value, free = dice.choice(classes)
    return apply, value | dice.getrandbits(32) & free | registers


def test_every_known_result_is_the_cpus(arm_tools, tmp_path):
    dice, count, state = random.Random(0), 1500, State(backing=None)
    state.registers[4] = STACK_TOP - 64
    for offset in range(0, 64, 8):
        state.store(state.registers[4] + offset, 0)
    lines = [".global run, results", ".comm results, 65536", ".comm scratch, 64", "run:"]
    lines += ["adr x5, results", "adr x4, scratch"]
    expected = []
    for _ in range(count):
        for number in range(4):
            value = dice.choice([dice.choice(EDGES), dice.getrandbits(64), dice.getrandbits(6)])
            state.registers[number] = value
            lines += [f"movk x{number}, {value >> n & 0xFFFF}, lsl {n}" for n in (0, 16, 32, 48)]
        state.flags = dice.randrange(16)
        lines += [f"mov x6, {state.flags << 28}", "msr nzcv, x6"]
        apply, word = instruction(dice)
        apply(state, word, 0)
        expected += [(word, value) for value in (*state.registers[:4], state.flags)]
        lines += [f".inst {word}", "mrs x6, nzcv", "lsr x6, x6, 28"]
        lines += ["stp x0, x1, [x5], 16", "stp x2, x3, [x5], 16", "str x6, [x5], 8"]
    sources = {"run.s": "\n".join([*lines, "ret", ""]), "main.c": RUNNER}
    out = fixtures.build(tmp_path, arm_tools, sources, f"program app -DCOUNT={count} main.c run.s")

    seen = map(int, fixtures.run(arm_tools, out / "app").stdout.split())

    pairs = list(zip(expected, seen, strict=True))
    assert [hex(word) for (word, value), real in pairs if value not in (real, UNKNOWN)] == []
    assert sum(value == UNKNOWN for _, value in expected) < count // 50
