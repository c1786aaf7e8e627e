"""crossarm itself on an arm64 machine, from its wheel. The machine has no network, so the locks
are written here, and it is given the files that they name."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from orchestrator.config import lock as lock_file
from orchestrator.config import pins
from orchestrator.config.lock import Kind
from orchestrator.config.targets import find_target
from orchestrator.contract.target import Arch
from orchestrator.packages import archives, derived
from orchestrator.toolchain import pinned, programs
from tests.support import arm64_machine
from tests.support.context import context
from tests.support.locks import plans, relock, write_manifest
from tests.support.projects import CHECKOUT, crossarm, shell, write_files

pytestmark = pytest.mark.arm64

PLATFORMS = ("manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, 42)))
PROBE = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.21)
        project(probe C)
        find_package(PkgConfig REQUIRED)
        pkg_check_modules(cpuinfo REQUIRED IMPORTED_TARGET cpuinfo)
        add_executable(probe probe.c)
        target_link_libraries(probe PkgConfig::cpuinfo dl)
    """,
    "probe.c": Path(__file__).with_name("probe.c").read_text(),
}
PREFIX_ON_ROOT = """
import os, pathlib, shlex, sys
from orchestrator.config.context import Context
from orchestrator.config.targets import find_target
from orchestrator.host.settings import Settings
from orchestrator.run.launcher import Needs, launcher_on_root

context, root = Context(Settings(dict(os.environ))), pathlib.Path("/shared", sys.argv[1])
print(shlex.join(launcher_on_root(find_target(sys.argv[1]), root, context, Needs()).prefix))
"""


def download_wheels(folder):
    shell(sys.executable, "-m", "build", "--wheel", "--outdir", folder, CHECKOUT)
    tags = [f"--platform={each}_aarch64" for each in PLATFORMS]
    tags += ["--only-binary=:all:", f"--python-version={arm64_machine.PYTHON}"]
    # pip judges markers by this machine, and so would leave patchelf out.
    wanted = (*folder.glob("crossarm-*.whl"), "patchelf==0.17.2.*")
    shell(sys.executable, "-m", "pip", "download", "--dest", folder, *tags, *wanted)


def locked_files(project):
    lock = lock_file.read(project)
    offered = pins.pins_for_host(lock, Arch.AARCH64)
    for tool in lock.of(Kind.TOOL):
        if tool.host == Arch.AARCH64:
            yield from pinned.fetch(offered[tool.name], context())
    for requirement in plans(project)[0].requirements:
        yield from (archives.fetch(each, context()) for each in derived.sources_of(requirement))


def prepare(shared):
    crossarm("init", shared / "starter")
    write_files(shared / "probe", PROBE)
    write_manifest(shared / "probe", name="probe", requires=["cpuinfo"], targets=["rpi4"])
    (shared / "downloads").mkdir(exist_ok=True)
    for project in (shared / "starter", shared / "probe"):
        relock(project)
        for file in locked_files(project):
            shutil.copyfile(file, shared / "downloads" / file.name)
    for board in ("rpi2", "rpi4"):
        userland = programs.userland(find_target(board), context())
        shutil.copytree(userland, shared / board, symlinks=True)
    (shared / "prefix.py").write_text(PREFIX_ON_ROOT)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    shared = tmp_path_factory.mktemp("shared")
    download_wheels(shared / "wheels")
    prepare(shared)
    shell("chmod", "-R", "a+rX", shared)
    with arm64_machine.booted(tmp_path_factory.mktemp("machine"), shared) as started:
        started.run("""
            python3 -m venv --without-pip venv
            python3 -m zipfile -e /shared/wheels/pip-*.whl pip
            PYTHONPATH=pip python -m pip install --ignore-installed --no-compile --no-index \\
                --find-links /shared/wheels crossarm
            mkdir -p .cache/crossarm/v1/downloads
            cp -r /shared/downloads .cache/crossarm/v1/downloads/s
            cp -r /shared/starter /shared/probe .
        """)
        yield started


@pytest.fixture(scope="module")
def probed(machine):
    """What the probe printed as a Pi 4's program."""
    return machine.run("crossarm -C probe run --locked")


def test_the_starter_builds_runs_and_passes_its_test(machine):
    said = machine.run("crossarm -C starter run --locked --target rpi4")
    assert "int8 product: 6 16511\nok\n" in said
    assert "1 passed" in machine.run("crossarm -C starter test --locked --target rpi4")
    assert machine.run("find .cache/crossarm/v1/ccache -type f -name '*R'")


def test_a_pi_4s_program_gets_the_pis_cpu_and_so_does_its_child(machine, probed):
    assert "aes=0 dot=0 isar0=10000 part=d08\n" in probed
    assert "child=killed" in probed
    directly = machine.run("probe/build/*/stage/bin/probe")
    assert re.search(r"(?s)aes=1 dot=1 .* part=d0c\n.*child=ok", directly)


def test_it_gets_none_of_the_machines_libraries(machine, probed):
    assert "glibc=2.28 bz2=0" in probed
    assert "glibc=2.41 bz2=1" in machine.run("probe/build/*/stage/bin/probe")


def test_nor_does_it_on_a_copy_of_the_boards_files(machine, probed):
    prefix = machine.run("python /shared/prefix.py rpi4").strip()
    assert "glibc=2.36 bz2=0" in machine.run(f"{prefix} probe/build/*/stage/bin/probe")
    unguarded = re.sub(r"-L \S+", "-L /shared/rpi4", prefix)
    assert "bz2=1" in machine.run(f"{unguarded} probe/build/*/stage/bin/probe")


def test_a_32_bit_program_runs(machine):
    prefix = machine.run("python /shared/prefix.py rpi2").strip()
    assert machine.run(f"{prefix} /shared/rpi2/usr/bin/getconf LONG_BIT") == "32\n"


def test_instructions_are_counted(machine):
    said = machine.run("crossarm -C starter profile --locked --target rpi4")
    assert re.search(r"[\d,.]+\w? instructions", said)
    assert re.search(r" 512 .* fp32 .*kernels::gemm_f32_neon", said)
