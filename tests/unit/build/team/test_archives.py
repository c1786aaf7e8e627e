"""Archives that would write or point outside a package's folder."""

import io
import os
import random
import tarfile
from contextlib import suppress

import pytest

from orchestrator.packages.remote import members

KINDS = {
    "file": tarfile.REGTYPE,
    "setuid": tarfile.REGTYPE,
    "folder": tarfile.DIRTYPE,
    "link": tarfile.SYMTYPE,
    "hard": tarfile.LNKTYPE,
    "pipe": tarfile.FIFOTYPE,
}


def packed(path, entries):
    with tarfile.open(path, "w:gz") as archive:
        for entry in entries:
            kind, name, *target = entry.split()
            member = tarfile.TarInfo(name)
            member.type, member.linkname = KINDS[kind], "".join(target)
            member.mode = 0o4755 if kind == "setuid" else 0o755
            archive.addfile(member, io.BytesIO())
    return path


def test_an_ordinary_package_passes(tmp_path):
    entries = ["folder .", "file lib/a.so.1", "link lib/a.so a.so.1", "link bin/a ../lib/a.so"]
    entries += ["hard lib/b.so lib/a.so.1", "link lib64 lib", "folder share"]
    assert members.objection(packed(tmp_path / "a.tgz", entries)) is None


@pytest.mark.parametrize(
    "entries",
    [
        ["file ../a"],
        ["file /a"],
        ["link lib/a ../../b"],
        ["link a /b"],
        ["link a/up ..", "link b a/up/.."],
        ["link a b", "file a/c"],
        ["link a b", "file ./a"],
        ["link . a"],
        ["hard a ../b"],
        ["link a/b ../c", "hard d a/b"],
        ["pipe a"],
        ["setuid a"],
    ],
    ids=", ".join,
)
def test_a_way_out_is_refused(tmp_path, entries):
    assert members.objection(packed(tmp_path / "a.tgz", entries))


def test_a_broken_or_endless_archive_is_refused(tmp_path, monkeypatch):
    path = packed(tmp_path / "a.tgz", [f"file {number}" for number in range(200)])
    monkeypatch.setattr(members, "MOST_MEMBERS", 199)
    assert "more than 199 files" in members.objection(path)
    path.write_bytes(path.read_bytes()[:200])
    assert "corrupt" in members.objection(path)


def test_whatever_passes_stays_inside_when_unpacked_as_conan_does(tmp_path):
    chance, passed = random.Random(8), 0

    def path(parts):
        return "/".join(chance.choices(parts, k=chance.randint(1, 3)))

    for number in range(600):
        kinds = chance.choices(["file", "link", "link", "hard", "folder"], k=3)
        entries = [f"{kind} {path('abc.')} {path(['a', 'b', '..'])}" for kind in kinds]
        if members.objection(archive := packed(tmp_path / "a.tgz", entries)):
            continue
        passed += 1
        folder = tmp_path / str(number) / "a/b/package"
        with tarfile.open(archive) as opened, suppress(OSError):
            opened.extraction_filter = lambda member, _: member
            opened.extractall(folder)
        for each in (tmp_path / str(number)).rglob("*"):
            is_inside = f"{os.path.realpath(each)}/".startswith(f"{folder}/")
            assert is_inside or each in folder.parents, entries
    assert passed > 30
