"""The emulated CPU has the board's instructions, and says so to the program."""

import functools
import shutil
import subprocess
from pathlib import Path

import pytest

from orchestrator.binary.elf.reader import read_elf
from orchestrator.config import cpus, emulation, pins
from orchestrator.config.targets import find_target
from orchestrator.contract.target import Arch
from orchestrator.host import machine
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress
from orchestrator.measure.profile import counting, workloads
from orchestrator.run import qemu
from orchestrator.run.crash.recorder import Recorder
from orchestrator.run.execution import run_captured
from orchestrator.run.launcher import Cpu, Needs, launcher_for, launcher_on_root
from orchestrator.run.support_programs import compile_program, compile_support_programs
from orchestrator.toolchain import gcc, providers
from tests.support.context import context
from tests.support.tools import contract_for, require_file

SOURCE = Path(__file__).with_name("board_cpu.c")
A64 = {
    "aes": 0x4E284820, "pmull": 0x0EE2E020, "sha1": 0x5E020020, "sha2": 0x5E024020,
    "crc32": 0x1AC24020, "asimddp": 0x4E829420, "fcma": 0x6E82C420, "jscvt": 0x1E7E0000,
    "sha3": 0xCE020C20, "sha512": 0xCE628020, "sm3": 0xCE62C020, "sm4": 0xCEC08420,
    "asimdfhm": 0x4E22EC20, "i8mm": 0x4E82A420, "bf16": 0x6E42FC20, "sve": 0x04A20020,
    "sve2": 0x04A26020, "svesm4": 0x4523E020, "mte": 0x9ADF1020, "rng": 0xD53B2400,
    "pacg": 0x9AC23020, "cpuid": 0xD5380600, "asimdrdm": 0x6E828420, "fphp": 0x1EE22820,
    "cssc": 0xDAC02020, "sve2p1": 0x04C52020, "svef32mm": 0x64A2E420, "frint": 0x1E284020,
    "wfxt": 0xD5031000,
}  # fmt: skip
X86 = {
    "sse4_2": "f20f38f1c1", "avx": "c5f858c1", "avx2": "c5fdfec1", "bmi1": "c4e278f2c1",
    "bmi2": "c4e27bf5c1", "fma": "c4e271b8c2", "aes": "660f38dcc1", "avx512f": "62f17d48fec1",
}  # fmt: skip
BOARDS = [
    *("rpi-zero2", "rpi4", "rpi5", "jetson-nano", "jetson-xavier", "jetson-orin", "imx93"),
    *("graviton2", "graviton3", "graviton4", "grace", "jetson-thor"),
]


def a64(feature):
    """nop, the instruction, ret."""
    words = (0xD503201F, A64[feature], 0xD65F03C0)
    return b"".join(word.to_bytes(4, "little") for word in words).hex()


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder, progress = tmp_path_factory.mktemp("cpu"), Progress()

    @functools.cache
    def built(arch, flags):
        abi = contract_for("rpi4" if arch is Arch.AARCH64 else "x86-64-v2").abi
        toolchain, program = (
            gcc.install(abi, context(progress)),
            folder / f"app-{arch}{''.join(flags)}",
        )
        compile_program(toolchain, SOURCE, program, "-pthread", *flags)
        return abi, toolchain, program

    def started(name, *arguments, flags=()):
        target = find_target(name)
        abi, toolchain, program = built(target.arch, flags)
        needs = Needs(starts_programs=arguments[:1] in (("exec",), ("spawn",), ("system",)))
        launcher = launcher_for(
            target, abi.libc_floor, [toolchain.runtime], context(progress), needs
        )
        recorder = Recorder(
            target, launcher, compile_support_programs(toolchain, context(progress))
        )
        return ended(recorder, program, arguments)

    return started


def ended(recorder, program, arguments):
    return run_captured(
        recorder, program, arguments, name="app", cwd=program.parent, timeout=60, variables={}
    )


def shown(ending):
    return dict(line.split(" ", 1) for line in ending.output.splitlines())


