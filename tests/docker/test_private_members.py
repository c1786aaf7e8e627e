"""A recipe's private files on their way into an image. No engine is needed."""

import os
import tarfile

import pytest

from orchestrator.build import plan
from orchestrator.config.manifest import load_manifest
from orchestrator.docker import dependencies, inside
from orchestrator.host.errors import WorkError
from orchestrator.packages import conan_store
from tests.support.context import context
from tests.support.projects import write_files

RECIPE = """
    from conan import ConanFile

    class Vendor(ConanFile):
        name = "vendor"
        package_type = "header-library"
        options = {"login": ["ANY"]}
        default_options = {"login": "none"}
        exports_sources = "*"

        def package(self):
            open(f"{self.package_folder}/vendor.h", "w").close()
"""


def built(folder, options):
    files = {
        "crossarm.yaml": f"name: app\nrequires:\n  vendor: {{version: 1.0, options: {options}}}",
        "recipes/vendor/conanfile.py": RECIPE,
        "recipes/vendor/kept.txt": "innocent",
        "recipes/vendor/.ssh/config": "made-up-secret",
        "recipes/vendor/deploy.key": "made-up-secret",
    }
    manifest = load_manifest(write_files(folder, files))
    return dependencies.built(plan.make_plan(manifest, manifest.targets[0], context()), context())


def test_they_stay_behind_and_the_package_is_kept(tmp_path, monkeypatch):
    with dependencies.archived(built(tmp_path / "project", {}), context()) as (archive,):
        with tarfile.open(archive) as members:
            assert any(name.endswith("/es/kept.txt") for name in members.getnames())
        assert b"made-up-secret" not in archive.read_bytes()
        (tmp_path / "archives").mkdir()
        (tmp_path / "archives/packages.tgz").write_bytes(archive.read_bytes())
    monkeypatch.setenv("CROSSARM_HOME", os.environ["CROSSARM_HOME"])  # the step changes it
    monkeypatch.setattr(inside, "_ARCHIVES", tmp_path / "archives")
    monkeypatch.setattr(inside, "_RESTORED", tmp_path / "restored")
    inside._restore_packages(context())
    stored = conan_store.entries(next((tmp_path / "restored").glob("*/conan")))
    assert [each.is_package for each in stored if each.reference == "vendor/1.0"] == [True]


@pytest.mark.long
def test_a_package_that_records_a_secret_option_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("SDK_TOKEN", "made-up-0123")
    references = built(tmp_path, "{login: '${SDK_TOKEN}'}")
    with (
        pytest.raises(WorkError, match=r"conaninfo.txt holds the value of \$\{SDK_TOKEN\}"),
        dependencies.archived(references, context()),
    ):
        pass
