"""The rule against the fate of each program on an emulated Cortex-A72."""

import platform
import signal
from dataclasses import replace

import pytest

from orchestrator.audit.findings import Severity
from orchestrator.audit.report import as_text
from orchestrator.binary.arm.build_attributes import unmet_needs
from orchestrator.binary.elf.reader import read_elf
from orchestrator.config.targets import find_target
from orchestrator.contract.target import Arch
from tests.audit.isa_programs import FAULTY, HEALTHY, KERNELS, MAIN, NEWER, PRELUDE
from tests.support import fixtures

PROGRAMS = FAULTY | HEALTHY
HARDENED = "-Os -fno-pie -fstack-protector-all -mbranch-protection=standard"
ALL_OF_PTHREAD = "-Wl,--whole-archive -lpthread -Wl,--no-whole-archive"
# Flags for every file, and how `entry.o` and `kernels.o` join `main.o`.
BUILDS = {
    "library": ("-O2 -fPIC", "$LD -shared -o $OUT/libe.so $PARTS; program app main.o -le"),
    "unoptimised": ("-O0", "$LD -o $OUT/app main.o $PARTS"),
    "hardened": (HARDENED, "$LD -no-pie -o $OUT/app main.o $PARTS"),
    "static": ("-O2", f"$LD -static -o $OUT/app main.o $PARTS {ALL_OF_PTHREAD} -lstdc++ -ldl"),
}
STATIC = ["checked-arguments", "flag-in-a-struct"]
SLOW_TO_COMPILE = ["std-thread", "call-once", "vector-of-layers", "baseline-path-with-a-loop"]


def cases():
    """By default the programs take turns among the builds; the system tests run every pair."""
    dynamic = [build for build in BUILDS if build != "static"]
    for number, name in enumerate(PROGRAMS):
        for build in dynamic:
            is_turn = build == dynamic[number % len(dynamic)] and name not in SLOW_TO_COMPILE
            yield pytest.param(name, build, marks=[] if is_turn else [pytest.mark.system])
    yield from ((name, "static") for name in STATIC)


@pytest.fixture(scope="module")
def common_objects(arm_tools, tmp_path_factory):
    script = f"compile -O2 -fPIC -c {NEWER} kernels.c; compile -O2 -fPIC -c main.c; mv *.o $OUT"
    sources = {"kernels.c": KERNELS, "main.c": MAIN}
    return fixtures.build(tmp_path_factory.mktemp("common"), arm_tools, sources, script)


@pytest.mark.parametrize(("name", "build"), list(cases()))
def test_an_error_if_and_only_if_it_dies(name, build, arm_tools, common_objects, tmp_path):
    program, (flags, link) = PROGRAMS[name], BUILDS[build]
    source, linker = ("entry.cpp", "$CXX") if program.is_cxx else ("entry.c", "$CC")
    script = (
        f"cp {common_objects}/*.o .; compile -w -c {flags} {program.flags} {source}; "
        f'LD="{linker}"; PARTS="entry.o kernels.o -pthread"; {link}; $STRIP $OUT/*'
    )
    out = fixtures.build(tmp_path, arm_tools, {source: PRELUDE + program.source}, script)

    report = fixtures.audit(out)

    assert fixtures.run(arm_tools, out / "app").returncode == -signal.SIGILL * (name in FAULTY)
    severities = [finding.severity for finding in fixtures.findings_of(report, "instruction-set")]
    doubted = [Severity.WARNING] if name == "forced-by-the-user" else []
    assert severities == ([Severity.ERROR] if name in FAULTY else doubted), as_text(report)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 compiler")
def test_x86_code_is_said_to_be_unchecked(native_tools, tmp_path):
    out = fixtures.build(tmp_path, native_tools, {"main.c": "int main() {}"}, "program app main.c")
    (note,) = fixtures.findings_of(fixtures.audit(out, target="native"), "instruction-set")
    assert note.severity is Severity.NOTE
    assert "not checked" in note.message


@pytest.mark.system
@pytest.mark.parametrize(
    ("flags", "needs"),
    [
        ("-mcpu=cortex-a8 -mfpu=neon", []),
        ("-mcpu=cortex-a7 -mfpu=vfpv3", ["integer division"]),
        ("-mfpu=neon-vfpv4", ["VFPv4 with 32 registers", "Neon with fused multiply-add"]),
    ],
)
def test_build_attributes_against_a_cortex_a8(flags, needs, tmp_path):
    features = frozenset({"vfp", "vfpv3", "neon"})
    board = replace(find_target("rpi3").board, arch=Arch.ARM, features=features)
    out = fixtures.build(tmp_path, None, {"a.c": "int a;"}, f"compile -c {flags} a.c -o $OUT/a.o")
    assert unmet_needs(read_elf(out / "a.o"), board) == needs
