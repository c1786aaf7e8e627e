"""On a board with musl, it is glibc that is foreign."""

from dataclasses import replace

import pytest

from orchestrator.audit.engine import audit_paths
from orchestrator.audit.findings import Severity
from orchestrator.audit.report import as_text
from orchestrator.config.manifest import parse_manifest
from orchestrator.config.targets import find_target
from orchestrator.packages.prebuilt.inspection import inspect
from tests.support import fixtures
from tests.support.context import context

SOURCES = {
    "libc.c": "int puts(const char *text) { return 0; }",
    "use.c": 'int puts(const char *); int use(void) { return puts("a"); }',
    "main.c": "int main(void) { return 0; }",
}
FOR_MUSL = (
    "library libc.so -nostdlib libc.c; library {0} -nostdlib use.c $OUT/libc.so; rm $OUT/libc.so"
)


@pytest.fixture
def musl_board():
    musl = replace(find_target("azure-sphere").system, userland=None)
    return replace(find_target("rpi4"), system=musl)


@pytest.mark.parametrize(
    ("script", "severity", "says"),
    [
        (FOR_MUSL.format("libuse.so"), Severity.NOTE, "could not tell"),
        ("library libuse.so use.c", Severity.ERROR, "built for glibc, and rpi4/"),
        ("program app main.c", Severity.ERROR, "built for glibc"),
        ("compile -static -o $OUT/app main.c", None, "audited 1 file"),
    ],
)
def test_the_audit_holds_files_to_musl(musl_board, arm_tools, tmp_path, script, severity, says):
    report = audit_paths([fixtures.build(tmp_path, arm_tools, SOURCES, script)], musl_board)
    found = [(each.rule, each.severity) for each in report.findings if each.rule != "not-checked"]
    assert found == [("c-library", severity)] * bool(severity), as_text(report)
    assert says in as_text(report)


def test_a_prebuilts_flavour_follows_the_boards_c_library(musl_board, arm_tools, tmp_path):
    script = "mkdir $OUT/gnu $OUT/musl; library gnu/libuse.so use.c; "
    fixtures.build(tmp_path, arm_tools, SOURCES, script + FOR_MUSL.format("musl/libuse.so"))
    text = b"name: app\nprebuilt: {vendor: out}"
    manifest = parse_manifest(text, tmp_path)
    for target, folder in ((musl_board, "musl"), (find_target("rpi4"), "gnu")):
        found = inspect(manifest.prebuilts[0], manifest, target, context())
        assert [each.shown for each in found.linked] == [f"{folder}/libuse.so"]
