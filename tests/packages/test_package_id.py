"""Which differences in a contract make Conan build again, asked of Conan itself."""

import json
import shutil
import sys
from dataclasses import replace
from functools import cache

import pytest

from orchestrator.contract.model import Allocator, Sanitizer
from orchestrator.contract.version import Version
from orchestrator.host import environment
from orchestrator.host.data import data_dir
from orchestrator.toolchain import files, gcc, render
from orchestrator.toolchain.wrappers import Setup
from tests.support.context import context
from tests.support.projects import shell
from tests.support.tools import contract_for

BASELINE, EXACT, ALLOCATOR = "acl", "exact", "jemalloc"
EVERYTHING = {BASELINE, EXACT, ALLOCATOR}


@pytest.fixture(scope="module")
def package_ids(tmp_path_factory):
    root = tmp_path_factory.mktemp("ids")
    env = environment.for_builds() | {"CONAN_HOME": str(root / "home")}

    def conan(*arguments):
        return shell(sys.executable, "-m", "conans.conan", *arguments, "-nr", env=env).stdout

    exact = shutil.copytree(data_dir("recipes") / "kernels", root / EXACT)
    for name, old, new in (
        ("conandata.yml", "baseline", "exact"),
        ("conanfile.py", "kernels", EXACT),
    ):
        (exact / name).write_text((exact / name).read_text().replace(old, new))
    for folder in (
        *(data_dir("recipes") / n for n in ("crossarm-base", BASELINE, ALLOCATOR)),
        exact,
    ):
        conan("export", folder)
    toolchain = gcc.install(contract_for("rpi4").abi, context())

    @cache
    def ids(target, **requested_abi):
        contract, folder = (
            contract_for(target, **requested_abi),
            tmp_path_factory.mktemp("profiles"),
        )
        setup = Setup(contract, replace(toolchain, compiler=contract.abi.compiler), context().cache)
        files.write(render.conan_files(setup, None, folder), folder)
        graph = conan(
            *("graph", "info", "--format=json"),
            *(f"--requires={name}/[*]" for name in EVERYTHING),
            f"--profile:host={folder / render.HOST_PROFILE}",
            f"--profile:build={folder / render.BUILD_PROFILE}",
        )
        nodes = json.loads(graph)["graph"]["nodes"].values()
        return {node["name"]: node["package_id"] for node in nodes}

    return ids


@pytest.mark.parametrize(
    ("target", "requested_abi", "rebuilt"),
    [
        ("rpi4", {"cxx11_abi": False}, EVERYTHING),
        ("rpi4", {"libc_floor": Version((2, 17))}, EVERYTHING),
        ("rpi4", {"compiler": "gcc-15"}, EVERYTHING),
        ("rpi4", {"sanitizer": Sanitizer.ADDRESS}, EVERYTHING),
        ("rpi4", {"debug_containers": True}, EVERYTHING),
        ("rpi4", {"defines": (("A", "1"),)}, EVERYTHING),
        ("rpi4", {"allocator": Allocator.MIMALLOC}, {ALLOCATOR}),
        ("graviton3", {}, {EXACT}),
        ("rpi5", {}, {EXACT, ALLOCATOR}),
        ("rpi4/debian11", {}, set()),
    ],
)
def test_a_package_is_rebuilt_only_for_what_can_affect_it(
    package_ids, target, requested_abi, rebuilt
):
    before, after = package_ids("rpi4"), package_ids(target, **requested_abi)
    assert {name for name in EVERYTHING if before[name] != after[name]} == rebuilt
