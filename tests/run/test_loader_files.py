"""QEMU opens this machine's file where its root has none, and a loader must get none of those."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from orchestrator.binary.elf.reader import read_elf
from orchestrator.binary.loader.board_libraries import TRIPLETS
from orchestrator.config.targets import find_target
from orchestrator.contract.target import Arch
from orchestrator.host import machine
from orchestrator.run import qemu
from tests.support.context import context
from tests.support.projects import shell, write_files

SIZES = """
    #include <fcntl.h>
    #include <stdio.h>
    #include <unistd.h>
    int main(int count, char **paths) {
        for (int i = 1; i < count; i++) printf("%ld ", lseek(open(paths[i], 0), 0, SEEK_END));
    }
"""


@pytest.mark.system
def test_a_32_bit_program_on_an_arm64_machine_sees_none_of_its_loaders_files(tmp_path, monkeypatch):
    write_files(tmp_path, {"a.c": SIZES, "root/etc/hostname": "board"})
    shell("arm-linux-gnueabihf-gcc", "-static", "a.c", cwd=tmp_path)
    target = find_target("rpi2")
    found = qemu._qemu(target, context())
    assert Path("/etc/ld.so.cache").stat().st_size

    monkeypatch.setattr(machine, "architecture", lambda: "aarch64")
    monkeypatch.setattr(qemu, "_qemu", lambda *_: found)
    emulator, _ = qemu.emulator_for(target, tmp_path / "root", context())
    files = ("/etc/ld.so.cache", "/etc/ld.so.preload", "/etc/hostname")
    assert shell(*emulator.command, tmp_path / "a.out", *files).stdout == "0 0 5 "


def test_libraries_that_multiarch_has_installed_are_hidden(tmp_path, arm_tools, monkeypatch):
    write_files(tmp_path, {"a.c": SIZES, "root/etc/hostname": "", "multiarch/libz.so.1": "ours"})
    shell(arm_tools.cc, "-static", "a.c", cwd=tmp_path)
    monkeypatch.setitem(TRIPLETS, Arch.AARCH64, f"../..{tmp_path}/multiarch")
    emulator, _ = qemu.emulator_for(find_target("rpi4"), tmp_path / "root", context())
    argv = tmp_path / "a.out", tmp_path / "multiarch/libz.so.1"
    assert shell(*replace(emulator, root=tmp_path / "root").command, *argv).stdout == "4 "
    assert shell(*emulator.command, *argv).stdout == "64 "  # the decoy


OPENS = """
    #include <dlfcn.h>
    #include <stdio.h>
    int main(int count, char **names) {
        for (int i = 1; i < count; i++) puts(dlopen(names[i], RTLD_NOW) ? "loaded" : dlerror());
    }
"""


@pytest.mark.system
def test_what_a_root_lacks_is_not_taken_from_this_machines_folders(tmp_path):
    """The root has this machine's own C library, and a link that only leads anywhere here."""
    write_files(tmp_path, {"a.c": OPENS})
    shell("gcc", "a.c", cwd=tmp_path)
    root, loader = tmp_path / "root", Path(read_elf(tmp_path / "a.out").interpreter)
    libc, libm, libz = map(machine.system_library, ("libc.so.6", "libm.so.6", "libz.so.1"))
    for file in (loader, libc, libm):
        (copy := root / file.relative_to("/")).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    (root / libz.relative_to("/")).symlink_to(libz.resolve())
    target = find_target("x86-64-v2" if machine.architecture() == "x86_64" else "rpi4")
    emulator, _ = qemu.emulator_for(target, root, context())

    def opened(command):
        names = ("libm.so.6", "libz.so.1", "libresolv.so.2")
        return shell(*command, tmp_path / "a.out", *names).stdout.splitlines()

    assert opened(replace(emulator, root=root).command) == ["loaded"] * 3
    own, *others = opened(emulator.command)
    assert (own, ["cannot open shared object" in each for each in others]) == ("loaded", [True] * 2)
