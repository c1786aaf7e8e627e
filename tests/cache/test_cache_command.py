"""`crossarm cache`, on caches that are filled as builds fill them."""

import hashlib
import json
import os
import re
import sqlite3
import time
from contextlib import closing

import conan
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.cache import prune as pruning
from orchestrator.cache import verify
from orchestrator.cache.inventory import inventory
from orchestrator.cache.prune import Limits
from orchestrator.config.archives import Origin
from orchestrator.host import cache, download
from orchestrator.host.errors import InputError
from orchestrator.host.progress import Progress
from orchestrator.packages import conan_store, origins
from tests.support.context import context
from tests.support.projects import CHECKOUT, crossarm, write_files
from tests.support.seeded import seeded

DAY = 86400
HEX = "0123456789abcdef"


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSARM_HOME", str(tmp_path / "home"))
    return context().cache.folder()


def tool(name, days_ago=0):
    path = context().cache.folder("tools", name)
    context().cache.filled(
        path, name, Progress(), lambda it: (it / "f").write_bytes(os.urandom(100_000))
    )
    for each in (path, cache.lock_of(path)):
        os.utime(each, (time.time() - days_ago * DAY,) * 2)
    return path


def downloaded(tmp_path):
    (file := tmp_path / "file").write_bytes(b"content")
    sha256 = hashlib.sha256(b"content").hexdigest()
    return download.fetch(context().cache, "file", sha256, lambda: [file.as_uri()], Progress(), "")


def prune(**limits):
    return pruning.prune(Limits(**limits), context(), wait=False)


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_without_limits_only_leftovers_go(root, tmp_path):
    leftovers = [
        f"downloads/s/{HEX * 4}.part",
        "downloads/tmpab_12345/checkout/f",
        f"bazel/{HEX}/output/f",
        "tools/.unpack-ab_12345/f",
        "tools/half/f",
        ".install-ab_12345/root/f",
        f"conan/p/b/kerne{HEX[:13]}/b/f",
        f"conan/p/t/kerne{HEX[:13]}/e/f",
    ]
    kept = [tool("old", 400), downloaded(tmp_path), root / f"ccache/a/b/{HEX * 2}"]
    write_files(root, dict.fromkeys([*leftovers, "tools/.half.lock", kept[2]], "x"))
    checkout = Origin(write_files(tmp_path / "checkout", {"a.c": ""}))
    archive = download.stored(context().cache, origins.stored(checkout, context()))
    prune()
    assert [name for name in (*leftovers, archive) if (root / name).exists()] == []
    assert all(path.exists() for path in kept)
    assert download.stored(context().cache, origins.stored(checkout, context())).exists()


@pytest.mark.parametrize(
    ("limits", "left"),
    [
        ({"seconds_unused": 20 * DAY}, ["new", "used"]),
        ({"seconds_unused": 40 * DAY}, ["new", "old", "used"]),
        ({"size": 250_000}, ["new", "used"]),
        ({"size": 150_000}, ["used"]),
        ({"everything": True}, []),
    ],
)
def test_the_least_recently_used_go_first(root, limits, left):
    for name, days_ago in {"new": 1, "old": 30, "older": 50, "used": 60}.items():
        tool(name, days_ago)
    cache._found_sound.clear()
    context().cache.filled(root / "tools/used", "", Progress(), pytest.fail)
    prune(**limits)
    assert sorted(path.name for path in root.glob("tools/[!.]*")) == left
    assert len(list(root.glob("tools/.*"))) == 2 * len(left)


def test_every_log_that_crossarm_names_can_be_pruned(root):
    code = "".join(path.read_text() for path in (CHECKOUT / "orchestrator").rglob("*.py"))
    names = re.findall(r'cache\.folder\("logs", f?"([^"]+)"', code)
    assert names
    write_files(root / "logs", dict.fromkeys(names, ""))
    prune(everything=True)
    assert list((root / "logs").iterdir()) == []


def test_a_sysroots_choice_of_packages_outlasts_any_limit(root):
    write_files(root, {f"sysroots/choice-{HEX}.json": "{}"})
    assert prune(seconds_unused=0, size=0)[0] == []


def test_other_things_in_the_same_folder_stay(root, tmp_path):
    areas = "tools downloads downloads/s logs conan conan/p conan/p/b ccache bazel zig containers"
    theirs = [f"{area}/{name}" for area in areas.split() for name in ("notes.txt", "mine/f")]
    write_files(root, dict.fromkeys([*theirs, "../thesis.tex", "ccache/ccache.conf"], "theirs"))
    context().cache.folder()
    before = everything_in(tmp_path)
    tool("ours")
    assert [item.name for item in prune(everything=True)[0] if item.size] == ["ours"]
    assert everything_in(tmp_path) == before


