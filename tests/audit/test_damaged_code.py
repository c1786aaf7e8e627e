"""Rules that read code and debug information survive seeded damage to just those parts."""

import random

import pytest

from orchestrator.binary.elf.reader import read_elf
from orchestrator.host.errors import InputError
from tests.audit.examples.type_layout import JOB
from tests.audit.isa_programs import FAULTY, KERNELS, NEWER, PRELUDE
from tests.support import fixtures

SOURCES = JOB | {
    "kernels.c": KERNELS,
    "entry.c": PRELUDE
    + FAULTY["switch"].source
    + "__attribute__((constructor)) static void start(void) { entry(getpid()); }",
}
PARTS = f"compile -g -fPIC -DSTATS -c job.c entry.c; compile -fPIC -c {NEWER} kernels.c; "
BUILDS = {
    "libjob.so": PARTS + "library libjob.so *.o; program app -g main.c -ljob",
    "entry.o": PARTS + "compile -g -c main.c; mv *.o $OUT",
    "job.o": PARTS + "compile -g -c main.c; mv *.o $OUT",
}
ATTEMPTS = 15
SECTIONS = (".text", ".plt", ".got", ".eh_frame", ".rela", ".init_array", ".debug_", ".symtab")


@pytest.mark.parametrize("victim", BUILDS)
def test_damage_never_gives_a_traceback(victim, arm_tools, tmp_path):
    out = fixtures.build(tmp_path, arm_tools, SOURCES, BUILDS[victim])
    path, dice = out / victim, random.Random(victim)
    original = path.read_bytes()
    sections = [s for s in read_elf(path).sections if s.name.startswith(SECTIONS) and s.size]
    rules_seen = set()
    for _ in range(ATTEMPTS):
        data = bytearray(original)
        for section in dice.sample(sections, 2):
            for _ in range(dice.randint(1, 6)):
                data[section.offset + dice.randrange(section.size)] = dice.choice(
                    [0, 255, dice.randrange(256)]
                )
        path.unlink()
        path.write_bytes(data)
        try:
            rules_seen |= {finding.rule for finding in fixtures.audit(out).findings}
        except InputError:
            continue
    assert {"instruction-set", "type-layout"} <= rules_seen
