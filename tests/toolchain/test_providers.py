"""Choosing, finding and probing toolchains. Vendors' ones are stand-ins: see support/sdks.py."""

from pathlib import Path

import pytest

from orchestrator.binary.elf.reader import read_elf
from orchestrator.binary.elf.stamps import abi_stamps, link_stamp
from orchestrator.build import install, plan
from orchestrator.config.manifest import load_manifest
from orchestrator.config.recipes import recipes
from orchestrator.config.targets import find_target
from orchestrator.contract.version import Version
from orchestrator.host import machine
from orchestrator.host.errors import InputError, WorkError
from orchestrator.run import launcher, qemu
from orchestrator.toolchain import features
from orchestrator.toolchain.providers import Request
from tests.support import sdks
from tests.support.context import context
from tests.support.projects import crossarm, shell, stage_of, write_files

GREETER = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.21)
        project(app CXX)
        add_executable(app main.cpp)
        target_link_options(app PRIVATE -Wl,--gc-sections)
    """,
    "main.cpp": """
        #include <cstdio>
        int main() { try { throw "hi"; } catch (const char* text) { puts(text); } }
    """,
}


@pytest.fixture
def planned(tmp_path):
    def planned(toolchain, target="rpi4", more="", **request):
        write_files(tmp_path, {"crossarm.yaml": f"name: app\ntoolchain: {toolchain}\n{more}"})
        return plan.make_plan(
            load_manifest(tmp_path), find_target(target), context(), Request(**request)
        )

    return planned


@pytest.mark.parametrize(
    ("target", "compiler"),
    [("rpi4", "gcc"), ("beaglebone-black", "zig"), ("azure-sphere", "zig")],
)
def test_zig_is_chosen_where_no_gcc_is_pinned(planned, target, compiler):
    assert str(planned("auto", target).contract.abi.compiler).startswith(compiler)


def test_an_arm_host_uses_its_own_pins_and_runs_what_its_cpu_can(planned, monkeypatch):
    monkeypatch.setattr(machine, "architecture", lambda: "aarch64")
    monkeypatch.setattr(machine, "cpu_features", lambda: find_target("rpi5").board.features)
    static = qemu._Qemu(Path("qemu-aarch64"), Version((10, 0)), takes_plugins=False)
    monkeypatch.setattr(qemu, "_qemu", lambda *_: static)
    abi = planned("auto").contract.abi
    assert abi.compiler.name == "gcc-15"
    assert planned("auto", "x86-64-v2").contract.abi.compiler.name == "zig"
    assert planned("auto", emulated=True).contract.abi == abi
    same, smaller, larger = (
        launcher.launcher_for(find_target(name), abi.libc_floor, [], context())
        for name in ("rpi5", "rpi4", "graviton3")
    )
    assert (same.prefix, smaller.prefix[0], larger.prefix[0]) == ([], *2 * ["qemu-aarch64"])
    assert "QEMU runs aes pmull sha1 sha2" in smaller.description


def test_an_arm_host_without_its_qemu_does_not_lend_a_board_its_own_cpu(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "architecture", lambda: "aarch64")
    monkeypatch.setattr(machine, "cpu_features", lambda: find_target("graviton2").board.features)
    monkeypatch.setenv("CROSSARM_HOME", str(tmp_path))
    monkeypatch.setenv("CROSSARM_OFFLINE", "1")
    assert qemu.why_no_qemu(find_target("rpi4"), context()) is None
    with pytest.raises(WorkError, match="deb is not in the cache"):
        qemu.emulator_for(find_target("rpi4"), tmp_path, context())


@pytest.mark.parametrize("target", ["beaglebone-black", "azure-sphere"])
def test_only_64_bit_arm_is_emulated(planned, target):
    with pytest.raises(InputError, match="can be emulated"):
        planned("auto", target, emulated=True)


def test_a_compiler_of_the_wrong_architecture_is_a_clear_error(tmp_path):
    sdks.vendor_folder(tmp_path / "vendor")
    write_files(tmp_path, {"crossarm.yaml": "name: app\ntoolchain: ./vendor\n", **GREETER})
    told = crossarm("-C", tmp_path, "build", "--target", "beaglebone-black", status=2).stderr
    assert "crossarm.yaml:2" in told
    assert "compiles for aarch64 (aarch64-conda-linux-gnu), but beaglebone-black" in told
    assert "arm-linux-gnueabihf" in told


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-mbig-endian", "compiles for big-endian Arm"),
        ("-mabi=ilp32", "compiles for 32-bit pointers"),
        ("-U__linux__", "compiles for a system other than Linux"),
        ("-fno-such-flag", "does not work as GCC or Clang"),
        ("--sysroot=nowhere", "nowhere, does not exist"),
        ("--sysroot=vendor", r"cannot compile C\+\+"),
    ],
)
def test_a_compiler_that_cannot_serve_is_refused(planned, tmp_path, flags, message):
    sdks.vendor_folder(tmp_path / "vendor")
    with pytest.raises(InputError, match=message):
        planned(f"{{path: vendor, flags: {flags}}}")


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("./nowhere", "does not exist"),
        ("gcc-99", "PATH has no gcc-99"),
        ("./empty", "holds no gcc"),
        ("./lone/gcc", r"has no g\+\+ beside it"),
        ("./archive.tar", "neither a compiler nor"),
        ("./failing", "failed: no licence"),
        ("./silent", "does not set CC"),
        ("./moved", "names gone-gcc"),
        ("./two", "several SDKs"),
    ],
)
def test_what_is_no_toolchain_is_refused(planned, tmp_path, path, message):
    files = {
        "empty/README": "",
        "archive.tar": "\0",
        "failing": "echo no licence; exit 3",
        "silent": "",
        "moved": "export CC=gone-gcc CXX=gone-g++",
        "two/environment-setup-a": "",
        "two/environment-setup-b": "",
    }
    write_files(tmp_path, files)
    sdks.script(tmp_path / "lone/gcc", "")
    with pytest.raises(InputError, match=message):
        planned(path)


def test_a_compiler_for_another_host_is_named_as_such(planned, tmp_path, arm_tools):
    if machine.architecture() == "aarch64":
        pytest.skip("no compiler for another host is pinned here")
    write_files(tmp_path, {"main.c": "int main(void) { return 0; }"})
    for name in ("gcc", "g++"):
        shell(arm_tools.cc, tmp_path / "main.c", "-o", tmp_path / name)
    with pytest.raises(InputError, match="runs only on aarch64, and this machine is"):
        planned("./gcc")


def test_an_sdk_gives_its_sysroot_and_flags_but_not_its_cpu(planned, tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    real = sdks.pinned()
    sdks.yocto_sdk(tmp_path / "sdk", real.sysroot)
    found = planned("./sdk", "imx8mp")
    compiler = found.contract.abi.compiler
    assert (compiler.version, compiler.glibcxx) == (real.compiler.version, real.compiler.glibcxx)
    assert str(found.contract.abi.libc_floor) == "2.28"
    toolchain = install.toolchain_setup(found, context()).toolchain
    assert toolchain.board_root == real.sysroot
    assert toolchain.driver_flags == ("-fstack-protector-strong",)
    assert toolchain.program("strip").name == "aarch64-poky-linux-strip"


def test_old_binutils_still_build_a_stamped_program(tmp_path):
    sdks.vendor_folder(tmp_path / "vendor", *sdks.old_binutils(tmp_path / "old"))
    write_files(tmp_path, {"crossarm.yaml": "name: app\ntoolchain: ./vendor\n", **GREETER})
    done = crossarm("-C", tmp_path, "run", "--target", "graviton3")
    assert done.stdout == "hi\n"
    kept = done.stderr.partition("building for ")[2].partition(",")[0].split("+")
    assert "sve" in kept
    assert "bf16" not in kept
    program = read_elf(stage_of(tmp_path, "graviton3") / "bin/app")
    assert abi_stamps(program)
    assert link_stamp(program) is None


def test_the_assembler_is_asked_apart_from_the_compiler(planned, tmp_path):
    sdks.vendor_folder(tmp_path / "vendor", *sdks.old_binutils(tmp_path / "old"))
    with pytest.raises(WorkError, match=r"kernels needs asimddp, .* but its assembler does not"):
        install.toolchain_setup(planned("./vendor", more="requires: {kernels: {}}"), context())


def test_a_compiler_without_a_features_intrinsics_is_named(planned, tmp_path):
    sdks.vendor_folder(tmp_path / "vendor", "-U__ARM_FEATURE_DOTPROD")
    with pytest.raises(WorkError, match=r"kernels needs asimddp, which the compiler, gcc"):
        install.toolchain_setup(planned("./vendor", more="requires: {kernels: {}}"), context())


@pytest.mark.parametrize("target", ["rpi4", "native"])
def test_the_pinned_gcc_passes_every_question(target):
    toolchain = sdks.pinned(target)
    features.check(toolchain, "all", features.FEATURES[toolchain.arch], context().cache)


def test_every_feature_that_a_recipe_names_can_be_asked_about():
    known = {name for table in features.FEATURES.values() for name in table}
    named = {name for recipe in recipes().values() for name in recipe.features}
    assert named
    assert named <= known
