"""ONNX Runtime from source on a prebuilt ACL: the example, as its README has it."""

import functools
import re
import shutil

import pytest
import yaml

from tests.backends.resnet import (
    ACL_PROVIDER,
    EXAMPLE,
    edit_manifest,
    largest_error,
    providers,
    resnet_files,
    run,
    with_models,
)
from tests.support.model_projects import inferred
from tests.support.projects import CHECKOUT, copy_project, crossarm, shell, stage_of

pytestmark = pytest.mark.original_crash

CRASH = CHECKOUT / "examples/original-crash"
VENDORS = "vendor/build/rpi4-debian13/stage/lib/libarm_compute.so"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Gives the example with one setting, for which nothing is built yet but the vendor's ACL."""
    examples = tmp_path_factory.mktemp("examples")
    copy_project(EXAMPLE, examples / EXAMPLE.name)
    first = with_models(copy_project(CRASH, examples / CRASH.name))
    crossarm("-C", first / "vendor", "build")
    debian = yaml.safe_load(re.search("(?s)```yaml(.*?)```", (CRASH / "README.md").read_text())[1])

    @functools.cache
    def with_setting(name):
        copy = shutil.copytree(first, examples / name, symlinks=True)
        if name == "debian":
            return edit_manifest(copy, lambda m: m.update(debian))
        return edit_manifest(copy, lambda m: m["prebuilt"]["acl"].update(on_mismatch=name))

    return with_setting


def test_the_pair_is_refused_before_anything_compiles(project):
    text = crossarm("-C", project("refuse"), "build", status=1).stderr
    for part in ("error[cxx-string-abi]", "ACL v24.11", "free(): invalid pointer", "match"):
        assert part in text
    assert not (project("refuse") / "build").exists()


@pytest.mark.parametrize("setting", ["match", "rebuild", "debian"])
def test_both_models_run_on_the_acl_provider_and_infer_agrees(project, setting, tmp_path):
    folder = project(setting)
    (relu := tmp_path / "relu").mkdir()
    assert run(folder, "relu", "models/relu.onnx", profile=relu) == "0 0 1 2\n"
    assert providers(relu, "Relu") == [ACL_PROVIDER]

    printed = run(folder, "classify", *resnet_files(folder), profile=tmp_path)
    assert "cat" in printed.splitlines()[0]
    assert providers(tmp_path, "Conv") == [ACL_PROVIDER] * 20
    assert largest_error(folder, printed) < 1e-3

    rows, said = inferred(folder)
    assert [each["agrees"] for each in rows] == [True, True]
    assert ("internal headers come from" in said) == (setting != "rebuild")

    [shipped] = {each.resolve() for each in folder.glob("build/*/stage/lib/libarm_compute.so*")}
    is_old = "_ZNSs" in shell("readelf", "-W", "--dyn-syms", shipped).stdout
    assert is_old == (setting == "match")


def test_linked_by_hand_the_pair_crashes_as_reported(project, arm_tools, tmp_path):
    """The ONNX Runtime of `rebuild` has the default ABI and was compiled with the same headers."""
    crossarm("-C", rebuilt := project("rebuild"), "build")
    stage = shutil.copytree(stage_of(rebuilt, "rpi4"), tmp_path / "stage", symlinks=True)
    shutil.copyfile(rebuilt / VENDORS, stage / "lib/libarm_compute.so")
    described = (stage_of(rebuilt, "rpi4").parent / "packages/onnxruntime.pc").read_text()
    include = re.search("(?m)^prefix=(.*)", described)[1] + "/include"
    shell(
        *(arm_tools.cxx, *arm_tools.link_flags, "-O2", f"-I{include}", EXAMPLE / "relu.cpp"),
        *(stage / "lib/libonnxruntime.so.1", f"-Wl,-rpath-link,{stage}/lib", "-pthread"),
        # The linker finds each symbol that ONNX Runtime wants of ACL.
        "-Wl,--no-allow-shlib-undefined",
        *("-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib", "-o", stage / "bin/by-hand"),
    )
    crash = shell(
        *arm_tools.run_prefix, stage / "bin/by-hand", stage / "models/relu.onnx", status=None
    )
    assert "free(): invalid pointer" in crash.stderr
    assert crash.returncode != 0
    report = crossarm("audit", stage, "--target", "rpi4", status=1).stdout
    assert re.search(r"error\[cxx-string-abi\]: .*lib/libarm_compute.so", report)
