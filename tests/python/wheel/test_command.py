"""crossarm wheel: what it takes, what it writes, and what it holds back."""

import json
import random
import tarfile

import pytest

from orchestrator.build import wheels as building
from orchestrator.config.python import choose
from orchestrator.config.targets import find_target
from orchestrator.python import resolution
from orchestrator.python.wheel.options import Options
from tests.support.context import context
from tests.support.package_index import sha256
from tests.support.projects import committed, crossarm, shell, write_files
from tests.support.python_applications import probe_sources
from tests.support.vendor import snapshot
from tests.support.wheel_projects import (
    ANSWERS,
    OWN_BACKEND,
    PROJECTS,
    c_module,
    members,
    pyproject,
    wheels,
    with_setuptools,
)

long = pytest.mark.long
DOT_PRODUCT = c_module("dot()", 'static long dot(void) { __asm__(".inst 0x4e829420"); return 42; }')


@pytest.fixture
def project(tmp_path):
    return write_files(tmp_path / "my prøject", OWN_BACKEND)


def refused(folder, *arguments, status=1, env=None):
    done = crossarm("wheel", *arguments, cwd=folder, env=env, status=status)
    assert not done.stdout
    assert not list(folder.glob("dist/*"))
    return done.stderr


def sdist_of(folder):
    """With content that no cache has seen."""
    (folder / "unique").write_text(str(random.random()))
    with tarfile.open(sdist := folder.with_name("probe-1.0.tar.gz"), "w:gz") as archive:
        archive.add(folder, "probe-1.0")
    return sdist


def test_a_folder_becomes_a_tested_wheel_and_is_left_as_it_was(tmp_path, project):
    before = snapshot(project)
    settings = ("-C", "a=1", "-C", "a=b=2", "--config-settings", "c=$(d) 'e'")
    test = f"{ANSWERS} && python -c 'import os; assert os.uname().machine == \"aarch64\"'"
    arguments = (project, "-t", "rpi4", *settings, "--test", test)
    (wheel,) = wheels(tmp_path, *arguments, env={"CMAKE_ARGS": "-DA=ON"})
    assert wheel == tmp_path / "dist/probe-1.0-994_rpi4_debian12-cp311-cp311-linux_aarch64.whl"
    assert "probe.cpython-311-aarch64-linux-gnu.so" in members(wheel)
    given = json.loads(members(wheel)["given.json"])
    assert given == [{"a": ["1", "b=2"], "c": "$(d) 'e'"}, "-DA=ON"]
    assert snapshot(project) == before


def test_an_instruction_that_the_board_lacks_keeps_the_wheel_back(project):
    write_files(project, {"probe.c": DOT_PRODUCT})
    said = refused(project, "-t", "rpi4")
    assert "error[instruction-set]" in said
    assert "was not written" in said


@long
def test_one_failure_leaves_the_other_boards_and_pythons_their_wheels(project):
    write_files(project, {"probe.c": DOT_PRODUCT})
    pythons = ("--python", "3.11", "--python", "3.12")
    done = crossarm("wheel", "-t", "rpi4", "-t", "rpi5", *pythons, cwd=project, status=1)
    names = [f"probe-1.0-983_rpi5_debian12-cp{n}-cp{n}-linux_aarch64.whl" for n in (311, 312)]
    assert done.stdout.split() == [f"dist/{name}" for name in names]
    assert sorted(path.name for path in (project / "dist").iterdir()) == names


@long
def test_only_baseline_code_is_tagged_manylinux(project):
    write_files(project, {"probe.c": c_module("42 + __ARM_FEATURE_CRC32", _NO_CRC)})
    (wheel,) = wheels(project, "-t", "rpi5", "--portable", "--test", ANSWERS, "-o", "out")
    assert wheel.name == "probe-1.0-cp311-cp311-manylinux2014_aarch64.manylinux_2_17_aarch64.whl"
    write_files(project, {"probe.c": DOT_PRODUCT})
    assert "baseline CPU" in refused(project, "-t", "rpi5", "--portable")


