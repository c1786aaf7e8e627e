import os
import time

import pytest

from orchestrator.host import changes
from orchestrator.host.changes import Memo
from orchestrator.host.tree import BUILD_FOLDER_MARK, walk
from tests.support.projects import write_files


def rewrite_keeping_size_and_time(top):
    before = (top / "in/a").stat()
    (top / "in/a").write_text("B")
    os.utime(top / "in/a", ns=(before.st_atime_ns, before.st_mtime_ns))


def relink(top):
    (top / "in/dangling").unlink()
    (top / "in/dangling").symlink_to("elsewhere")


EDITS = {
    "rewritten": rewrite_keeping_size_and_time,
    "added": lambda top: (top / "in/new").touch(),
    "removed": lambda top: (top / "in/a").unlink(),
    "made executable": lambda top: (top / "in/a").chmod(0o755),
    "edited behind a link": lambda top: (top / "out/b").write_text("C"),
    "added behind a link": lambda top: (top / "out/new").touch(),
    "linked elsewhere": relink,
    "appeared behind a link": lambda top: (top / "in/nowhere").touch(),
}


@pytest.fixture
def top(tmp_path):
    write_files(tmp_path, {"in/a": "A", "out/b": "B"})
    for name, target in {"linked": "../out", "dangling": "nowhere", "up": ".."}.items():
        (tmp_path / "in" / name).symlink_to(target)
    time.sleep(0.03)
    return tmp_path


@pytest.mark.parametrize("edit", EDITS)
def test_a_result_is_recalled_until_any_of_its_files_changes(top, tmp_path_factory, edit):
    memo = Memo(tmp_path_factory.mktemp("memo") / "memo", "key")
    memo.keep(["result"], changes.snapshot(changes.source_tree(top / "in"), time.time_ns()))
    assert memo.recall() == ["result"]
    EDITS[edit](top)
    assert memo.recall() is None
    assert memo.last()[0] == ["result"]


def test_another_key_or_a_damaged_memo_recalls_nothing(tmp_path):
    (memo := Memo(tmp_path / "memo", "key")).keep("result")
    assert Memo(memo.file, "other").last() == (None, {})
    memo.file.write_bytes(memo.file.read_bytes().replace(b"result", b"RESULT"))
    assert memo.last() == (None, {})


@pytest.mark.parametrize("name", ["in", "in/a"])
def test_what_was_written_after_the_work_began_equals_nothing(top, name):
    since = (top / name).stat().st_ctime_ns
    signatures = [changes.signature(top / name, each) for each in (since, since, None)]
    assert len(set(signatures)) == 3


def test_a_source_tree_holds_what_a_walk_reads_and_nothing_of_git_or_a_build(top):
    write_files(top, {"in/.git/HEAD": "", f"in/cell/{BUILD_FOLDER_MARK}": ""})
    files = {path for path in changes.source_tree(top / "in") if not os.path.isdir(path)}  # noqa: PTH112
    assert files == {str(top / "in" / name) for name in walk(top / "in")}
    assert len(files) == 3