@pytest.mark.parametrize(
    "link",
    [
        *("", "tools", "tools/gcc", "downloads", "downloads/s", "ccache", "ccache/a"),
        *("bazel", f"bazel/{HEX}", "conan", "conan/p", "conan/p/b", f"conan/p/b/a{HEX[:13]}"),
    ],
)
def test_nothing_behind_a_link_is_removed(root, tmp_path, monkeypatch, link):
    lookalikes = [
        "tools/gcc/.crossarm-complete",
        f"downloads/s/{HEX * 4}",
        f"ccache/a/b/{HEX * 2}",
        f"bazel/{HEX}/f",
        f"conan/p/b/a{HEX[:13]}/b/f",
    ]
    other = write_files(tmp_path / "other", dict.fromkeys([*lookalikes, ".crossarm-in-use"], ""))
    monkeypatch.setenv("CCACHE_DIR", str(other / "ccache"))
    (root / link).parent.mkdir(parents=True, exist_ok=True)
    (root / link).symlink_to(other / link)
    before = everything_in(other)
    prune(everything=True)
    assert everything_in(other) == before


def test_conans_index_cannot_lead_outside(root, tmp_path):
    theirs = write_files(tmp_path / "theirs", {"b/f": ""})
    (root / "conan/p").mkdir(parents=True)
    (root / "conan/p/link").symlink_to(theirs)
    (root / "conan/version.txt").write_text(conan.__version__)
    assert conan_store.entries(root / "conan") == []  # and Conan has started its index

    def mislead():
        with closing(sqlite3.connect(root / "conan" / conan_store.INDEX)) as index, index:
            index.execute("REPLACE INTO recipes VALUES ('a/1', '1', 'a', 1, 1)")
            for n, place in enumerate((str(theirs), "../../../../theirs", "link", "link/b")):
                row = "('a/1', '1', ?, '1', ?, 1, NULL, 1)"
                index.execute(f"REPLACE INTO packages VALUES {row}", (f"{n:040}", place))
        (root / "conan/p/a").mkdir(exist_ok=True)
        listed = conan_store.listing(root / "conan")
        assert len(listed.entries) + len(listed.folderless) == 5

    mislead()
    verify.repair(verify.verify(context()), context(), wait=False)
    for limits in ({}, {"size": 0}, {"everything": True}):
        mislead()
        prune(**limits)
    assert (theirs / "b/f").exists()


def test_verifying_reads_what_a_build_trusts_and_passes_nothing_unread(root, tmp_path):
    sound, rotten, linked, file = (
        tool("sound"),
        tool("rotten"),
        tool("linked"),
        downloaded(tmp_path),
    )
    cache.record_of(linked).unlink()
    for path in (rotten / "f", file):
        path.write_bytes(bytes(path.stat().st_size))
        os.utime(path, (0, 0))
    assert cache.damage(rotten) is None
    report = json.loads(crossarm("cache", "verify", "--format", "json", status=1).stdout)
    assert {each["path"] for each in report["damaged"]} == {str(rotten), str(file)}
    assert [each["name"] for each in report["not_checked"]] == ["linked"]
    verify.repair(verify.verify(context()), context(), wait=False)
    assert {item.path for item in inventory(context().cache)} == {sound, linked}


def test_sizes_are_shown_and_a_dry_run_removes_nothing(root):
    path = tool("gcc")
    shown = json.loads(crossarm("cache", "--format", "json").stdout)
    assert (shown["version"], [each["kind"] for each in shown["kinds"]]) == (1, ["tools"])
    assert 100_000 < shown["bytes"] < 200_000
    assert "would remove 1" in crossarm("cache", "prune", "--all", "--dry-run").stdout
    assert cache.is_filled(path)


def test_no_cache_is_made_by_pruning(root):
    assert "removed 0 bytes" in crossarm("cache", "prune").stdout
    assert not root.parent.exists()


def test_an_option_of_another_action_is_refused(root):
    assert "cache prune --all" in crossarm("cache", "--all", status=2).stderr


def test_amounts_as_people_write_them():
    assert list(map(pruning.bytes_in, ("0", "1.5G", "2 GiB", "10mb"))) == [0, 1.5e9, 2 << 30, 1e7]
    assert list(map(pruning.seconds_in, ("12h", "2", "1 week"))) == [DAY / 2, 2 * DAY, 7 * DAY]
    with pytest.raises(InputError, match="not a size"):
        pruning.bytes_in("20")  # which, taken as bytes, would empty the cache


@seeded()
@given(st.text("0123456789.-+ edhwGMiB²n", max_size=8))
def test_an_amount_is_a_number_or_a_clear_error(text):
    for read in (pruning.bytes_in, pruning.seconds_in):
        try:
            amount = read(text)
        except InputError:
            continue
        assert 0 <= amount < float("inf")
