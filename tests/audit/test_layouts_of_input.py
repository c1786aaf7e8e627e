"""Which files share a process, and whose libraries serve them."""

import os
import shutil
import tarfile
from dataclasses import replace

import pytest

from orchestrator.audit.engine import audit_paths, judge
from orchestrator.audit.findings import Severity
from orchestrator.audit.subject import open_subject
from orchestrator.config.targets import find_target
from orchestrator.contract.version import Version
from orchestrator.host.errors import InputError
from tests.audit.examples.sources import CHAIN
from tests.support.fixtures import TARGET, audit, build, findings_of

SOURCES = CHAIN | {
    "module.c": "int outer(int), Py_Main(); int PyInit_fast() { return outer(Py_Main()); }",
    "random.c": "int getentropy(void *, long); int main(int n) { return getentropy(&n, 1); }",
}
SCRIPT = """
library libstep.so step.c
library libouter.so outer.c -lstep -Wl,-rpath,'$ORIGIN'
library fast.abi3.so module.c -louter -Wl,-rpath,'$ORIGIN/../fast.libs'
compile -o $OUT/app main.c -L$OUT -louter -Wl,-rpath,'$ORIGIN/../lib'
compile -o $OUT/pathless main.c -L$OUT -louter
program random random.c
"""


@pytest.fixture(scope="module")
def built(arm_tools, tmp_path_factory):
    return build(tmp_path_factory.mktemp("layouts"), arm_tools, SOURCES, SCRIPT)


@pytest.fixture
def lay_out(built, tmp_path):
    def copy(*paths):
        for path in (tmp_path / "tree" / path for path in paths):
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(built / path.name, path)
        return tmp_path / "tree"

    return copy


def processes(path):
    with open_subject([path], find_target(TARGET)) as subject:
        assert judge(subject).findings == ()
        return sorted([module.name for module in process.modules] for process in subject.processes)


def test_each_program_is_a_process(lay_out):
    tree = lay_out("bin/app", "bin/random", "lib/libouter.so", "lib/libstep.so")
    assert processes(tree) == [["bin/app", "lib/libouter.so", "lib/libstep.so"], ["bin/random"]]


def test_flavours_are_kept_apart(lay_out):
    flavours = [[f"{name}/libouter.so", f"{name}/libstep.so"] for name in ("neon", "sve")]
    assert processes(lay_out(*flavours[0], *flavours[1])) == flavours


def test_a_named_program_brings_its_libraries(lay_out):
    tree = lay_out("bin/app", "lib/libouter.so", "lib/libstep.so")
    assert processes(tree / "bin/app") == [["app", "../lib/libouter.so", "../lib/libstep.so"]]


@pytest.mark.parametrize("packing", ["gztar", "zip"])
def test_a_packed_stage_reads_as_the_folder(lay_out, tmp_path, packing):
    tree = lay_out("bin/app", "lib/libouter.so", "lib/libstep.so")
    packed = shutil.make_archive(tmp_path / "stage", packing, tree)
    assert processes(tmp_path / packed) == processes(tree)


def test_a_tree_for_the_root_folder_needs_no_search_path(lay_out):
    libraries = [f"usr/lib/aarch64-linux-gnu/lib{name}.so" for name in ("outer", "step")]
    assert processes(lay_out("usr/bin/pathless", *libraries)) == [["usr/bin/pathless", *libraries]]


def test_a_library_path_stands_in_for_a_search_path(lay_out):
    tree = lay_out("pathless", "lib/libouter.so", "lib/libstep.so")
    assert audit(tree).failed()
    with open_subject([tree], find_target(TARGET), library_path=[tree / "lib"]) as subject:
        assert judge(subject).findings == ()


@pytest.mark.parametrize(
    ("metadata", "severity"), [("", Severity.ERROR), ("Requires-Dist: step", Severity.WARNING)]
)
def test_a_wheel_may_count_on_the_wheels_it_requires(lay_out, tmp_path, metadata, severity):
    tree = lay_out("fast/fast.abi3.so", "fast.libs/libouter.so")
    (tree / "fast-1.dist-info").mkdir()
    (tree / "fast-1.dist-info/WHEEL").touch()
    (tree / "fast-1.dist-info/METADATA").write_text(metadata)
    wheel = tmp_path / shutil.make_archive(tmp_path / "fast", "zip", tree)
    assert [(f.rule, f.severity) for f in audit(wheel).findings] == [("missing-library", severity)]


def test_a_link_in_a_tarball_does_not_reach_this_machine(lay_out, built, tmp_path):
    tree = lay_out("bin/app", "lib/libouter.so")
    (tree / "lib/libstep.so").symlink_to(built / "libstep.so")
    with tarfile.open(tmp_path / "stage.tar", "w") as tarball:
        tarball.add(tree, ".")
    assert findings_of(audit(tmp_path / "stage.tar"), "missing-library")


def test_a_sysroot_supplies_the_boards_own_libraries(lay_out, built, arm_tools, tmp_path):
    tree = lay_out("bin/pathless")
    root = tmp_path / "root"
    for folder in ("lib", "etc", "vendor"):
        (root / folder).mkdir(parents=True)
    shutil.copy(next(arm_tools.sysroot.glob("lib*/libc.so.6")), root / "lib")
    shutil.copy(built / "libouter.so", root / "vendor/real.so")
    (root / "vendor/libouter.so").symlink_to("/vendor/real.so")
    assert audit(tree, sysroot=root).failed()
    (root / "etc/ld.so.conf").write_text("include ld.so.conf\n/vendor\n")
    assert audit(tree, sysroot=root).findings == ()
    with pytest.raises(InputError, match=r"holds no libc\.so\.6"):
        audit(tree, sysroot=tree)


@pytest.mark.parametrize(("glibc", "fails"), [("2.24", True), ("2.27", False), ("2.50", False)])
def test_a_system_without_a_table_is_judged_by_its_numbers(built, glibc, fails):
    known = find_target(TARGET)
    system = replace(known.system, name="other", glibc=Version.parse(glibc))
    report = audit_paths([built / "random"], replace(known, system=system))
    assert [f.rule for f in report.findings] == ["symbol-version"] * fails + ["not-checked"]


def test_pipes_and_looping_folders_are_passed_over(lay_out):
    tree = lay_out("random")
    os.mkfifo(tree / "libpipe.so")
    (tree / "again").symlink_to(".")
    assert processes(tree) == [["random"]]


def test_a_deb_may_count_on_the_packages_it_depends_on(lay_out, arm_tools, tmp_path):
    tree = lay_out("usr/bin/pathless", "usr/lib/libouter.so")
    script = f"""
        echo 2.0 >debian-binary; tar czf control.tar.gz debian-binary
        tar czf data.tar.gz -C {tree} .
        $AR rcS $OUT/app.deb debian-binary control.tar.gz data.tar.gz
        """
    (finding,) = audit(build(tmp_path, arm_tools, {}, script) / "app.deb").findings
    assert (finding.severity, finding.files) == (Severity.WARNING, ("usr/lib/libouter.so",))
