"""Versions from git, which must rise with the history."""

import os
from itertools import count, pairwise

import pytest
from debian.debian_support import version_compare

from orchestrator.bundle.deb import versions
from orchestrator.config.manifest import load_manifest
from orchestrator.host.errors import InputError
from orchestrator.host.settings import Settings
from tests.support.projects import shell, write_files

_SECONDS = count(1_700_000_000)


def git(folder, *words):
    who = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=0")
    when = {"GIT_COMMITTER_DATE": f"{next(_SECONDS)} +0900"}
    shell("git", *who, "-C", folder, *words, env=os.environ | when)


def version(folder):
    return versions.of_project(load_manifest(folder), Settings({}))


@pytest.fixture
def project(tmp_path):
    folder = write_files(tmp_path / "app", {"crossarm.yaml": "name: app\n", "main.c": ""})
    git(folder, "init")
    git(folder, "add", ".")
    return folder


def test_each_step_of_a_history_is_an_upgrade(project):
    commit = "commit --allow-empty -am."
    steps = [commit, commit, "tag v0.9.0", "edit", commit, f"{commit} --amend", *[commit] * 9]
    steps += ["tag 0.10.0-rc.1", commit, "tag v0.10.0-rc.2", "tag -am. v0.10.0", commit]
    steps += ["tag v0.10.0-2", commit]
    found = [version(project)]
    for step in steps:
        if step == "edit":
            (project / "main.c").write_text("edited")
        else:
            git(project, *step.split())
        found.append(version(project))
    assert [pair for pair in pairwise(found) if version_compare(*pair) >= 0] == []
    assert (found[0], found[3], found[-4]) == (versions.UNVERSIONED, "0.9.0", "0.10.0")
    assert found[4].endswith(".dirty")
    for other in ("nightly", "2031-01-01"):
        git(project, "tag", other)
    write_files(project, {"dist/untracked": ""})
    assert version(project) == found[-1]


def test_a_shallow_clone_has_a_version_only_at_a_tag(project, tmp_path):
    for words in ("commit -m.", "commit --allow-empty -m.", "tag v1.0", "commit --allow-empty -m."):
        git(project, *words.split())
    git(tmp_path, "clone", "--depth=1", "--branch=v1.0", project.as_uri(), "tagged")
    assert version(tmp_path / "tagged") == "1.0"
    git(tmp_path, "clone", "--depth=1", project.as_uri(), "later")
    with pytest.raises(InputError, match="shallow"):
        version(tmp_path / "later")


def test_a_repository_around_the_project_that_lacks_it_gives_no_version(project):
    git(project, "commit", "-m.")
    git(project, "tag", "v5.0")
    assert version(write_files(project / "other", {"crossarm.yaml": "name: other\n"})) == "0~0"