_NO_CRC = "#ifndef __ARM_FEATURE_CRC32\n#define __ARM_FEATURE_CRC32 0\n#endif"


@long
@pytest.mark.parametrize(
    ("files", "options", "status", "expected"),
    [
        ({"probe.c": "int x = ;"}, (), 1, ("probe.c:1:9: error: expected", "log: ")),
        ({"own.py": "import absent"}, (), 1, ("No module named 'absent'",)),
        (
            {"own.py": "def build_wheel(*_): raise ValueError('no\\ngood')"},
            (),
            1,
            ('"own.py", line 1', "ValueError: no", "| good", "log: "),
        ),
        ({"own.py": "def build_wheel(*_): return 'absent.whl'"}, (), 1, ("no wheel",)),
        ({"pyproject.toml": "["}, (), 2, ("pyproject.toml",)),
        ({"probe.c": c_module("gone()", "long gone(void);")}, (), 1, ("gone", "not written")),
        ({}, ("--test", "python -c 'assert 0, \"wrong\"'"), 1, ("AssertionError: wrong",)),
        ({}, ("--env", "PROBE_METADATA=Requires-Python: >=3.12"), 2, ("needs Python >=3.12",)),
        ({}, ("--env", "PROBE_METADATA=Requires-Dist: !"), 1, ("metadata",)),
        ({}, ("--test", "true"), 1, ("never started Python 3.11",)),
        ({}, ("--env", "CC=gcc"), 2, ("cannot be given CC",)),
        ({}, ("--env", "PROBE_FLAGS=-I/usr/include"), 1, ("host path",)),
    ],
)
def test_a_failure_names_its_cause(project, files, options, status, expected):
    said = refused(write_files(project, files), "-t", "rpi4", *options, status=status)
    assert all(each in said for each in expected), said


@long
def test_only_its_own_wheel_is_replaced(project):
    (wheel,) = wheels(project, "-t", "rpi4")
    first = wheel.read_bytes()
    write_files(project, {"probe.c": c_module("43")})
    assert wheels(project, "-t", "rpi4")[0].read_bytes() != first
    wheel.write_text("mine")
    assert "did not write" in crossarm("wheel", "-t", "rpi4", cwd=project, status=2).stderr
    assert wheel.read_text() == "mine"
    assert members(wheels(project, "-t", "rpi4", "--force")[0])


@long
@pytest.mark.parametrize("kind", ["setuptools", "find-python", "meson"])
def test_a_build_from_another_folder_compiles_nothing_of_its_own(tmp_path, kind):
    env, logs = {"CCACHE_DIR": str(tmp_path / "ccache")}, []
    for name in ("one", "two"):
        logs.append(log := tmp_path / f"{name}.log")
        folder = write_files(tmp_path / name, PROJECTS[kind])
        wheels(folder, "-t", "rpi4", env=env | {"CCACHE_STATSLOG": str(log)})
    results = [
        [entry for entry in log.read_text().split("# ") if "probe.c" in entry.partition("\n")[0]]
        for log in logs
    ]
    assert ["\ncache_miss" in entry for (entry,) in results] == [True, False]


@long
def test_an_sdist_is_built_once_for_each_set_of_inputs_and_again_offline(tmp_path):
    sdist = sdist_of(write_files(tmp_path / "source", with_setuptools()))

    def builds(*options, env=None):
        done = crossarm("wheel", sdist, "-t", "rpi4", *options, cwd=tmp_path, env=env)
        return "Building probe" in done.stderr

    assert [builds(), builds(), builds("--offline")] == [True, False, False]
    assert builds("--offline", "--env", "CFLAGS=-DOTHER")
    assert builds(env={"A_PACKAGES_OWN_SWITCH": "1"})
    (tmp_path / "extra.h").touch()
    named = ("--env", f"CFLAGS=-include {tmp_path}/extra.h")
    assert [builds(*named), builds(*named)] == [True, True]


