"""toolchains/cpus.yaml and the boards against the real compilers and QEMU."""

import re
from dataclasses import replace

import pytest

from orchestrator.config import cpus, pins
from orchestrator.config.targets import board_names, find_target, systems
from orchestrator.contract import cpu
from orchestrator.contract.target import Arch
from orchestrator.run.qemu import qemu_for
from tests.support.context import context
from tests.support.fixtures import audit
from tests.support.projects import shell
from tests.support.tools import require_tool

# The bits of AT_HWCAP and then AT_HWCAP2, as the kernel's documentation numbers them.
HWCAPS = (
    "fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm jscvt"
    " fcma lrcpc dcpop sha3 sm3 sm4 asimddp sha512 sve asimdfhm dit uscat ilrcpc flagm ssbs sb"
    " paca pacg",
    "dcpodp sve2 sveaes svepmull svebitperm svesha3 svesm4 flagm2 frint svei8mm svef32mm svef64mm"
    " svebf16 i8mm bf16 dgh rng bti mte",
)
PRINT_HWCAPS = """
#include <stdio.h>
#include <sys/auxv.h>
int main(void) { printf("%lu %lu", getauxval(AT_HWCAP), getauxval(AT_HWCAP2)); }
"""


@pytest.mark.parametrize(("target", "tools"), [("rpi4", "arm_tools"), ("native", "native_tools")])
def test_gcc_can_tune_for_every_core(target, tools, request):
    gcc, board = request.getfixturevalue(tools).cc, find_target(target).board
    said = shell(gcc, "-mtune=none", "-fsyntax-only", "-xc", "/dev/null", status=1).stderr
    boards = (replace(board, core=core) for core in cpus.family(board.arch).cores)
    tunes = {cpu.instruction_set(each).tune for each in boards}
    assert tunes - {None, *re.findall(r"[\w.-]+", said)} == set()


def test_qemu_has_the_instructions_that_the_table_lists(arm_tools, tmp_path):
    (tmp_path / "a.c").write_text(PRINT_HWCAPS)
    shell(arm_tools.cc, "-static", "a.c", cwd=tmp_path)
    family, qemu = cpus.family(Arch.AARCH64), qemu_for(Arch.AARCH64, context())
    # Another release than the pinned one has fewer CPUs.
    for name in family.qemu if "qemu-aarch64" in pins.pins(context().lock) else ["cortex-a53"]:
        words = shell(qemu, "-cpu", name, tmp_path / "a.out").stdout.split()
        seen = {
            feature
            for word, names in zip(words, HWCAPS, strict=True)
            for bit, feature in enumerate(names.split())
            if int(word) >> bit & 1
        }
        assert (name, seen & family.instructions) == (name, family.qemu[name])


@pytest.mark.system
def test_gcc_takes_every_32_bit_instruction_set():
    boards = (find_target(name).board for name in board_names())
    sets = {cpu.instruction_set(b, Arch.ARM) for b in boards if b.arch is not Arch.X86_64}
    for isa in sets:
        march, _, fpu = isa.exact.rpartition("+")
        flags = [f"-march={march}", f"-mfpu={fpu}", *([f"-mtune={isa.tune}"] if isa.tune else [])]
        gcc = require_tool("arm-linux-gnueabihf-gcc")
        assert "__ARM_NEON 1" in shell(gcc, *flags, "-dM", "-E", "-xc", "/dev/null").stdout


def test_every_system_is_audited_by_its_table_or_its_versions(arm_tools, tmp_path):
    """statx came with glibc 2.28, and the pinned GCC's iostream needs GLIBCXX_3.4.32."""
    main = 'int main() { std::cout << statx(0, "", 0, 0, new struct statx); }'
    (tmp_path / "a.cpp").write_text(f"#include <sys/stat.h>\n#include <iostream>\n{main}")
    shell(arm_tools.cxx, *arm_tools.link_flags, "a.cpp", cwd=tmp_path)
    for system in filter(lambda each: each.userland is None, systems().values()):
        findings = audit(tmp_path / "a.out", target=f"rpi4/{system.name}").findings
        said = " ".join(each.message for each in findings if each.rule == "symbol-version")
        lacking = "GLIBC_2.28" in said, "GLIBCXX_3.4.32" in said
        assert lacking == (system.glibc < (2, 28), system.glibcxx < (3, 4, 32)), system.name
