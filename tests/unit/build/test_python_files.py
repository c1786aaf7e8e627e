"""Which of a project's files are its tests for pytest."""

from pathlib import Path

import pytest

from orchestrator.build.testing import python_files
from orchestrator.build.testing.declared import declares_tests
from orchestrator.config.manifest import load_manifest
from tests.support.projects import write_files

OF_OTHERS = {
    "crossarm.yaml": "name: a\ntargets: [rpi4]\npython:",
    "env/pyvenv.cfg": "",
    "env/lib/test_a.py": "",
    ".tox/test_a.py": "",
    "third_party/a/test_a.py": "",
    "libs/a/setup.py": "",
    "libs/a/tests/test_a.py": "",
}


@pytest.mark.parametrize("own", [None, "test_a.py", "lens/tests/a_test.py"])
def test_only_the_projects_own_tests_are_declared(tmp_path, own):
    write_files(tmp_path, OF_OTHERS | ({own: ""} if own else {}))
    assert python_files.find(tmp_path).tests == ((Path(own),) if own else ())
    assert declares_tests(load_manifest(tmp_path)) == bool(own)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\npython_files = check_*.py\ntestpaths = libs/a"),
        ("setup.cfg", "[tool:pytest]\npython_files =\n  check_*.py\ntestpaths = libs/*"),
        ("pyproject.toml", "[tool.pytest]\npython_files = ['check_*.py']\ntestpaths = ['libs/a']"),
    ],
)
def test_the_configuration_says_which_files_are_tests(tmp_path, name, text):
    write_files(tmp_path, OF_OTHERS | {name: text, "libs/a/check_a.py": ""})
    found = python_files.find(tmp_path)
    assert (found.tests, found.configuration) == ((Path("libs/a/check_a.py"),), (Path(name),))
