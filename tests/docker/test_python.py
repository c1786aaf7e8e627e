"""A Python application, built in a container and shipped as an image."""

import shutil

import pytest

from tests.support import containers
from tests.support.containers import BASE
from tests.support.package_index import Packages
from tests.support.projects import crossarm
from tests.support.python_applications import application, probe_sources

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def engine():
    with containers.running(containers.docker_command) as running:
        yield running


def project_with_a_built_package(folder, **keys):
    files = {"app.py": "import probe, words\nprint(probe.answer())\n"}
    project = application(
        folder, "--no-index", "-f vendor", "probe", files=files, python={"main": "app.py"}, **keys
    )
    packages = Packages(project / "vendor")
    packages.sdist(
        "probe", "1.0", probe_sources("words", build_requires=["tool"], declared=["words"])
    )
    packages.wheel("words", "2.0")
    packages.wheel("tool", "1.0")
    return project


def test_the_bundle_from_a_container_is_the_hosts(engine, tmp_path):
    project = project_with_a_built_package(tmp_path, tests=["app"])
    env = engine.env
    crossarm("-C", project, "bundle", env=env)
    (bundle,) = project.glob("dist/*.tar.gz")
    expected = bundle.read_bytes()
    shutil.rmtree(project / "dist")
    crossarm("-C", project, "bundle", "--docker", env=env)
    assert bundle.read_bytes() == expected
    assert "1 passed" in crossarm("-C", project, "test", "--docker", env=env).stdout


def test_the_image_starts_the_application_with_debians_python(engine, tmp_path):
    keys = {"targets": ["x86-64-v2"], "image": {"runtime_base": BASE}}
    project, env = project_with_a_built_package(tmp_path, **keys), engine.env
    crossarm("-C", project, "bundle", "--image", env=env)
    assert engine.run("app:x86-64-v2-debian12") == "42\n"

    application(project, python={"version": "3.12"}, **keys)
    said = crossarm("-C", project, "bundle", "--image", env=env, status=2).stderr
    assert "has no python3.12" in said