@long
def test_what_a_build_chooses_is_known_without_compiling(tmp_path):
    asks = "def get_requires_for_build_wheel(_): return ['packaging']\nimport os\n"
    source = write_files(tmp_path / "source", OWN_BACKEND)
    (source / "own.py").write_text(asks + (source / "own.py").read_text())
    target, calls = find_target("rpi4"), []

    def chosen(requirements, python):
        calls.append(requirements.lines)
        return resolution.resolve(requirements, python, context())

    plan, setup = building.plain_plan(target, context())
    rest = (choose(target), Options(), context(), chosen)
    built = building.build(source, plan, setup, *rest)
    write_files(source, {"probe.c": "#error"})
    assert building.inputs_of(source, plan, *rest) == built.inputs
    assert calls == [("packaging",)] * 2


@long
def test_pure_python_is_tried_with_its_dependencies_and_pytest(tmp_path, project):
    files = {
        "pyproject.toml": pyproject(
            "setuptools.build_meta", "setuptools", more='dependencies = ["probe", "six"]'
        ).replace('name = "probe"', 'name = "user"'),
        "user/__init__.py": "import six\nfrom probe import answer\n",
        "tests/test_it.py": "import user\ndef test_it():\n    assert user.answer() == 42\n",
    }
    write_files(project, {"tests/test_it.py": "def test_it(): import probe"})
    user = write_files(tmp_path / "user", files)
    made = wheels(tmp_path, user, project, "-t", "rpi4", "--test", "pytest tests")
    assert made[0].name == "user-1.0-py3-none-any.whl"
    assert len(made) == 2


@long
def test_bindings_see_their_repository_and_nothing_that_earlier_builds_left(tmp_path):
    files = with_setuptools(c_module("ANSWER", '#include "../answer.h"'))
    files["pyproject.toml"] = pyproject(
        "setuptools.build_meta",
        "setuptools",
        "setuptools-scm",
        more='[tool.setuptools_scm]\nroot = ".."',
    ).replace('version = "1.0"', 'dynamic = ["version"]')
    folder = write_files(tmp_path / "python", files)
    committed(write_files(tmp_path, {"answer.h": "#define ANSWER 42\n"}))
    write_files(folder, {"build/lib.linux-aarch64-cpython-311/stale.py": ""})
    before = snapshot(tmp_path / ".git")
    (wheel,) = wheels(folder, "-t", "rpi4", "--test", ANSWERS)
    assert wheel.name.startswith("probe-7-")
    assert "stale.py" not in members(wheel)
    assert snapshot(tmp_path / ".git") == before
    assert shell("git", "status", "--short", cwd=tmp_path).stdout.count("\n") == 2


@long
def test_a_build_requirement_with_no_wheel_is_built_for_this_machine(tmp_path, project):
    (tmp_path / "index").mkdir()
    source = write_files(tmp_path / "index/source", OWN_BACKEND)
    (source / "PKG-INFO").write_text("Metadata-Version: 2.2\nName: probe\nVersion: 1.0\n")
    sdist_of(source)
    for name in ("pyproject.toml", "own.py"):
        text = (project / name).read_text().replace("requires = []", 'requires = ["probe"]')
        text = text.replace('name = "probe"', 'name = "user"')
        checks = "import probe; assert probe.answer() == 42\n" if name == "own.py" else ""
        (project / name).write_text(checks + text)
    env = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path / "index")}
    assert wheels(project, "-t", "rpi4", env=env)


def test_the_json_report_names_what_was_written(tmp_path):
    project = write_files(tmp_path, probe_sources(declared=[]))
    done = crossarm("wheel", "--target", "rpi4", "--format", "json", cwd=project)
    (wheel,) = project.glob("dist/*.whl")
    facts = {"target": "rpi4/debian12", "python": "3.11", "path": str(wheel)}
    assert json.loads(done.stdout) == {"version": 1, "wheels": [facts | {"sha256": sha256(wheel)}]}
