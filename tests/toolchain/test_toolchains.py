"""Whole builds by each provider."""

import os
import shutil
from pathlib import Path

import pytest

from orchestrator.binary.elf.reader import read_elf
from orchestrator.binary.elf.stamps import abi_stamps
from orchestrator.config.sysroots import PackageRoot
from orchestrator.config.targets import board_names, find_target
from orchestrator.contract.target import Arch
from orchestrator.host import environment
from orchestrator.packages.sysroot.install import install
from orchestrator.run import qemu as emulator
from orchestrator.toolchain import emulated
from tests.support import sdks
from tests.support.context import context
from tests.support.projects import crossarm, shell, stage_of, write_files
from tests.support.tools import require_tool

THREADED = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.21)
        project(app CXX)
        add_executable(app main.cpp)
    """,
    "main.cpp": """
        #include <cstdio>
        #include <stdexcept>
        #include <thread>
        int main() {
            std::thread([] {
                try { throw std::runtime_error("caught"); }
                catch (const std::exception& error) { std::puts(error.what()); }
            }).join();
        }
    """,
}
WITH_ZLIB = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.21)
        project(app CXX)
        find_package(ZLIB REQUIRED)
        add_executable(app main.cpp)
        target_link_libraries(app ZLIB::ZLIB)
    """,
    "main.cpp": """
        #include <zlib.h>
        #include <cstdio>
        #include <stdexcept>
        int main() {
            try { throw std::runtime_error("123456789"); } catch (const std::exception& error) {
                std::printf("%lx\\n", crc32(0, (const Bytef*)error.what(), 9));
            }
        }
    """,
}
NOT_FOR_CROSS_BUILDS = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.21)
        project(app C)
        if(CMAKE_CROSSCOMPILING OR NOT CMAKE_HOST_SYSTEM_PROCESSOR STREQUAL aarch64)
          message(FATAL_ERROR "build this on the board")
        endif()
        add_custom_command(OUTPUT made.c
          COMMAND ${CMAKE_C_COMPILER} ${CMAKE_SOURCE_DIR}/maker.c -o maker
          COMMAND sh -c "./maker > made.c" VERBATIM)
        add_executable(app made.c)
    """,
    "maker.c": """
        #include <stdio.h>
        #include <sys/utsname.h>
        int main(void) {
            struct utsname self;
            uname(&self);
            printf("int puts(const char*); int main(void) { puts(\\"%s\\"); }", self.machine);
        }
    """,
}


def project(folder, files, manifest):
    return write_files(folder, {"crossarm.yaml": f"name: app\n{manifest}\n", **files})


def run(folder, target, *options):
    return crossarm("-C", folder, "run", "--target", target, *options)


def staged_program(folder, target):
    return read_elf(stage_of(folder, target) / "bin/app")


@pytest.fixture
def starter(tmp_path):
    crossarm("init", tmp_path / "app")
    return tmp_path / "app"


def add_line(folder, line):
    with (folder / "crossarm.yaml").open("a") as file:
        file.write(f"{line}\n")


@pytest.mark.system
def test_debians_cross_gcc_builds_the_default_project(starter):
    version = shell(require_tool("aarch64-linux-gnu-g++"), "-dumpfullversion").stdout.strip()
    add_line(starter, "toolchain: system")
    done = run(starter, "rpi5/debian13")
    assert "int8 dotprod" in done.stdout
    assert done.stdout.endswith("ok\n")
    stamps = abi_stamps(staged_program(starter, "rpi5/debian13"))
    assert {stamp.compiler for stamp in stamps} == {f"gcc {version}"}
    # It searches /usr/include unless it is given a sysroot.
    (wrapper,) = starter.glob("build/*/toolchain/bin/*-g++")
    assert " /usr/include\n" not in shell(wrapper, "-E", "-v", "-x", "c++", os.devnull).stderr


@pytest.mark.parametrize(
    ("compiler", "target"),
    [
        pytest.param("arm-linux-gnueabihf-g++", "beaglebone-black", marks=pytest.mark.system),
        pytest.param("clang++-14", "rpi5", marks=pytest.mark.system),
        pytest.param("g++", "native", marks=pytest.mark.toolchains),
    ],
)
def test_an_installed_compiler_builds_a_threaded_program(tmp_path, compiler, target):
    require_tool(compiler)
    assert run(project(tmp_path, THREADED, f"toolchain: {compiler}"), target).stdout == "caught\n"
    assert "libstdc++.so.6" in staged_program(tmp_path, target).needed


@pytest.mark.system
def test_a_compiler_for_glibc_is_refused_for_musl(tmp_path):
    project(tmp_path, THREADED, f"toolchain: {require_tool('arm-linux-gnueabihf-gcc')}")
    told = crossarm("-C", tmp_path, "build", "--target", "azure-sphere", status=2).stderr
    assert "compiles for glibc, but azure-sphere/azure-sphere-os has musl" in told


@pytest.mark.toolchains
@pytest.mark.parametrize("target", [*board_names(), "rpi3/debian12-armhf"])
def test_the_default_project_runs_on_every_target(starter, target):
    assert run(starter, target).stdout.endswith("ok\n")
    assert staged_program(starter, target).arch is find_target(target).arch


@pytest.mark.toolchains
@pytest.mark.parametrize("target", ["beaglebone-black", "azure-sphere"])
def test_zigs_programs_have_threads_and_exceptions(tmp_path, target):
    assert run(project(tmp_path, THREADED, ""), target).stdout == "caught\n"


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("line", "target", "kernel"),
    [
        ("toolchain: zig", "rpi5", "dotprod"),
        ("sysroot: {packages: [zlib1g-dev]}", "rpi4", "neon"),
    ],
)
def test_the_default_projects_recipe_follows_the_toolchain(starter, line, target, kernel):
    add_line(starter, line)
    assert f"int8 {kernel}" in run(starter, target).stdout


@pytest.mark.toolchains
@pytest.mark.parametrize("target", ["beaglebone-black", "azure-sphere"])
def test_zigs_programs_take_an_allocator(tmp_path, target):
    folder = project(tmp_path, THREADED, "abi: {allocator: mimalloc}")
    done = crossarm("-C", folder, "run", "--target", target, env={"MIMALLOC_VERBOSE": "1"})
    assert done.stdout == "caught\n"
    assert "mimalloc: process init" in done.stderr


@pytest.mark.toolchains
def test_32_bit_arm_runs_with_no_qemu_installed(tmp_path, monkeypatch):
    assert run(project(tmp_path, THREADED, ""), "azure-sphere").stdout == "caught\n"
    find = environment.find_program
    monkeypatch.setattr(
        environment, "find_program", lambda *names: find(*(n for n in names if "qemu" not in n))
    )
    qemu = emulator.qemu_for(Arch.ARM, context())
    assert qemu.is_relative_to(Path(os.environ["CROSSARM_HOME"]).resolve())
    program = stage_of(tmp_path, "azure-sphere") / "bin/app"
    assert shell(qemu, "-cpu", "cortex-a7", program).stdout == "caught\n"


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("toolchain", "target"),
    [("auto", "rpi4"), ("auto", "beaglebone-black"), ("auto", "x86-64-v2"), ("system", "rpi4")],
)
def test_a_sysroots_library_is_linked_and_run_but_not_staged(tmp_path, toolchain, target):
    manifest = f"toolchain: {toolchain}\nsysroot: {{packages: [zlib1g-dev]}}"
    done = run(project(tmp_path, WITH_ZLIB, manifest), target)
    assert done.stdout == "cbf43926\n"
    assert "the board's own libraries" in done.stderr
    assert {"libz.so.1", "libstdc++.so.6"} <= set(staged_program(tmp_path, target).needed)
    assert not list(stage_of(tmp_path, target).rglob("libz*"))


@pytest.mark.toolchains
def test_an_sdks_libraries_are_the_boards(tmp_path):
    root = install(PackageRoot(Arch.AARCH64, "bookworm", ("zlib1g-dev",)), context()).folder
    flat = shutil.copytree(root, tmp_path / "root", symlinks=True)  # Yocto has no multiarch
    for folder in (flat / "usr/include", flat / "usr/lib"):
        for path in (folder / "aarch64-linux-gnu").iterdir():
            if not os.path.lexists(link := folder / path.name):
                link.symlink_to(path.relative_to(folder))
    script = sdks.yocto_sdk(tmp_path / "sdk", flat)
    folder = project(tmp_path / "app", WITH_ZLIB, f"toolchain: {script}")
    assert run(folder, "imx8mp").stdout == "cbf43926\n"
    assert not list(stage_of(folder, "imx8mp").rglob("libz*"))


@pytest.mark.toolchains
def test_the_default_project_builds_and_runs_emulated(starter):
    crossarm("-C", starter, "build", "--emulated")
    assert run(starter, "rpi4", "--emulated").stdout.endswith("ok\n")


@pytest.mark.toolchains
def test_an_emulated_build_passes_for_one_on_the_board(tmp_path):
    if reason := emulated.why_no_private_binfmt():
        pytest.skip(reason)
    before = sorted(Path(emulated.BINFMT_FOLDER).glob("*"))
    project(tmp_path, NOT_FOR_CROSS_BUILDS, "")
    assert "on the board" in crossarm("-C", tmp_path, "build", "-t", "rpi4", status=1).stderr
    assert run(tmp_path, "rpi4", "--emulated").stdout == "aarch64\n"
    assert sorted(Path(emulated.BINFMT_FOLDER).glob("*")) == before
