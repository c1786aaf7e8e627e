"""What may be replaced, and how."""

import json
import os
import random
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from orchestrator.build import build_folder, compile_commands
from orchestrator.build.report_seal import REPORT
from orchestrator.host import output_folder, outputs, records
from orchestrator.host.errors import InputError
from orchestrator.host.output_folder import File, Link, OutputFolder
from orchestrator.host.outputs import OutputState
from orchestrator.host.progress import Progress
from orchestrator.host.seals import Seal
from tests.support.context import context
from tests.support.projects import write_files

OURS = REPORT.in_json('{"a": 1}') + "\n"
NEWER = REPORT.in_json('{"a": 2}') + "\n"
FORMS = {
    "json": (REPORT.in_json, '{\n  "a": "0000000000000000"\n}', json.loads),
    "one-line": (REPORT.in_json, json.dumps({"a": OURS}), json.loads),
    "sarif": (REPORT.in_sarif, '{\n  "runs": []\n}', json.loads),
    "xml": (REPORT.in_xml, "<a>é\r\r\n</a>", ElementTree.fromstring),
    "yaml": (REPORT.in_yaml, "a: 1", yaml.safe_load),
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text=NEWER, force=False):
    outputs.check_file(Path(name), "--json", REPORT.recognise, force=force)
    outputs.write_file(Path(name), text, REPORT.recognise, Progress(), force=force)


@pytest.mark.parametrize("form", FORMS)
def test_a_seal_outlives_a_checkout_and_no_edit(form):
    seal, text, parse = FORMS[form]
    sealed, path, chance = seal(text), Path("file"), random.Random(form)
    parse(sealed)
    for same in (sealed, sealed + "\n", sealed.replace("\n", "\r\n")):
        path.write_bytes(same.encode())
        assert REPORT.recognise(path) is OutputState.OWN
    assert Seal("other", bool).recognise(path) is OutputState.DIFFERENT
    for _ in range(200):
        at = chance.randrange(len(sealed) + 1)
        path.write_bytes((sealed[:at] + "~" + sealed[at + chance.randrange(3) :]).encode())
        assert REPORT.recognise(path).is_refused


@pytest.mark.parametrize(
    "text",
    [
        "name: app\n",
        "\n",
        '{"version": 1, "cells": []}',
        '<testsuites><testsuite><testcase name="a"/></testsuite></testsuites>',
        '<testsuites><testsuite><testcase name="crossarm build"/></testsuite><testsuite/></testsuites>',  # noqa: E501
        '{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "CodeQL"}}}]}',
        json.dumps({"runs": [{"tool": {"driver": {"name": n}}} for n in ("crossarm", "CodeQL")]}),
        "[" * 100_000,
        "\0\x7fELF",
        OURS.replace(": 1", ": 3"),
    ],
    ids=range(10),
)
def test_anything_else_is_refused_by_name_until_forced(text):
    Path("theirs").write_text(text)
    Path("link").symlink_to("theirs")
    for name in ("theirs", "link"):
        with pytest.raises(InputError, match=f"^{name} .* left alone"):
            write(name)
    assert Path("theirs").read_text() == text
    write("link", force=True)
    assert Path("theirs").read_text() == NEWER
    assert sorted(map(str, Path().iterdir())) == ["link", "theirs"]


def test_a_file_that_appears_during_the_work_is_refused_too():
    outputs.check_file(Path("file"), "--json", REPORT.recognise, force=False)
    Path("file").write_text("mine")
    with pytest.raises(InputError, match="did not write it"):
        outputs.write_file(Path("file"), OURS, REPORT.recognise, Progress(), force=False)


def test_a_link_stays_and_a_second_name_keeps_the_old_bytes():
    Path("link").symlink_to("deep/file")
    write("link", OURS)
    os.link("deep/file", "kept")
    Path("kept").chmod(0o640)
    write("link")
    assert (Path("link").is_symlink(), Path("link").read_text()) == (True, NEWER)
    assert Path("link").stat().st_mode & 0o777 == 0o640
    assert Path("kept").read_text() == OURS


def test_an_empty_file_is_filled_for_whoever_holds_it_open():
    with Path("file").open("w+") as file:
        write("file")
        assert file.read() == NEWER


def test_streams_are_written_and_a_log_behind_one_keeps_its_lines():
    write("/dev/null")
    outputs.check_apart({"--json": Path("/dev/null"), "--junit": Path("/dev/null")})
    with Path("log").open("w", buffering=1) as log:
        log.write("before\n")
        write(f"/dev/fd/{log.fileno()}")
        log.write("after\n")
    assert Path("log").read_text() == f"before\n{NEWER}after\n"
    os.mkfifo("pipe")
    with subprocess.Popen(["cat", "pipe"], stdout=subprocess.PIPE, text=True) as reader:
        write("pipe")
        assert reader.stdout.read() == NEWER


def test_no_copy_takes_anothers_place():
    for text in ("first", "second"):
        Path("file").write_text(text)
        outputs.keep_copy(Path(), "file")
    assert [p.read_text() for p in sorted(Path(outputs.COPIES).glob("file*"))] == [
        "first",
        "second",
    ]


