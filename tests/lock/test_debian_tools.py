"""The tools from Debian in a lock: the virtual board's, and those of arm64 machines."""

from dataclasses import replace

import pytest

from orchestrator.config import lock as lock_file
from orchestrator.config import pins
from orchestrator.config.lock import Kind, Lock
from orchestrator.host import machine
from orchestrator.host.errors import InputError
from orchestrator.lock import fetch, inputs
from tests.support.locks import plans, refusal, relock, write_manifest

OF_EVERY_BOARD = {"busybox", "dtc", "qemu-system"}
OF_ARM64_MACHINES = {"ccache", "pkg-config", "qemu-user"}


def from_debian(lock, host):
    return {e.name for e in filter(inputs.is_debians_tool, lock.entries) if e.host == host}


@pytest.mark.parametrize(
    ("target", "names"),
    [
        ("rpi5/debian13", OF_EVERY_BOARD | {"kernel-16k", "userland-trixie-aarch64"}),
        ("rpi2/debian12-armhf", OF_EVERY_BOARD | {"kernel-4k", "userland-bookworm-arm"}),
        ("x86-64-v2", set()),
    ],
)
def test_each_target_has_its_own(tmp_path, target, names):
    relock(write_manifest(tmp_path, targets=[target]))
    lock = lock_file.read(tmp_path)
    assert from_debian(lock, "x86_64") == names
    assert from_debian(lock, "aarch64") == names | OF_ARM64_MACHINES
    assert pins.pins_for_host(lock, "aarch64") == pins.pins_for_host(Lock(), "aarch64")


@pytest.mark.parametrize("host", ["x86_64", "aarch64"])
def test_a_lock_without_them_stays_current_until_it_changes(tmp_path, monkeypatch, host):
    monkeypatch.setattr(machine, "architecture", lambda: host)
    whole = relock(write_manifest(tmp_path))
    old = replace(whole, entries=tuple(e for e in whole.entries if not inputs.is_debians_tool(e)))
    (tmp_path / lock_file.NAME).write_text(lock_file.as_text(old))
    assert (refusal(tmp_path), relock(tmp_path)) == ("", old)
    changed = relock(write_manifest(tmp_path, requires=["kernels"]))
    assert changed.of(Kind.TOOL) == whole.of(Kind.TOOL)


@pytest.mark.parametrize(("own_pages", "fetched"), [(4096, "rpi5"), (16384, "rpi4")])
def test_a_virtual_board_is_fetched_where_it_is_the_default(
    tmp_path, monkeypatch, own_pages, fetched
):
    monkeypatch.setattr(machine, "page_size", lambda: own_pages)
    for planned in plans(write_manifest(tmp_path, targets=["rpi4", "rpi5"])):
        names = {pin.name for pin in fetch.tool_pins(planned, Lock())}
        assert (names >= OF_EVERY_BOARD) == (planned.target.board.name == fetched)


@pytest.mark.parametrize(
    ("old", "new"), [("pool/main/b/", "pool/../"), ('sha1 = "', 'sha1 = "../')]
)
def test_a_path_cannot_lead_out_of_the_archive(tmp_path, old, new):
    (busybox, _) = relock(write_manifest(tmp_path)).of(Kind.TOOL, "busybox")
    files = [replace(each, name=each.name.replace(old, new)) for each in busybox.files]
    entry = replace(lock_file.of_files(Kind.TOOL, "busybox", busybox.version, files), host="x86_64")
    with pytest.raises(InputError, match=r"no Debian package|no usable sha1"):
        lock_file.parse(lock_file.as_text(Lock(entries=(entry,))).replace(old, new).encode())
