import hashlib
import random

import pytest

from orchestrator.host import download
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress
from tests.support.context import context
from tests.support.resuming_server import PIECE, serving_file

BODY = random.Random(1).randbytes(8 * PIECE + 5)
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture(autouse=True)
def pauses(tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSARM_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(download.time, "sleep", (taken := []).append)
    return taken


def fetched(*addresses):
    return download.fetch(
        context().cache, "x.tar", SHA256, lambda: addresses, Progress(), "hint"
    ).read_bytes()


def leave(content, suffix=".part"):
    download.files_by_hash(context().cache).mkdir(parents=True)
    download.stored(context().cache, SHA256).with_suffix(suffix).write_bytes(content)


@pytest.mark.parametrize(
    ("left", "ranges", "starts"),
    [
        (BODY[:1000], "honoured", [1000]),
        (BODY[:1000], "ignored", [1000]),
        (BODY[:1000], "early", [1000]),
        (BODY[:1000], "late", [1000, 0]),
        (BODY[:1000], "refused", [1000, 0]),
        (b"?" * 1000, "honoured", [1000, 0]),
        (BODY + b"more", "honoured", [len(BODY) + 4, 0]),
        (BODY, "honoured", []),
        (b"", "honoured", [0]),
    ],
    ids=lambda value: len(value) if isinstance(value, bytes) else None,
)
def test_what_an_earlier_run_left_is_used_if_it_is_right(left, ranges, starts):
    leave(left)
    with serving_file(BODY, ranges=ranges) as served:
        assert fetched(served.url) == BODY
    assert served.starts == starts
    assert not list(download.files_by_hash(context().cache).glob("*.part"))


def test_a_connection_that_keeps_dropping_gets_there():
    with serving_file(BODY, pieces_per_reply=1) as served:
        assert fetched(served.url) == BODY
    assert served.starts == list(range(0, len(BODY), PIECE))


def test_one_that_never_gets_further_is_given_up_and_the_next_mirror_goes_on():
    with (
        serving_file(BODY, pieces_per_reply=2, ranges="ignored") as poor,
        serving_file(BODY) as good,
    ):
        assert fetched(poor.url, good.url) == BODY
    assert len(poor.starts) == 5
    assert good.starts == [2 * PIECE]


@pytest.mark.parametrize("status", [408, 429, 500, 503])
def test_a_busy_server_is_asked_again_when_it_says(status, pauses):
    with serving_file(BODY, statuses=[status, status]) as served:
        assert fetched(served.url) == BODY
    assert pauses == [7, 7]


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_refusal_is_final_and_loses_nothing(status):
    leave(BODY[:1000])
    with serving_file(BODY, statuses=[status]) as served:
        with pytest.raises(WorkError, match=f"HTTP {status}"):
            fetched(served.url)
        assert fetched(served.url) == BODY
    assert served.starts == [1000, 1000]


@pytest.mark.parametrize("stored", [b"", BODY[:-1], b"?" + BODY[1:]], ids=len)
def test_a_damaged_file_is_fetched_again(stored):
    leave(stored, suffix="")
    with serving_file(BODY) as served:
        assert fetched(served.url) == BODY


def test_offline_no_server_is_asked_or_looked_up(monkeypatch, tmp_path):
    def looked_up():
        yield pytest.fail("an index was asked")

    monkeypatch.setenv("CROSSARM_OFFLINE", "1")
    with serving_file(BODY) as served:
        for attempt in (
            lambda: fetched(served.url),
            lambda: download.read(context().settings, served.url, 1 << 20),
            lambda: download.fetch(context().cache, "x.tar", SHA256, looked_up, Progress(), ""),
        ):
            with pytest.raises(WorkError, match=r"\.tar is not in the cache") as error:
                attempt()
            assert "crossarm lock --fetch" in error.value.hint
        (tmp_path / "x.tar").write_bytes(BODY)
        assert fetched(served.url, (tmp_path / "x.tar").as_uri()) == BODY
        assert fetched(served.url) == BODY
    assert served.starts == []
