"""Every recipe's graph, resolved by plain Conan with rendered profiles."""

import json
import sys

import pytest

from orchestrator.config.recipes import recipes
from orchestrator.host import environment
from orchestrator.host.data import data_dir
from orchestrator.toolchain import files, gcc, render
from orchestrator.toolchain.wrappers import Setup
from tests.support.context import context
from tests.support.projects import shell
from tests.support.tools import contract_for


@pytest.fixture(scope="module")
def conan(tmp_path_factory):
    env = environment.for_builds() | {"CONAN_HOME": str(tmp_path_factory.mktemp("conan"))}

    def run(*arguments):
        return shell(sys.executable, "-m", "conans.conan", *arguments, "-nr", env=env).stdout

    for name in ("crossarm-base", *recipes()):
        run("export", data_dir("recipes") / name)
    return run


def setup_for(target):
    contract = contract_for(target)
    return Setup(contract, gcc.install(contract.abi, context()), context().cache)


@pytest.mark.parametrize("target", ["rpi4", "native"])
def test_all_recipes_resolve_together_with_each_library_once(conan, target, tmp_path):
    host = setup_for(target)
    files.write(render.conan_files(host, setup_for("native"), tmp_path), tmp_path)
    arch = host.contract.abi.arch
    libraries = [r for r in recipes().values() if arch in r.architectures and not r.is_tool]
    printed = conan(
        *("graph", "info", "--format=json", "--build=missing"),
        *(f"--requires={each.name}/{each.versions[0]}" for each in libraries),
        f"--options:host=onnxruntime/*:acl={arch == 'aarch64'}",
        f"--profile:host={tmp_path / render.HOST_PROFILE}",
        f"--profile:build={tmp_path / render.BUILD_PROFILE}",
    )
    nodes = [node for node in json.loads(printed)["graph"]["nodes"].values() if node["name"]]
    assert {node["binary"] for node in nodes} <= {"Build", "Cache"}
    built = {"host": [], "build": []}
    for node in nodes:
        built[node["context"]].append(node["name"])
    assert sorted(built["host"]) == sorted(each.name for each in libraries)
    assert set(built["build"]) == {"flatc", "protoc"}
