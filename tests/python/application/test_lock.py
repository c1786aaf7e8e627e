"""A Python application's packages in the lock."""

import shutil

import pytest

from orchestrator.config import lock
from orchestrator.host import download
from orchestrator.host.errors import InputError
from tests.support import company
from tests.support.context import context
from tests.support.locks import refusal, relock, write_manifest
from tests.support.package_index import X86, Packages, in_folder, sha256, use_only
from tests.support.projects import crossarm, write_files
from tests.support.python_applications import application, locked, probe_sources, staged


@pytest.fixture
def packages(tmp_path, monkeypatch):
    return in_folder(tmp_path / "index", monkeypatch)


@pytest.mark.long
def test_what_is_locked_stays_until_it_is_updated(tmp_path, packages):
    for name in ("one", "two-more", "three"):
        packages.wheel(name, "1.0")
    project = application(tmp_path / "app", "one", "Two_More")
    first = relock(project)
    for name in ("one", "two-more"):
        packages.wheel(name, "2.0")
    shutil.rmtree(project / "build")
    assert relock(project) == first
    assert refusal(project) == ""

    application(project, "one", "Two_More", "three")
    assert "python packages" in refusal(project)
    relock(project)
    assert [name[:-17] for name in locked(project)] == ["one-1.0", "three-1.0", "two_more-1.0"]
    relock(project, update=["Two_More"])
    assert [name[:-17] for name in locked(project)] == ["one-1.0", "three-1.0", "two_more-2.0"]
    relock(project, update=["python"])
    assert [name[:-17] for name in locked(project)] == ["one-2.0", "three-1.0", "two_more-2.0"]
    assert refusal(project) == ""


@pytest.mark.long
def test_another_python_gets_releases_of_its_own(tmp_path, packages):
    packages.wheel("one", "1.0")
    relock(project := application(tmp_path / "app", "one"))
    packages.wheel("one", "2.0")
    relock(application(project, "one", python={"version": "3.12"}))
    assert locked(project) == ["one-2.0-py3-none-any.whl"]


def test_comments_are_no_drift_and_a_changed_file_is(tmp_path, packages):
    packages.wheel("one", "1.0")
    project = application(tmp_path / "app", "requirements.txt")
    own = Packages(project / "vendor").wheel("own", "1.0", files={"own.py": "A = 1"})
    write_files(project, {"requirements.txt": f"one\nvendor/{own.name}\n"})
    relock(project)
    assert str(tmp_path) not in (project / lock.NAME).read_text()
    write_files(project, {"requirements.txt": f"# ours\n-f vendor\nvendor/{own.name}\r\nOne\n"})
    assert refusal(project) == ""
    Packages(project / "vendor").wheel("own", "1.0", files={"own.py": "A = 2"})
    assert "python packages" in refusal(project)


@pytest.mark.long
def test_builds_and_tests_ask_the_projects_indexes_alone(tmp_path, monkeypatch):
    """With no tests, it needs no pytest."""
    use_only(monkeypatch, index_url="http://127.0.0.1:9/")
    project = write_manifest(tmp_path, python={"requires": ["--no-index", "-f vendor", "probe"]})
    packages = Packages(project / "vendor")
    packages.sdist("probe", "1.0", probe_sources(build_requires=["private"], declared=[]))
    packages.wheel("private", "1.0", files={"private.py": f"# {tmp_path}"})
    relock(project)
    assert locked(project, "build requirements") == ["private-1.0-py3-none-any.whl"]
    assert locked(project, "test packages") == []


@pytest.mark.long
def test_a_lock_serves_another_checkout_offline(tmp_path, monkeypatch):
    """With a package that is built, what builds it on each kind of machine, and the tests' own."""
    packages, unique = Packages(tmp_path / "index"), {"unique.txt": str(tmp_path)}
    sources = probe_sources("words", build_requires=["tool"], declared=["words"])
    sdist = packages.sdist("probe", "1.0", sources | unique)
    packages.wheel("words", "2.0", files=unique)
    packages.wheel("checker", "1.0", "words", files={"checker.py": f"# {tmp_path}"})
    tags = [X86, X86.replace("x86_64", "aarch64")]
    tools = [packages.wheel("tool", "1.0", tag=tag, files=unique).name for tag in tags]
    project = application(
        tmp_path / "app",
        "probe",
        python={"test_requires": ["checker"]},
        tests=['python -c "import checker, probe; assert probe.answer() == 42"'],
    )
    with company.site(packages.replies()) as server:
        use_only(monkeypatch, index_url=f"{server.url}/simple")
        crossarm("-C", project, "lock")
        assert locked(project) == [sdist.name, "words-2.0-py3-none-any.whl"]
        assert locked(project, "test packages") == ["checker-1.0-py3-none-any.whl"]
        assert locked(project, "build requirements") == sorted(tools)
        assert sha256(sdist) in (text := (project / lock.NAME).read_text())
        assert "127.0.0.1" not in text
        copy = shutil.copytree(project, tmp_path / "copy", ignore=shutil.ignore_patterns("build"))
        crossarm("-C", copy, "lock", "--check", "--fetch")
    crossarm("-C", copy, "lock", "--check", "--offline")
    crossarm("-C", copy, "test", "--locked", "--offline")
    assert staged(copy) == ["probe-1.0", "words-2.0"]


def test_a_file_with_other_bytes_than_the_locked_one_is_refused(tmp_path, packages):
    packages.wheel("one", "1.0", files={"one.py": f"# {tmp_path}"})
    project = application(tmp_path / "app", "one")
    (entry,) = relock(project).of(lock.Kind.PYTHON, "packages")
    download.stored(context().cache, entry.files[0].sha256).unlink(missing_ok=True)
    packages.wheel("one", "1.0", files={"one.py": "import os"})
    said = crossarm("-C", project, "build", "--locked", status=1).stderr
    assert "one-1.0-py3-none-any.whl" in said
    assert "SHA-256" in said


@pytest.mark.long
def test_the_tests_get_no_other_release_than_the_stage(tmp_path, packages):
    for version in ("1.0", "2.0"):
        packages.wheel("words", version)
    packages.wheel("checker", "1.0", "words>=2")
    project = application(tmp_path / "app", "words<2", python={"test_requires": ["checker"]})
    assert "the tests need words 2.0, but 1.0" in crossarm("-C", project, "lock", status=1).stderr


def test_a_lock_cannot_name_a_path(tmp_path, packages):
    packages.wheel("one", "1.0")
    text = lock.as_text(relock(application(tmp_path / "app", "one")))
    with pytest.raises(InputError, match="a path in place of a file's name"):
        lock.parse(text.replace('path = "one-', 'path = "/tmp/one-').encode())
