"""Tools that are made of Debian's packages."""

import os
import re
from dataclasses import replace

import pytest

from orchestrator.binary.elf.reader import read_elf
from orchestrator.cache import verify
from orchestrator.config import pins
from orchestrator.config.lock import Lock
from orchestrator.config.targets import find_target
from orchestrator.contract.target import Arch
from orchestrator.contract.version import Version
from orchestrator.host import download
from orchestrator.host.errors import WorkError
from orchestrator.toolchain import pinned, programs
from tests.support.context import context
from tests.support.projects import shell
from tests.support.server import serving


def test_a_program_loads_none_of_this_machines_libraries():
    dtc = programs.dtc(context())
    done = shell(dtc, "--version", env=os.environ | {"LD_DEBUG": "libs"})
    assert "DTC 1." in done.stdout
    own = done.stderr.partition("transferring control")[2]  # after the script's shell
    loaded = re.findall(r"calling init: (.*)", own)
    assert any("libc.so" in each for each in loaded)
    assert all(each.startswith(str(dtc.parent.parent)) for each in loaded)


def test_the_snapshot_service_stands_in_for_a_mirror_and_damage_is_found(tmp_path, monkeypatch):
    pin = pins.pins(Lock())[pins.BUSYBOX]
    ((path, sha1),), (file,) = pin.sha1s.items(), pinned.fetch(pin, context())
    monkeypatch.setenv("CROSSARM_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))  # no apt, and so no mirror
    with pytest.raises(WorkError, match=re.escape(path.rpartition("/")[2])):
        programs.busybox(context())
    with serving({f"/file/{sha1}": file.read_bytes()}) as (address, _):
        monkeypatch.setenv("CROSSARM_DEBIAN_SNAPSHOT", address)
        busybox = programs.busybox(context())
    assert (read_elf(busybox).arch, read_elf(busybox).is_static_program) == (Arch.AARCH64, True)
    assert download.has(context().cache, pin.packages[path])
    assert not verify.verify(context()).damaged
    busybox.write_bytes(b"damaged")
    ((item, wrong),) = verify.verify(context()).damaged
    assert (item.name.partition("-")[0], "usr/bin/busybox" in wrong) == ("busybox", True)


@pytest.mark.long
@pytest.mark.parametrize("system", [f"debian{n}{s}" for n in (11, 12, 13) for s in ("", "-armhf")])
def test_a_systems_libraries_can_be_a_root(system):
    target = find_target(f"rpi4/{system}")
    root = programs.userland(target, context())
    assert all(path.resolve(strict=True).is_relative_to(root) for path in root.rglob("*"))
    libc = read_elf(next(root.glob("lib/*/libc.so.6")))
    assert (root / libc.interpreter.lstrip("/")).exists()
    cxx = read_elf(next(root.glob("lib/*/libstdc++.so.6")))
    assert (libc.arch, f"GLIBCXX_{target.system.glibcxx}" in cxx.version_definitions) == (
        target.arch,
        True,
    )
    assert list(root.glob("usr/lib/locale/C.*/LC_CTYPE"))


def test_a_system_that_only_has_debians_name_gets_none_of_its_libraries():
    target = find_target("rpi4/debian12")
    other = replace(target, system=replace(target.system, glibc=Version((2, 38))))
    assert pins.userland_pin(Lock(), target).version == "2.36"
    assert not pins.userland_pin(Lock(), other)
    assert not pins.userland_pin(Lock(), find_target("rpi4/ubuntu22.04"))
