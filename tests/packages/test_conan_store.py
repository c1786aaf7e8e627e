"""Reading and mending a store that Conan filled, through Conan's commands."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from unittest.mock import Mock

import pytest

from orchestrator.cache import prune, verify
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Step
from orchestrator.packages import conan_home, conan_store
from orchestrator.packages.remote import quarantine
from tests.support.context import context
from tests.support.projects import write_files

RECIPE = """
    import shutil
    from conan import ConanFile

    class Answer(ConanFile):
        name = "answer"
        version = "1.0"
        options = {"n": [1, 2, 3]}

        def build_id(self):
            self.info_build.options.n = 1

        def build(self):
            open("built", "w").close()

        def package(self):
            shutil.copy("built", self.package_folder)
"""
CHANGES = [
    "ALTER TABLE packages RENAME TO binaries",
    "ALTER TABLE recipes RENAME COLUMN path TO folder",
    "move the file",
]


@pytest.fixture(scope="module")
def made_by_conan(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CROSSARM_HOME", str(tmp_path_factory.mktemp("conan")))
        home = context().cache.folder("conan")
        assert install(home, 1, 2) == ["Build", "Build"]
    return home


@pytest.fixture
def home(made_by_conan, tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSARM_HOME", str(tmp_path))
    return shutil.copytree(made_by_conan, context().cache.folder("conan"))


def change_index(home, change):
    if change == "move the file":
        (home / conan_store.INDEX).rename(home / "p/index.db")
    else:
        with closing(sqlite3.connect(home / conan_store.INDEX)) as index, index:
            index.execute(change)


def files_in(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def install(home, *builds):
    """As a build does it. Returns what Conan did about each package."""
    made = home.parent / "recipes"
    log, recipe = made / "log", conan_home.Export(made / "answer", "answer", "1.0")
    write_files(made, {"answer/conanfile.py": RECIPE, "profile": "[settings]\nos=Linux\n"})
    arguments = ["install", "--requires=answer/1.0", f"--profile:all={made}/profile", "-nr"]
    arguments += ["--build=missing", f"--output-folder={made}/out"]
    with conan_home.opened(os.environ, context()) as conan:
        conan.export([recipe], log, Step())
        graphs = [conan.run("building", [*arguments, f"-o=*:n={n}"], log, Step()) for n in builds]
    return [graph["graph"]["nodes"]["1"]["binary"] for graph in graphs]


def package(home, n):
    [info] = (path for path in home.glob("p/b/*/p/conaninfo.txt") if f"n={n}" in path.read_text())
    return info.parents[1]


def recipe_folder(home):
    [folder] = home.glob("p/answe*")
    return folder


@pytest.mark.parametrize("version", [None, "2.999.0", "2.30.0"])
def test_conan_tells_what_its_store_holds_and_removes_one_package(home, version):
    if version:
        (home / "version.txt").write_text(version)
    first, second, recipe = conan_store.entries(home)
    assert (first.is_package, recipe.is_package, recipe.reference) == (True, False, "answer/1.0")
    assert [each.damage(thorough=True) for each in (first, second, recipe)] == [None] * 3
    assert first.work_folder.is_dir()
    conan_store.remove_work_folders(home, [first])
    assert not first.work_folder.exists()
    conan_store.remove(home, [first])
    assert conan_store.listing(home) == conan_store.Listing([second, recipe], [], {recipe.recipe})


@pytest.mark.parametrize(
    "harm",
    [
        shutil.rmtree,
        lambda folder: shutil.rmtree(folder / "p"),
        lambda folder: (folder / "p/conaninfo.txt").write_bytes(b"\xff\0"),
        lambda folder: (folder / "p/conaninfo.txt").write_text("no section"),
    ],
    ids=["no folder", "no files", "undecodable", "unparsable"],
)
def test_a_damaged_package_costs_no_other(home, harm):
    harm(package(home, 1))
    assert install(home, 1, 2) == ["Build", "Cache"]


def test_verifying_finds_a_package_whose_folder_has_gone(home):
    shutil.rmtree(package(home, 1))
    verdict = verify.verify(context())
    assert [(item.name, why) for item, why in verdict.damaged] == [
        ("answer/1.0 (package)", "it is missing")
    ]
    verify.repair(verdict, context(), wait=False)
    assert verify.verify(context()).damaged == []
    assert install(home, 1, 2) == ["Build", "Cache"]


def test_a_damaged_package_behind_a_link_is_replaced_but_not_removed(home, tmp_path):
    (home / "p/b").symlink_to((home / "p/b").rename(tmp_path / "theirs"))
    damaged = package(home, 1)
    (damaged / "p/conaninfo.txt").write_text("no section")
    assert install(home, 1, 2) == ["Build", "Cache"]
    assert (damaged / "p/conaninfo.txt").read_text() == "no section"


def test_a_build_removes_no_folder_outside_the_store_that_the_index_names(home, tmp_path):
    theirs, place = write_files(tmp_path / "theirs", {"own": ""}), f"b/{package(home, 1).name}"
    change_index(home, f"UPDATE packages SET path = '{theirs}' WHERE path = '{place}'")
    assert install(home, 1, 2) == ["Build", "Cache"]
    assert (theirs / "own").exists()


def test_one_damaged_package_does_not_hide_a_missing_one(home):
    first, second = package(home, 1), package(home, 2)
    (first / "p/conaninfo.txt").write_text("no section")
    shutil.rmtree(second)
    assert install(home, 1, 2) == ["Build", "Build"]


def test_packages_whose_recipe_an_earlier_release_removed_are_pruned_or_used(home):
    change_index(home, "DELETE FROM recipes")
    shutil.rmtree(recipe_folder(home))
    os.utime(package(home, 2), (0, 0))
    prune.prune(prune.Limits(seconds_unused=86400), context(), wait=False)
    assert install(home, 1, 2) == ["Cache", "Build"]


@pytest.mark.parametrize("is_repaired", [False, True])
def test_a_damaged_recipe_costs_no_package(home, is_repaired):
    (recipe_folder(home) / "e/conanfile.py").write_text("nonsense")
    if is_repaired:
        verify.repair(verify.verify(context()), context(), wait=False)
        prune.prune(prune.Limits(), context(), wait=False)
        assert verify.verify(context()).damaged == []
    assert install(home, 1, 2) == ["Cache", "Cache"]


def test_a_damaged_home_does_not_make_leftovers_of_the_packages(home):
    for name in ("global.conf", "settings.yml", "version.txt"):
        (home / name).write_bytes(b"\xff\0")
    (home / "version.txt").unlink()
    prune.prune(prune.Limits(), context(), wait=False)
    assert install(home, 1, 2) == ["Cache", "Cache"]


def test_pruning_by_age_takes_the_old_package_and_the_recipe_with_the_last(home):
    for n, left in ((1, 2), (2, 0)):
        for path in (package(home, n), recipe_folder(home)):
            os.utime(path, (0, 0))
        prune.prune(prune.Limits(seconds_unused=86400), context(), wait=False)
        listed = conan_store.listing(home)
        assert (len(listed.entries), listed.folderless) == (left, [])


@pytest.mark.parametrize("is_killed", [False, True])
def test_no_package_is_made_from_a_pruned_build_folder(home, monkeypatch, is_killed):
    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        if is_killed:
            patch.setattr(conan_store, "_finish_cleaning", Mock(side_effect=KeyboardInterrupt))
        prune.prune(prune.Limits(), context(), wait=False)
    assert not list(home.glob("p/b/*/b"))
    assert install(home, 3) == ["Build"]
    assert (package(home, 3) / "p/built").exists()


def test_a_store_is_restored_with_the_same_bytes_each_time(home, tmp_path):
    archive = tmp_path / "packages.tgz"
    with conan_home.opened(os.environ, context()) as conan:
        conan.run("saving", ["cache", "save", "*:*", f"--file={archive}"], tmp_path / "log", Step())
    conan_store.restore(tmp_path / "restored", [archive])
    assert len(conan_store.entries(tmp_path / "restored")) == 3
    first = files_in(tmp_path / "restored")
    shutil.rmtree(tmp_path / "restored")
    conan_store.restore(tmp_path / "restored", [archive])
    assert files_in(tmp_path / "restored") == first


def test_a_conanrc_above_the_cache_does_not_move_the_home(home, tmp_path):
    (tmp_path / ".conanrc").write_text(f"conan_home={tmp_path}/theirs")
    assert install(home, 1) == ["Cache"]
    assert not (tmp_path / "theirs").exists()


@pytest.mark.parametrize("change", CHANGES)
def test_a_later_conans_index_is_not_taken_for_damaged_or_empty(home, change):
    change_index(home, change)
    (home / "version.txt").write_text("2.999.0")
    before = files_in(home)
    for use in (
        lambda: conan_store.mend_home(home),
        lambda: quarantine.begin(
            home, conan_store.entries(home)
        ),  # or a remote's package would arrive unseen
        lambda: prune.prune(prune.Limits(), context(), wait=False),
        lambda: verify.verify(context()),
    ):
        with pytest.raises(WorkError, match=r"Conan 2\.999") as raised:
            use()
        assert str(home) in raised.value.hint
    assert files_in(home) == before


@pytest.mark.parametrize("change", CHANGES)
def test_the_same_in_the_installed_conans_index_is_damage_and_is_mended(home, change):
    change_index(home, change)
    conan_store.mend_home(home)
    assert conan_store.listing(home).entries == []