@pytest.mark.parametrize("board", BOARDS)
def test_just_what_the_board_lacks_raises_sigill_at_its_own_address(start, board):
    there = find_target(board).board.features
    faults = start(board, "probe", *map(a64, A64)).output.split()
    assert dict(zip(A64, faults, strict=True)) == {
        feature: "-1" if feature in there else "4" for feature in A64
    }


@pytest.mark.parametrize("board", BOARDS)
def test_every_listing_of_features_is_the_boards(start, board):
    target, seen, family = find_target(board), shown(start(board)), cpus.family(Arch.AARCH64)
    listed = {
        name
        for names, key in zip(family.hwcaps, ("hwcap", "hwcap2"), strict=True)
        for bit, name in enumerate(names)
        if int(seen[key], 16) >> bit & 1
    }
    wanted = target.board.features
    for found in (listed, set(seen["cpuinfo"].split())):
        assert wanted & family.instructions <= found <= wanted
    assert seen["hwcap"] == seen["auxv"] == seen["resolver"]
    if "cpuid" in wanted:
        midr, isar0 = int(seen["midr"], 16), int(seen["isar0"], 16)
        assert (midr >> 24, midr >> 4 & 0xFFF) == family.cores[target.board.core].id
        for feature, shift in {"aes": 4, "sha1": 8, "crc32": 16, "sm4": 40, "rng": 60}.items():
            assert bool(isar0 >> shift & 0xF) == (feature in wanted)


@pytest.mark.long
@pytest.mark.parametrize(("board", "part"), [("rpi2", "0xc07"), ("rpi3/debian12-armhf", "0xd03")])
def test_a_32_bit_program_reads_which_core_it_is_on(tmp_path, board, part):
    """Without that, the cpuinfo library in ONNX Runtime writes through a null pointer."""
    require_file(compiler := "/usr/bin/arm-linux-gnueabihf-gcc")
    require_file("/usr/bin/qemu-arm")
    source = """#include <stdio.h>
        int main(void) {
            FILE *file = fopen("/proc/cpuinfo", "r");
            for (int c; (c = getc(file)) != EOF;) putchar(c);
        }"""
    subprocess.run(
        [compiler, "-xc", "-", "-o", tmp_path / "app"], input=source.encode(), check=True
    )
    target = find_target(board)
    launcher = launcher_on_root(target, Path("/usr/arm-linux-gnueabihf"), context(), Needs())
    said = ended(Recorder(target, launcher, None), tmp_path / "app", []).output
    assert " neon " in said
    assert "CPU architecture: " in said
    assert f"CPU part\t: {part}" in said


@pytest.mark.parametrize("flags", [(), ("-static",)])
@pytest.mark.parametrize("way", ["call", "threads", "fork", "exec", "spawn", "system"])
def test_aes_is_named_however_it_is_reached(start, way, flags):
    ending = start("rpi4", way, a64("aes"), flags=flags)
    assert ending.status != 0
    assert "died of SIGILL" in ending.diagnosis.summary
    assert "aese v0.16b, v1.16b (0x4e284820), which needs the CPU feature aes" in str(
        ending.diagnosis
    )
    assert start("rpi5", way, a64("aes"), flags=flags).status == 0


def test_a_profile_counts_no_instruction_that_was_refused(tmp_path):
    target, progress = find_target("rpi4"), Progress()
    toolchain = gcc.install(contract_for("rpi4").abi, context(progress))
    compile_program(toolchain, SOURCE, tmp_path / "app", "-pthread")
    workload = workloads.already_built(tmp_path / "app", target, None, context(progress))

    def profiled(way):
        request = counting.RunOptions((way, a64("aes")), None, (), lambda _: None)
        return counting.profile(workload, request, target.board.roofs, context(progress))

    assert profiled("probe").totals.features.keys() == {"fp", "asimd"}
    with pytest.raises(WorkError, match="needs the CPU feature aes"):
        profiled("exec")


def test_a_board_that_qemu_has_as_it_is_gets_no_plugin_but_a_word_on_its_pages(tmp_path):
    launcher = launcher_on_root(find_target("rpi5"), tmp_path, context(), Needs())
    assert "-plugin" not in launcher.prefix
    assert "Pages are 4K here and 16K on the board" in launcher.description


