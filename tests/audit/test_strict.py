"""A strict audit passes only what it read."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import sys
import tarfile
import zipfile

import pytest

from orchestrator.audit.engine import audit_paths
from orchestrator.audit.findings import Severity
from orchestrator.audit.packed import unread_in
from orchestrator.audit.report import as_text
from orchestrator.binary.arm.flow import roots
from orchestrator.binary.unpack import Limits
from orchestrator.config.targets import find_target
from orchestrator.config.waivers import Waiver
from orchestrator.host.compression import zstd
from tests.support import fixtures, models
from tests.support.projects import shell

SOURCES = {
    "main.c": "const char table[300000] = {1}; int main(int n, char **v) { return table[n]; }",
    "newer.c": """
        volatile int n;
        int main(void) {
            for (n = 0; n < 50; n++) {}
            __asm__ volatile(".arch armv8.1-a\\nldadd w0, w0, [sp]");
        }""",
}
AUDIT = (sys.executable, "-m", "orchestrator", "audit", "--target", "rpi4", "--strict")


def zipped(content, name="member"):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return packed.getvalue()


def tarred(content, name="member"):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        (entry := tarfile.TarInfo(name)).size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


PACKERS = {
    "zip": zipped,
    "tar": tarred,
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstd.compress,
    "nested": lambda content: zstd.compress(tarred(zipped(gzip.compress(content)))),
}


@pytest.fixture(scope="module")
def out(arm_tools, tmp_path_factory):
    script = "program app main.c; program newer newer.c"
    return fixtures.build(tmp_path_factory.mktemp("strict"), arm_tools, SOURCES, script)


@pytest.fixture
def release(out, tmp_path):
    (tmp_path / "release").mkdir()
    shutil.copy(out / "app", tmp_path / "release")
    return tmp_path / "release"


def audited(*paths, strict=True, **options):
    return audit_paths(paths, find_target("rpi4"), strict=strict, **options)


def assert_only_strict_fails(path, name):
    assert [each.severity for each in audited(path, strict=False).findings] == [Severity.NOTE]
    (finding,) = (report := audited(path)).findings
    assert (finding.rule, finding.files) == ("not-checked", (name,))
    assert report.failed(strict=True)


@pytest.mark.parametrize("kind", PACKERS)
def test_a_packed_file_is_judged_by_what_it_holds_whatever_its_name(release, kind):
    extra, pack = release / "extra", PACKERS[kind]
    for content in ((release / "app").read_bytes(), models.gguf()):
        extra.write_bytes(pack(content))
        assert_only_strict_fails(release, "extra")
    extra.write_bytes(whole := pack(b"cat\ndog\n" * 999))
    assert audited(release).findings == ()
    extra.write_bytes(whole[: len(whole) * 2 // 3])
    assert [each.rule for each in audited(release).findings] == ["damaged-file"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a", b"7z\xbc\xaf\x27\x1c" + bytes(30)),
        ("a", b"070701" + b"0" * 104),
        ("a", b"hsqs" + bytes(90)),
        ("a", lzma.compress(b"x", lzma.FORMAT_ALONE)),
        ("a", b"#!/bin/sh\ntail -n+3 $0 | tar xz; exit\n" + gzip.compress(b"x")),
        ("a", zipped(zipped(zipped(zipped(zipped(b"x")))))),
        ("a.br", b"has no magic number"),
    ],
    ids=["7z", "cpio", "squashfs", "lzma", "installer", "too deep", "brotli"],
)
def test_what_cannot_be_opened_is_no_pass(release, name, content):
    (release / name).write_bytes(content)
    assert_only_strict_fails(release, name)


def test_the_oldest_form_of_tar_is_no_pass(release):
    shell("tar", "--format=v7", "-czf", "old", "app", cwd=release)
    assert_only_strict_fails(release, "old")


def test_a_packed_file_beyond_the_limit_is_not_called_read(tmp_path):
    (path := tmp_path / "a").write_bytes(content := gzip.compress(bytes(1 << 16)))
    assert "not read to the end" in unread_in(path, "a", content, Limits(1000, 10))


def test_a_binary_in_a_container_cannot_hide_behind_a_header_s_name(out, tmp_path):
    with tarfile.open(path := tmp_path / "a.tar", "w") as archive:
        archive.add(out / "app", "app")
        archive.add(out / "newer", "tool.py")
    assert [each.files for each in audited(path).findings] == [("tool.py",)]


def test_a_link_to_a_header_that_is_not_unpacked_is_sound(release, tmp_path):
    (release / "a.h").write_text("int a;")
    (release / "b.h").symlink_to("a.h")
    shell("tar", "-cf", tmp_path / "a.tar", ".", cwd=release)
    assert audited(tmp_path / "a.tar").findings == ()


def test_links_count_as_read_when_what_they_lead_to_is(out, release):
    (release / "here").symlink_to(".")
    assert audited(release).findings == ()
    for target in ("absent", out):
        (release / "link").symlink_to(target)
        assert_only_strict_fails(release, "link")
        (release / "link").unlink()


def test_a_check_that_gave_up_is_waived_apart_from_its_rule(out, monkeypatch):
    for name in ("_MAIN_STEPS", "_MAIN_SPARE", "_RETRY_STEPS", "_RETRY_SPARE"):
        monkeypatch.setattr(roots, name, 5)
    assert_only_strict_fails(out / "newer", "newer")
    report = audited(out / "newer", waivers=[Waiver("not-checked", "newer", "Run on the board.")])
    assert not report.failed(strict=True), as_text(report)


def test_what_the_user_may_not_read_is_named(release):
    for name, mode in (("shut", 0o000), ("listed", 0o444)):
        (release / name).mkdir()
        (release / name / "file").touch()
        (release / name).chmod(mode)
    (release / "secret.h").touch(0o000)
    no_rights = ("setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all")
    done = shell(*no_rights * (os.getuid() == 0), *AUDIT, release, "--format=json", status=1)
    assert all(f'"{name}"' in done.stdout for name in ("shut", "listed", "secret.h"))


def test_a_low_limit_on_open_files_changes_no_verdict(release):
    for number in range(60):
        os.link(release / "app", release / f"tool-{number}")
    done = shell("sh", "-c", 'ulimit -n 24; exec "$@"', "-", *AUDIT, release)
    assert "audited 61 files for rpi4/debian12: no findings" in done.stdout
