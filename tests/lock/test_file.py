"""The lock's text: what is written is read back, and damage is never taken for a lock."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.config.lock import (
    MAX_BYTES,
    NAME,
    Entry,
    File,
    Kind,
    as_text,
    gathered,
    of_files,
    parse,
)
from orchestrator.host.errors import InputError
from orchestrator.lock import changes
from tests.support.locks import relock, write_manifest
from tests.support.projects import crossarm, shell
from tests.support.seeded import seeded

TEXTS = st.text("az09 \t\r\n\0\x1b\x7f\x85\u2028\ufeff\"'\\#=[]{},é😀", min_size=1, max_size=12)
HASHES = st.sampled_from(["0" * 64, "1" * 64, "ab" * 32])
VERSIONS = st.sampled_from(["", "1.0", "1:2.36-9+deb12u1~bpo"])
NAMES = TEXTS | st.sampled_from(["acl", "\n<<<<<<< ours", "\nformat = 2", '"\\\x7f'])
FILES = st.builds(File, NAMES, HASHES, VERSIONS, st.just("pool/a b.deb"), st.integers(0, 2))
USERS = st.lists(st.sampled_from(["rpi4/debian12", "native/x86_64", "é"]), min_size=1).map(tuple)


@st.composite
def entries(draw):
    kind = draw(st.sampled_from([Kind.RECIPE, Kind.SOURCE, Kind.PREBUILT, Kind.SYSROOT]))
    name, version, origin = draw(NAMES), draw(VERSIONS), draw(NAMES)
    files = draw(st.lists(FILES, max_size=3 * (kind is Kind.SYSROOT)))
    listed = of_files(kind, name, version, files)
    sha256 = listed.sha256 if files else draw(HASHES)
    return Entry(kind, name, version, sha256, origin, "", draw(USERS), listed.files)


def lock_of(found):
    return gathered([name for each in found for name in each.targets], found)


ENTRIES = st.lists(entries(), max_size=4)


@seeded(40)
@given(ENTRIES, st.randoms(use_true_random=False))
def test_what_is_written_is_read_back_whatever_its_order(found, random):
    text = as_text(lock_of(found))
    assert parse(text.encode()) == lock_of(found)
    assert as_text(lock_of(random.sample(found, len(found)))) == text


@seeded(40)
@given(ENTRIES, ENTRIES, ENTRIES)
def test_every_difference_is_told(shared, ours, theirs):
    old, new = lock_of(shared + ours), lock_of(shared + theirs)
    assert bool(changes.between(old, new)) == (old != new)
    assert changes.between(new, new) == []


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    folder = write_manifest(tmp_path_factory.mktemp("locked"), requires=["kernels"])
    return as_text(relock(folder))


@seeded(100)
@given(st.data())
def test_any_damage_is_an_input_error_or_leaves_whole_tools(text, data):
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.sampled_from([0, 1, 64, 200, len(text)]))
    inserted = data.draw(st.binary(max_size=4) | st.sampled_from([b"[", b"\n[x]\n", b"= 1"]))
    whole = {each.sha256: each.files for each in parse(text.encode()).of(Kind.TOOL)}
    with contextlib.suppress(InputError):
        damaged = parse(text[:start].encode() + inserted + text[end:].encode())
        assert all(each.files == whole[each.sha256] for each in damaged.of(Kind.TOOL))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\r\n", "\r", " \n"])
def test_a_lock_as_editors_and_git_save_it(text, encoding, ending):
    assert parse(text.replace("\n", ending).encode(encoding)) == parse(text.encode())


def without_a_package(text):
    lines = text.splitlines(keepends=True)
    lines.remove(next(line for line in lines if "gxx_impl" in line))
    return "".join(lines)


DAMAGE = {
    "conflict": (lambda t: t.replace("[[", "<<<<<<< HEAD\n[[", 1), r":\d+: .*merge conflict"),
    "newer": (lambda t: t.replace("format = 1", "format = 2"), "format 2, which is newer"),
    "newer syntax": (lambda _: '{\n  "format": 7, ???', "format 7, which is newer"),
    "empty": (lambda _: "", 'corrupt: it has no line "format = 1"'),
    "zeros": (lambda t: "\0" * len(t), "corrupt"),
    "cut": (lambda t: t[:-40], "corrupt"),
    "lost line": (without_a_package, "the files of tool gcc-.* are not those"),
    "version": (lambda t: t.replace('"14.3.0"', '"14.2.0"'), "no file of its version, 14.2.0"),
    "option": (lambda t: t.replace('"14.3.0"', '"--index-url=x"'), "no usable version"),
    "type": (lambda t: t.replace('name = "kernels"', "name = 3"), "a recipe has no usable name"),
    "unknown": (lambda t: t + "[[other]]\n", 'unknown key "other"'),
    "deep": (lambda t: "x = " + "[" * 5000 + "\n" + t, "corrupt"),
    "large": (lambda t: t + "#" * MAX_BYTES, "larger than 16 MiB"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_lock_is_explained_and_never_overwritten(text, tmp_path, kind):
    damage, message = DAMAGE[kind]
    file = write_manifest(tmp_path) / NAME
    file.write_text(damage(text))
    for update in ([], ["tool"]):
        with pytest.raises(InputError, match=message) as raised:
            relock(tmp_path, update=update)
        assert NAME in raised.value.message
        assert raised.value.hint
    assert file.read_text() == damage(text)


def test_git_merges_changes_to_different_libraries_and_a_real_conflict_stops_a_build(tmp_path):
    def side(name, one, two):
        files = {"one": one, "two": two}
        prebuilt = {k: {"url": f"file:///{k}.tar", "sha256": v * 64} for k, v in files.items()}
        relock(write_manifest(tmp_path / name, prebuilt=prebuilt))
        return tmp_path / name / NAME

    base, theirs, both = side("base", "1", "2"), side("theirs", "1", "4"), side("both", "3", "4")
    shell("git", "merge-file", ours := side("ours", "3", "2"), base, theirs)
    assert ours.read_text() == both.read_text()
    shell("git", "merge-file", ours, base, side("rival", "5", "2"), status=1)
    assert "merge conflict" in crossarm("-C", ours.parent, "build", status=2).stderr
