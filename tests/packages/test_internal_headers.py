"""A prebuilt ACL under ONNX Runtime's provider, as far as the plan."""

import json
from pathlib import Path

import pytest

from orchestrator.build.plan import make_plan
from orchestrator.config.manifest import parse_manifest
from orchestrator.config.targets import find_target
from orchestrator.host.errors import InputError
from orchestrator.lock.inputs import libraries
from tests.support.context import context
from tests.support.locks import Warnings
from tests.support.projects import write_files
from tests.support.vendor import vendor_built

INTERNAL = "src/cpu/operators/CpuConv2d.h"
PUBLIC = "arm_compute/core/Error.h"


@pytest.fixture
def planned(tmp_path, arm_tools):
    def plan(version, *headers, has_provider=True, progress=None):
        text = f"arm_compute_version=v{version} Build options: {{}} Git hash=unknown"
        source = {"v.c": f'const char v[] = "{text}";'}
        vendor_built(arm_tools, tmp_path / "sdk", source, "libarm_compute.so")
        write_files(tmp_path / "sdk/include", dict.fromkeys(headers, "// the vendor's\n"))
        requires = {"onnxruntime": {"options": {"acl": has_provider}}}
        keys = {"name": "app", "requires": requires, "prebuilt": {"acl": {"path": "sdk"}}}
        manifest = parse_manifest(json.dumps(keys).encode(), tmp_path)
        return make_plan(manifest, find_target("rpi4"), context(progress))

    return plan


@pytest.mark.acl
def test_they_come_from_the_same_release_and_are_locked(planned):
    plan = planned("24.11", PUBLIC, progress=(said := Warnings()))
    files = plan.prebuilts[0].headers.files
    assert "class CpuConv2d" in files[Path(INTERNAL)].read_text()
    assert files[Path(PUBLIC)].read_text() == "// the vendor's\n"
    assert any(f"{PUBLIC} differs from that of ACL 24.11" in each for each in said.seen)
    locked = {each.name: each.version for each in libraries(plan, context())}
    assert locked["acl/internal-headers"] == "24.11"


def test_those_of_another_release_are_never_used(planned):
    with pytest.raises(InputError, match=r"has those of 24\.11, but this is 25\.02"):
        planned("25.02", PUBLIC)


@pytest.mark.parametrize(("headers", "has_provider"), [([INTERNAL], True), ([PUBLIC], False)])
def test_none_are_added_where_none_is_lacking(planned, headers, has_provider):
    [acl] = planned("25.02", *headers, has_provider=has_provider).prebuilts
    assert acl.more_headers is None
    assert Path(headers[0]) in acl.headers.files