def test_without_a_compiler_for_the_plugin_the_launcher_says_what_it_lets_pass(
    tmp_path, monkeypatch
):
    def refuse(*_):
        raise WorkError("gcc is not in the cache", "go online")

    monkeypatch.setattr(providers, "default_setup", refuse)
    monkeypatch.setattr(qemu, "_FLAGS", (str(tmp_path),))
    launcher = launcher_on_root(find_target("rpi4"), tmp_path, context(), Needs())
    assert "QEMU runs aes pmull sha1 sha2, which the board lacks" in launcher.description
    assert "gcc is not in the cache" in launcher.description


@pytest.fixture
def large_x86():
    require_file("/usr/bin/qemu-x86_64")
    if not {"avx2", "aes"} <= machine.cpu_features():
        pytest.skip("this machine has no more than the x86-64 targets")


@pytest.mark.parametrize("board", ["x86-64-v2", "x86-64-v3"])
def test_an_x86_target_has_only_its_own_level(start, large_x86, board):
    features = find_target(board).board.features
    faults = start(board, "probe", *(f"90{code}c3" for code in X86.values())).output.split()
    assert dict(zip(X86, faults, strict=True)) == {f: "-1" if f in features else "1" for f in X86}
    seen = shown(start(board))
    assert set(seen["cpuinfo"].split()) == features
    assert seen["cpuid"] == f"1{int('avx2' in features)}0"


@pytest.mark.parametrize(
    ("way", "flags"), [("call", ()), ("call", ("-static",)), ("spawn", ()), ("system", ())]
)
def test_avx2_is_named_however_it_is_reached(start, large_x86, way, flags):
    ending = start("x86-64-v2", way, f"{X86['avx2']}c3", flags=flags)
    assert "vpaddd ymm0, ymm0, ymm1, which needs the CPU feature avx2" in str(ending.diagnosis)
    assert start("x86-64-v3", way, f"{X86['avx2']}c3", flags=flags).status == 0


def test_the_libraries_of_a_root_are_not_mixed_with_this_machines(large_x86, tmp_path):
    toolchain = gcc.install(contract_for("x86-64-v2").abi, context())
    compile_program(toolchain, SOURCE, tmp_path / "app", "-pthread")
    target = find_target("x86-64-v2")
    launcher = launcher_on_root(target, toolchain.sysroot, context(), Needs())
    assert ended(Recorder(target, launcher, None), tmp_path / "app", ["spawn", "c3"]).status == 0


def test_timing_takes_the_real_cpu_and_so_does_a_machine_without_qemu(large_x86, monkeypatch):
    target, floor = find_target("x86-64-v2"), contract_for("x86-64-v2").abi.libc_floor
    assert launcher_for(target, floor, [], context(), Needs(Cpu.REAL)).emulator is None
    monkeypatch.setattr(qemu, "qemu_for", lambda *_: Path(shutil.which("true")))
    launcher = launcher_for(target, floor, [], context())
    assert launcher.emulator is None
    assert "avx2" in launcher.description
    assert "install qemu-user" in launcher.description


def test_a_qemu_that_could_not_be_had_is_sought_once_for_a_launcher_and_then_again(
    large_x86, monkeypatch
):
    target, floor = find_target("x86-64-v2"), contract_for("x86-64-v2").abi.libc_floor
    asked = []

    def unavailable(arch, _context):
        asked.append(arch)
        raise WorkError("cannot download it")

    with monkeypatch.context() as patch:
        patch.setattr(qemu, "qemu_for", unavailable)
        assert "cannot download it" in launcher_for(target, floor, [], context()).description
    assert asked == [target.arch]
    assert launcher_for(target, floor, [], context()).emulator


def test_an_arm_machine_emulates_only_a_board_that_has_less(monkeypatch):
    monkeypatch.setattr(machine, "architecture", lambda: "aarch64")
    monkeypatch.setattr(machine, "cpu_features", lambda: find_target("graviton2").board.features)
    names = ("rpi4", "jetson-xavier", "graviton3", "rpi5", "altra")
    assert [n for n in names if emulation.needs_emulator(find_target(n))] == list(names[:3])


