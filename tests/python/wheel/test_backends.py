"""Each backend and binding library sees the board's Python, on each kind of board."""

import pytest

from tests.support.projects import write_files
from tests.support.wheel_projects import ANSWERS, PROJECTS, binaries, members, wheels, with_pyo3

pytestmark = pytest.mark.long

SUFFIXES = {
    "rpi4": "311-aarch64-linux-gnu",
    "rpi5/debian13": "313-aarch64-linux-gnu",
    "jetson-orin": "310-aarch64-linux-gnu",
    "rpi2": "313-arm-linux-gnueabihf",
    "rpi4/debian12-armhf": "311-arm-linux-gnueabihf",
    "x86-64-v2": "311-x86_64-linux-gnu",
}


def built(folder, kind, target, *options, env=None):
    write_files(folder, PROJECTS[kind])
    if kind == "maturin":
        env = with_pyo3(folder.with_name("cargo")) | (env or {})
    (wheel,) = wheels(folder, "--target", target, "--test", ANSWERS, *options, env=env)
    return wheel


@pytest.mark.parametrize(
    ("kind", "target"),
    [
        *((kind, "rpi4") for kind in PROJECTS if kind != "abi3"),
        *(("setuptools", target) for target in SUFFIXES if target != "rpi4"),
        *(("find-python", target) for target in ("rpi2", "jetson-orin")),
        ("old-pybind11", "rpi4/debian12-armhf"),
        ("meson", "x86-64-v2"),
    ],
)
def test_the_module_has_the_boards_suffix_and_works(tmp_path, kind, target):
    wheel = built(tmp_path / "probe", kind, target)
    ((name, module),) = binaries(wheel, tmp_path / "unpacked").items()
    assert name.endswith(f"probe.cpython-{SUFFIXES[target]}.so")
    assert not any(each.startswith("libpython") for each in module.needed)
    assert all(each.startswith("$ORIGIN") for each in (*module.rpath, *module.runpath))
    assert module.section(".debug_info") is None


@pytest.mark.parametrize("kind", ["abi3", "find-python", "meson"])
def test_a_debug_build_keeps_its_debug_information(tmp_path, kind):
    wheel = built(tmp_path / "probe", kind, "rpi4", "--build-type", "Debug")
    (module,) = binaries(wheel, tmp_path / "unpacked").values()
    assert module.section(".debug_info")


def test_the_stable_abi_keeps_its_tag(tmp_path):
    wheel = built(tmp_path / "probe", "abi3", "rpi4")
    assert wheel.name.endswith("-cp39-abi3-linux_aarch64.whl")
    assert "probe.abi3.so" in members(wheel)


@pytest.mark.parametrize("kind", ["setuptools", "find-python", "meson", "maturin"])
def test_another_folder_and_cache_give_the_same_bytes(tmp_path, kind, second_cache):
    first = built(tmp_path / "one", kind, "rpi4")
    second = built(tmp_path / "deeper" / "with space", kind, "rpi4", env=second_cache)
    assert members(first) == members(second)
    assert first.read_bytes() == second.read_bytes()
