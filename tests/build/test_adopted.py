"""What a project that was not written for crossarm meets."""

import uuid

import pytest

from tests.support.projects import crossarm, stage_of, write_files
from tests.support.vendor import user_project, vendor_built

_THEIRS = '[\n{\n  "directory": "/theirs"\n}\n]'


@pytest.fixture(scope="module")
def project(tmp_path_factory, arm_tools):
    """Its vendor's library needs zlib, which the board has and the stand-ins lack."""
    folder, zlib = tmp_path_factory.mktemp("adopted"), tmp_path_factory.mktemp("zlib")
    stub = vendor_built(arm_tools, zlib, {"z.c": "void zlibVersion(void) {}"}, "libz.so.1")
    header = f"// {uuid.uuid4()}\nint answer(void);"  # or an earlier run has packaged it
    sources = {"v.c": "int answer(void) { return 0; }", "include/v.h": header}
    needs = ("-Wl,--no-as-needed", stub)
    vendor_built(arm_tools, folder / "vendor", sources, "libv.so", link_flags=needs)
    main = "#include <v.h>\nint main(void) { return answer(); }"
    user_project(folder, "prebuilt: {vendor: {path: vendor}}\ntests: [app]", main, suffix="c")
    return write_files(folder, {"build/compile_commands.json": _THEIRS})


def test_a_bundle_names_what_the_board_must_have_and_leaves_the_projects_files(project):
    said = crossarm("-C", project, "bundle").stderr
    assert "the board must have libz.so.1\n" in said
    assert "Packaging vendor" in said
    assert (project / "build/compile_commands.json").read_text() == _THEIRS


@pytest.mark.parametrize(("command", "status"), [("run", 127), ("test", 1)])
def test_what_only_the_substitutes_lack_is_not_blamed_on_the_stage(project, command, status):
    done = crossarm("-C", project, command, status=status)
    assert "rpi4/debian12 has libz.so.1, but what stands in" in done.stdout + done.stderr
    assert "ship it" not in done.stdout + done.stderr


@pytest.mark.long
def test_a_program_from_elsewhere_is_led_to_the_script_that_runs_it(project):
    done = crossarm("-C", project, "run", stage_of(project, "rpi4") / "bin/app", status=2)
    assert "toolchain/bin/crossarm-run" in done.stderr
