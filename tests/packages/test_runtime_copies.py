"""Projects that would hold two builds of one runtime."""

import pytest

from orchestrator.build.plan import check_runtime_copies, make_plan
from orchestrator.config.manifest import parse_manifest
from orchestrator.config.targets import find_target
from orchestrator.contract.conflicts import RefusalError
from tests.support.context import context
from tests.support.projects import crossarm, write_files
from tests.support.vendor import user_project, vendor_built

pytestmark = pytest.mark.long

PLAIN, NUMBERED = "libonnxruntime.so", "libonnxruntime.so.1"
SDK = "vendor: {path: vendor, libraries: sdk}"
BOTH = f"prebuilt: {{{SDK}, ort: ort}}"
WITH_RECIPE = f"prebuilt: {{{SDK}}}\nrequires: [onnxruntime]"


@pytest.fixture
def libraries(tmp_path, arm_tools):
    def runtime(folder, soname, version):
        write_files(tmp_path, {"map": f"VERS_{version} {{ global: OrtGetApiBase; }};"})
        flags = (f"-Wl,--version-script={tmp_path}/map", f"-Wl,-soname,{soname}")
        source = {"r.c": "int OrtGetApiBase(void) { return 0; }"}
        vendor_built(arm_tools, tmp_path / folder, source, PLAIN, link_flags=flags)

    def write(brought, other=NUMBERED):
        """A vendor's library that brings 1.20.0, and a 1.22.0, each with the soname given."""
        runtime("vendor", brought, "1.20.0")
        source = {"s.c": "int OrtGetApiBase(void); int f(void) { return OrtGetApiBase(); }"}
        flags = ("-Wl,--no-as-needed", str(tmp_path / "vendor/lib" / PLAIN))
        vendor_built(arm_tools, tmp_path / "vendor", source, "libsdk.so", link_flags=flags)
        runtime("ort", other, "1.22.0")

    return write


def planned(folder, text):
    manifest = parse_manifest(f"name: app\n{text}".encode(), folder)
    return make_plan(manifest, find_target("rpi4"), context())


@pytest.mark.parametrize(("text", "other"), [(BOTH, "1.22.0"), (WITH_RECIPE, "1.21.0")])
def test_two_with_one_soname_are_refused(libraries, tmp_path, text, other):
    libraries(NUMBERED)
    with pytest.raises(RefusalError, match=rf"(?s)vendor brings onnxruntime 1.20.0.*{other}") as no:
        planned(tmp_path, text)
    assert "add onnxruntime to prebuilt.vendor.libraries" in no.value.hint


@pytest.mark.parametrize("text", [BOTH, WITH_RECIPE])
def test_one_that_l_would_find_is_refused_only_where_l_is_used(libraries, tmp_path, text):
    libraries(PLAIN)
    user_project(tmp_path, text, "", system="scons")
    assert "error[two-runtimes]" in crossarm("-C", tmp_path, "build", "--dry-run", status=1).stderr
    user_project(tmp_path, text, "", system="cmake")
    crossarm("-C", tmp_path, "build", "--dry-run")


@pytest.mark.parametrize(
    ("brought", "text"),
    [
        ("libonnxruntime.so.1.20.0", BOTH),
        ("libonnxruntime.so.1.20.0", WITH_RECIPE),
        (PLAIN, f"prebuilt: {{{SDK}, ort: {{path: vendor, libraries: onnxruntime}}}}"),
    ],
)
def test_another_name_or_the_same_file_is_accepted(libraries, tmp_path, brought, text):
    libraries(brought)
    plan = planned(tmp_path, text)
    check_runtime_copies(plan, links_by_name=True)
    assert plan.prebuilts[0].runtime == ("onnxruntime", "1.20.0")


def test_a_library_does_not_take_the_version_of_the_runtime_that_it_brings(libraries, tmp_path):
    libraries(PLAIN)
    assert [each.version for each in planned(tmp_path, BOTH).prebuilts] == [None, "1.22.0"]