def folder(force=False):
    return OutputFolder(Path("out"), ".record", outputs.never_ours, force)


FIRST = {"a": File(b"1"), "bin/b": File(b"1", 0o755), "bin/link": Link(Path("b"))}


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("a", "echo mine >>a"),
        ("a", "rm a && mkdir a"),
        ("a", "rm a && ln -s ../elsewhere a"),
        ("bin/b", "echo mine >bin/b"),
        ("bin/link", "ln -sf ../a bin/link"),
        ("new", "echo mine >new"),
    ],
)
def test_one_change_in_a_folder_stops_every_write_and_removal(name, change):
    def listing():
        return subprocess.check_output(["ls", "-liR", "--full-time", "out"])

    folder().write(FIRST, Progress())
    subprocess.run(change, shell=True, cwd="out", check=True)
    before, second = listing(), {"a": File(b"2"), "new": File(b"2")}
    with pytest.raises(InputError, match=f"out/{name} "):
        folder().write(second, Progress(), remove=FIRST)
    assert listing() == before
    folder(force=True).write(second, Progress(), remove=FIRST)
    assert {p.name: p.read_text() for p in Path("out").rglob("[!.]*") if p.is_file()} == {
        "a": "2",
        "new": "2",
    }


def test_a_folder_is_still_ours_after_a_write_that_was_cut_short(monkeypatch):
    folder().write(FIRST, Progress())
    put, second = output_folder._put, {"a": File(b"2"), "bin/b": File(b"2")}
    with monkeypatch.context() as patched:
        patched.setattr(output_folder, "_put", lambda *each: [put(*each), 1 / 0])
        with pytest.raises(ZeroDivisionError):
            folder().write(second, Progress())
    folder().write(FIRST, Progress())
    assert Path("out/a").read_text() == "1"


def test_a_record_removes_nothing_outside_its_folder():
    folder().write(FIRST, Progress())
    Path("out/bin").rename("moved")
    Path("out/bin").symlink_to("../moved")
    Path("mine").write_text("1")
    known = folder().recorded()
    records.write(Path("out/.record"), {"checksums": known | {"../mine": known["a"]}})
    folder(force=True).write({}, Progress(), remove=folder().recorded())
    assert Path("mine").exists()
    assert Path("moved/b").exists()


@pytest.mark.parametrize(
    ("made", "is_ours"),
    [
        ("true", True),
        ("mkdir -p cell/stage && touch cell/output.log", True),
        ("mkdir -p cell/logs && echo conan >cell/logs/dependencies.log", True),
        ("mkdir -p cell/logs && echo a | tee cell/logs/download.log >cell/logs/upload.log", True),
        ("mkdir disk && ln -s disk cell", True),
        (f"mkdir cell && echo '{OURS}' >cell/report.json", True),
        ("mkdir -p cell/logs && echo mine >cell/logs/compiling.log", False),
        ("mkdir -p cell/cmake && echo mine >cell/cmake/CMakeCache.txt", False),
        ("mkdir cell disk && ln -s ../disk cell/toolchain", False),
        ("mkdir disk && echo mine >disk/.env && ln -s disk cell", False),
        ("ln -s unplugged cell", False),
        ("echo mine >cell", False),
    ],
)
def test_a_build_folder_is_taken_only_if_nothing_can_be_lost(made, is_ours):
    subprocess.run(made, shell=True, check=True)
    if not is_ours:
        with pytest.raises(InputError, match=r"^cell exists"):
            build_folder.claim(Path("cell"))
        assert not Path("cell/.crossarm-build").exists()
        build_folder.check(Path("cell"), force=True)
    build_folder.claim(Path("cell"))
    assert Path("cell/.crossarm-build").exists()


def test_the_folder_for_docker_is_checked_too():
    write_files(Path(), {"build/docker/cell/Dockerfile": "mine"})
    build_folder.check(Path("build/cell"))
    with pytest.raises(InputError, match="build/docker/cell exists"):
        build_folder.check(Path("build/cell"), with_docker=True)


def test_compile_commands_follow_the_builds_until_somebody_edits_them():
    path = Path("build", compile_commands.NAME)
    compile_commands.publish("[1]", path.parent, context().cache)
    with compile_commands.kept(path.parent):
        compile_commands.publish("[2]", path.parent, context().cache)
    assert path.read_text() == "[1]"
    compile_commands.publish("[3]", path.parent, context().cache)
    assert path.read_text() == "[3]"
    path.write_text("[3, 4]")
    compile_commands.publish("[5]", path.parent, context().cache)
    assert path.read_text() == "[3, 4]"


def test_a_link_to_other_compile_commands_stays_a_link():
    write_files(Path(), {"build/own/commands.json": "[]\n"})
    (path := Path("build", compile_commands.NAME)).symlink_to("own/commands.json")
    with compile_commands.kept(path.parent):
        compile_commands.publish("[1]", path.parent, context().cache)
    assert (path.is_symlink(), path.read_text()) == (True, "[]\n")
