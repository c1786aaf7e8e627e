"""What crossarm assumes of Conan's store, and what it does when a later Conan's differs."""

import os
import shutil
import sqlite3
import tomllib
from contextlib import closing

import pytest

from orchestrator.cache import prune, verify
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Step
from orchestrator.packages import conan_home, conan_store
from orchestrator.packages.remote import quarantine
from tests.support.context import context
from tests.support.projects import CHECKOUT, write_files

RECIPE = """
    from conan import ConanFile

    class Answer(ConanFile):
        name = "answer"
        version = "1.0"
"""
CHANGES = [
    "ALTER TABLE packages RENAME TO binaries",
    "ALTER TABLE recipes RENAME COLUMN path TO folder",
    "move the file",
]


@pytest.fixture(scope="module")
def made_by_conan(tmp_path_factory):
    folder = write_files(tmp_path_factory.mktemp("conan"), {"answer/conanfile.py": RECIPE})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CROSSARM_HOME", str(folder / "home"))
        with conan_home.opened(os.environ, context()) as home:
            (folder / "profile").write_text("[settings]\nos=Linux\n")
            arguments = ["create", str(folder / "answer"), f"--profile:all={folder}/profile"]
            home.run("building", [*arguments, "--no-remote"], folder / "log", Step())
    return home.folder


@pytest.fixture
def home(made_by_conan, tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSARM_HOME", str(tmp_path))
    return shutil.copytree(made_by_conan, context().cache.folder("conan"))


def change_index(home, change):
    if change == "move the file":
        (home / conan_store.INDEX).rename(home / "p/index.db")
    else:
        with closing(sqlite3.connect(home / conan_store.INDEX)) as index:
            index.execute(change)


def files_in(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def test_only_the_known_conan_can_be_installed():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    major, minor = conan_store.KNOWN_CONAN
    assert f"conan>={major}.{minor},<{major}.{minor + 1}" in project["dependencies"]


@pytest.mark.parametrize("version", [None, "2.999.0"])
def test_every_reading_and_edit_suits_conans_own_store(home, version):
    if version:
        (home / "version.txt").write_text(version)
    conan_store.forget_times(home)
    package, recipe = conan_store.listing(home)
    assert (package.is_package, recipe.is_package, recipe.reference) == (True, False, "answer/1.0")
    assert [each.damage(thorough=True) for each in (package, recipe)] == [None, None]
    assert package.work_folder.is_dir()
    package.remove_work_folder()
    assert not package.work_folder.exists()
    package.remove()
    assert conan_store.listing(home) == [recipe]


@pytest.mark.parametrize("change", CHANGES)
def test_a_later_conans_index_is_not_taken_for_damaged_or_empty(home, change):
    change_index(home, change)
    (home / "version.txt").write_text("2.999.0")
    before = files_in(home)
    for use in (
        lambda: conan_store.mend_home(home),
        lambda: quarantine.begin(home),  # or a remote's package would arrive unseen
        lambda: prune.prune(prune.Limits(), context(), wait=False),
        lambda: verify.verify(context()),
    ):
        with pytest.raises(WorkError, match=r"Conan 2\.999") as raised:
            use()
        assert str(home) in raised.value.hint
    assert files_in(home) == before


@pytest.mark.parametrize("change", CHANGES)
def test_the_same_in_the_known_conans_index_is_damage_and_is_mended(home, change):
    change_index(home, change)
    conan_store.mend_home(home)
    assert conan_store.listing(home) == []
