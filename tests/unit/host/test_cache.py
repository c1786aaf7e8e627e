import shutil
import threading

import pytest

from orchestrator.host import cache
from orchestrator.host.errors import InputError
from orchestrator.host.progress import Progress
from tests.support.context import context


def test_an_interrupted_fill_leaves_nothing_to_be_reused(tmp_path):
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        context().cache.filled(tmp_path / "x", "x", Progress(), interrupted)
    folder = context().cache.filled(
        tmp_path / "x", "x", Progress(), lambda it: (it / "whole").touch()
    )
    assert [path.name for path in folder.glob("[!.]*")] == ["whole"]


def test_rivals_fill_a_folder_once(tmp_path):
    fills, start = [], threading.Barrier(4)

    def rival():
        start.wait()
        context().cache.filled(tmp_path / "x", "x", Progress(), fills.append)

    threads = [threading.Thread(target=rival) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(fills) == 1


def fill(folder):
    (folder / "bin").mkdir()
    (folder / "bin/tool").write_text("sound")
    (folder / "link").symlink_to("bin/tool")


def filled_by_a_later_run(path):
    """Whether it had to be filled."""
    cache._found_sound.clear()
    fills = []
    context().cache.filled(path, "x", Progress(), lambda folder: fills.append(fill(folder)))
    return bool(fills)


@pytest.mark.parametrize(
    "harm",
    [
        lambda folder: (folder / "bin/tool").unlink(),
        lambda folder: (folder / "bin/tool").write_text(""),
        lambda folder: (folder / "bin/tool").write_text("SOUND"),
        lambda folder: (folder / "link").unlink(),
        lambda folder: shutil.rmtree(folder / "bin"),
        lambda folder: cache.record_of(folder).write_text('{"format": 1, "files": {"a": 1}}'),
        lambda folder: cache.record_of(folder).write_bytes(b"\xff\0"),
    ],
)
def test_a_damaged_folder_is_filled_again(tmp_path, harm):
    assert filled_by_a_later_run(tmp_path / "x")
    harm(tmp_path / "x")
    assert filled_by_a_later_run(tmp_path / "x")
    assert (tmp_path / "x/link").read_text() == "sound"


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: (folder / "bin/tool").touch(),
        lambda folder: (folder / "added").touch(),
        lambda folder: cache.record_of(folder).unlink(),  # as for one linked in from another cache
    ],
)
def test_a_sound_folder_is_kept(tmp_path, change):
    filled_by_a_later_run(tmp_path / "x")
    change(tmp_path / "x")
    assert not filled_by_a_later_run(tmp_path / "x")


@pytest.mark.parametrize("name", ["my cache", "a;b", "a$b", "it's"])
def test_a_cache_path_that_tools_would_split_is_refused(monkeypatch, tmp_path, name):
    monkeypatch.setenv("CROSSARM_HOME", str(tmp_path / name))
    with pytest.raises(InputError, match="split or expand") as error:
        _ = context().settings.home
    assert "CROSSARM_HOME" in error.value.hint


@pytest.mark.parametrize("jobs", ["0", "-1", "two", "²"])
def test_a_bad_job_count_is_refused(monkeypatch, jobs):
    monkeypatch.setenv("CROSSARM_JOBS", jobs)
    with pytest.raises(InputError, match="CROSSARM_JOBS"):
        context().settings.jobs()