def test_a_32_bit_system_lacks_what_its_board_lacks(tmp_path):
    require_file("/usr/bin/qemu-arm")
    compiler, program = require_file("/usr/bin/arm-linux-gnueabihf-gcc"), tmp_path / "app"
    subprocess.run([compiler, "-static", "-pthread", SOURCE, "-o", program], check=True)
    lines = (
        "aese.8 q0, q1",
        "vmull.p64 q0, d2, d3",
        "sha1c.32 q7, q1, q2",
        "sha256h.32 q0, q1, q2",
    )
    lines += ("vsdot.s8 q0, q1, q2", "vadd.f16 q0, q1, q2", "vadd.f16 s0, s1, s2")
    lines += ("vqrdmlah.s16 q0, q1, q2",)
    common = ("crc32b r0, r1, r2", "vadd.f32 q0, q1, q2", "vcvt.f16.f32 d0, q1", "vswp d0, d1")
    codes = []
    for mode in ("arm", "thumb"):
        functions = "".join(f".balign 16\n{line}\nbx lr\n" for line in (*lines, *common))
        (tmp_path / "code.s").write_text(f".syntax unified\n.{mode}\n{functions}")
        march = "-march=armv8.2-a+fp16+dotprod+crypto"
        subprocess.run(
            [compiler, march, "-c", tmp_path / "code.s", "-o", tmp_path / "code.o"], check=True
        )
        elf = read_elf(tmp_path / "code.o")
        text = elf.section_data(elf.section(".text"))
        codes += ["t" * (mode == "thumb") + text[n : n + 8].hex() for n in range(0, len(text), 16)]

    def on(board, *arguments):
        target = find_target(f"{board}/debian12-armhf")
        launcher = launcher_on_root(target, tmp_path, context(), Needs())
        return ended(Recorder(target, launcher, None), program, arguments)

    assert on("rpi4", "probe", *codes).output.split() == 2 * (len(lines) * ["0"] + 4 * ["-1"])
    assert set(on("rpi5", "probe", *codes).output.split()) == {"-1"}
    assert (shown(on("rpi4"))["hwcap2"], shown(on("rpi5"))["hwcap2"]) == ("10", "1f")
    for way in ("call", "spawn"):
        report = str(on("rpi4", way, codes[len(codes) // 2]).diagnosis)
        assert "aese.8 q0, q1, which needs the CPU feature aes" in report


@pytest.fixture
def qemu_7(monkeypatch):
    """Debian 12's, which arm64 machines have, here in its build for this machine."""
    monkeypatch.setattr(pins, "qemu_pin", lambda *_: None)
    monkeypatch.setattr(qemu, "qemu_for", lambda *_: require_file("/usr/bin/qemu-aarch64"))
    if not qemu._qemu(find_target("rpi4"), context()).is_7:
        pytest.skip("this machine has a newer QEMU")


@pytest.mark.system
def test_qemu_7_is_kept_from_using_up_the_memory(qemu_7, arm_tools, tmp_path):
    (tmp_path / "a.c").write_text(
        "#include <sys/mman.h>\n"
        "int main() { mmap(0, 1L << 40, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }"
    )
    subprocess.run([arm_tools.cc, "-static", "a.c"], cwd=tmp_path, check=True)
    launcher = launcher_on_root(target := find_target("rpi4"), tmp_path, context(), Needs())
    ending = ended(Recorder(target, launcher, None), tmp_path / "a.out", [])
    assert (ending.status, "run it with --vm" in ending.output) == (126, True)


@pytest.mark.system
@pytest.mark.parametrize(
    "board",
    [
        "rpi4",
        *(
            pytest.param(each, marks=pytest.mark.long)
            for each in ("imx93", "jetson-orin", "graviton3", "graviton4")
        ),
    ],
)
def test_qemu_7_has_the_boards_instructions_too(start, board, qemu_7):
    test_just_what_the_board_lacks_raises_sigill_at_its_own_address(start, board)
    if board == "rpi4":
        test_every_listing_of_features_is_the_boards(start, board)
