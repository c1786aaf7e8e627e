"""`crossarm test` on a Python application, here and on a board."""

import json
import platform
from xml.etree import ElementTree

import pytest

from tests.support.projects import stage_of, write_files
from tests.support.python_runs import application

long = pytest.mark.long
everywhere = pytest.mark.parametrize("place", ["native", "rpi4", "board"])

SUITE = {
    "helper.py": "ANSWER = 42",
    "unlisted.py": "",
    "pyproject.toml": """
        [tool.pytest.ini_options]
        addopts = "-q --strict-markers -m 'not slow'"
        markers = ["slow", "timeout"]
        filterwarnings = ["error"]
        """,
    "conftest.py": "import pytest\n@pytest.fixture\ndef answer(): return 42",
    "tests/samples/cat.txt": "cat",
    "tests/test_broken.py": "import unlisted",
    "tests/test_main.py": """
        import os, pathlib, time, pytest
        import helper

        def test_staged(answer, cache):
            assert helper.ANSWER == answer
            assert (pathlib.Path(__file__).parent / "samples/cat.txt").read_text() == "cat"
            cache.set("a/b", 1)
            pathlib.Path("litter.txt").write_text("")

        @pytest.mark.parametrize("number", [1, 2])
        def test_each(number):
            print("it printed")
            assert number == 1

        @pytest.mark.slow
        def test_deselected(): assert False

        def test_skipped(): pytest.skip("no camera")

        def test_exits(): os._exit(0)

        @pytest.mark.timeout(0.5)
        def test_hangs(): time.sleep(600)

        def test_last(): pass
        """,
    "venv/pyvenv.cfg": "",
    "venv/test_of_a_venv.py": "assert False",
}


def results(on, place, project, *arguments, status):
    said = on(place, project, "test", "--format", "json", *arguments, status=status)
    (cell,) = json.loads(said.stdout)["cells"]
    return {each["name"]: each for each in cell["tests"]}, said.stderr


def verdicts(found):
    return {
        name: (each["verdict"], *(f["reason"] for f in each["failures"]))
        for name, each in found.items()
    }


@pytest.mark.parametrize(
    "place", ["native", *(pytest.param(each, marks=long) for each in ("rpi4", "rpi5", "board"))]
)
def test_pytests_tests_are_reported_one_by_one(on, tmp_path, place):
    project = application(tmp_path / "my app", SUITE, data=["helper.py"])
    before, junit = set(project.rglob("*")), tmp_path / "junit.xml"
    found, said = results(on, place, project, "--junit", junit, status=1)
    assert verdicts(found) == {
        "tests/test_broken.py": ("failed", "ModuleNotFoundError: No module named 'unlisted'"),
        "tests/test_main.py::test_staged": ("passed",),
        "tests/test_main.py::test_each[1]": ("passed",),
        "tests/test_main.py::test_each[2]": ("failed", "assert 2 == 1"),
        "tests/test_main.py::test_skipped": ("skipped",),
        "tests/test_main.py::test_exits": ("failed", "it ended pytest's process"),
        "tests/test_main.py::test_hangs": ("failed", "timed out"),
        "tests/test_main.py::test_last": ("passed",),
    }
    assert "unlisted.py is in the project, but not in the stage" in said
    assert "  | it printed\n" in said
    assert len(ElementTree.parse(junit).findall(".//testcase/failure")) == 4
    assert {p for p in project.rglob("*") if "build" not in p.relative_to(project).parts} == before
    stage = stage_of(project, place.replace("board", "native"))
    assert {each.name for each in stage.iterdir()} <= {"app.py", "helper.py", "bin", "lib", "share"}
    assert not list(stage.rglob("pytest*"))


@long
def test_a_filter_chooses_among_pytests_tests(on, tmp_path):
    files = {name: text for name, text in SUITE.items() if "broken" not in name}
    project = application(tmp_path, files, data=["helper.py"], more="tests: [greet]")
    filters = ("--filter", "*::test_last", "--filter", "tests/test_main.py::test_each[1]")
    found, _ = results(on, "native", project, *filters, "--repeat", "2", status=0)
    assert [(name[20:], each["runs"]) for name, each in found.items()] == [
        ("test_each[1]", 2),
        ("test_last", 2),
    ]
    assert list(results(on, "native", project, "--filter", "greet", status=0)[0]) == ["greet"]
    said = on("native", project, "test", "--filter", "tests/test_main.py::test_lest", status=2)
    assert "tests/test_main.py::test_last" in said.stderr


@long
@everywhere
def test_a_crash_fails_its_test_and_the_rest_still_run(on, tmp_path, place):
    files = {
        "test_import.py": "import fragile",
        "test_native.py": "import native\ndef test_null(): native.read_null()\ndef test_next(): 1",
    }
    found, said = results(on, place, application(tmp_path, files, is_native=True), status=1)
    assert verdicts(found) == {
        "test_import.py": ("failed", "SIGSEGV"),
        "test_native.py::test_null": ("failed", "SIGSEGV"),
        "test_native.py::test_next": ("passed",),
    }
    assert "test_null died of SIGSEGV (segmentation fault) in read_cell of libkernels.so" in said
    assert "Python was at native.py:4, in read_null\n      called from test_native.py:2" in said


@long
@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"test_empty.py": ""}, "no tests ran"),
        ({"test_a.py": "def test_a(): 1", "conftest.py": "import absent"}, "exit status 4"),
        ({"test_a.py": "import atexit, os\ndef test_a(): atexit.register(os.abort)"}, "SIGABRT"),
    ],
)
def test_a_session_that_fails_as_a_whole_is_no_pass(on, tmp_path, files, reason):
    found, _ = results(on, "native", application(tmp_path, files), status=1)
    assert verdicts(found)["pytest"] == ("failed", reason)


@long
@everywhere
def test_the_manifests_entries_may_start_python(on, tmp_path, place):
    machine = "aarch64" if place == "rpi4" else platform.machine()
    entries = {
        "detector": "passed",
        "python checks/check.py": "passed",
        "python -m unittest discover -s tests": "passed",
        "python -m unlisted": "failed",
        "python uses_pytest.py": "failed",
        "pygmentize -V": "passed",
        "starter -c 'import greeter'": "passed",
        "pytest tests -k test_it": None,
    }
    script = f"greet | grep {machine} && python3 -c 'import greeter' && pytest -q"
    application(
        tmp_path,
        {"uses_pytest.py": "import pytest", "unlisted/__main__.py": ""},
        data=["uses_pytest.py"],
        more=f"tests: {json.dumps([*entries, ['sh', '-ec', script]])}",
        is_native=True,
    )
    case = "import unittest, native\nclass A(unittest.TestCase):\n    def test_it(self): pass"
    write_files(tmp_path, {"checks/check.py": "import greeter, pytest", "tests/test_a.py": case})
    found, said = results(on, place, tmp_path, status=1)
    expected = {name.replace("'", ""): verdict for name, verdict in entries.items() if verdict}
    expected |= {f"sh -ec {script}": "passed", "tests/test_a.py::A::test_it": "passed"}
    assert {name: each["verdict"] for name, each in found.items()} == expected, said
