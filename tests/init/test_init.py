"""crossarm init in a folder that already holds something."""

import pytest

from orchestrator.config.manifest import load_manifest
from tests.support.projects import crossarm, write_files


def texts(folder):
    return {path.name: path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "build_file", ["CMakeLists.txt", "meson.build", "configure.ac", "Makefile", "Cargo.toml"]
)
def test_a_project_is_adopted_and_keeps_its_files(tmp_path, build_file):
    own = {build_file: "mine", ".gitignore": "*.o"}
    project = write_files(tmp_path / "lib-foo-1.2.3+dfsg", own)
    assert "next: crossarm build" in crossarm("init", "--target", "rpi5", cwd=project).stderr
    manifest = load_manifest(project)
    assert (manifest.name, [each.name for each in manifest.targets]) == (
        "lib-foo",
        ["rpi5/debian12"],
    )
    (project / "crossarm.yaml").unlink()
    assert texts(project) == own


@pytest.mark.parametrize(
    ("name", "words", "says"),
    [
        ("CMakeLists.txt", ["--template", "default"], "leave out --template"),
        ("Makefile", ["--template", "scons"], "already has a make project"),
        ("src/main.cpp", [], "src/main.cpp exists"),
        ("tools/detect.py", ["--force"], "list its packages in requirements.txt"),
        ("requirements.txt", ["--template", "python"], "already has a Python project"),
        ("go.mod", ["--template", "acl"], "(Go)"),
        ("firmware/app/CMakeLists.txt", [], "/firmware/app`"),
        ("crossarm.yml", [], "crossarm.yml exists"),
        ("Makefile", ["--target", "rpi44"], '"rpi4"'),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, name, words, says):
    before = texts(write_files(tmp_path, {name: "mine"}))
    assert says in crossarm("init", tmp_path, *words, status=2).stderr
    assert texts(tmp_path) == before


STARTED = 'if __name__ == "__main__": pass'
PACKAGE = "[build-system]\n[project]\nname = 'a'\n"


@pytest.mark.parametrize(
    ("files", "requires", "main", "data"),
    [
        (
            {"requirements.txt": "", "Makefile": "", "detect.py": STARTED, "my io #1.py": ""},
            *(["requirements.txt"], "detect.py", ["my io #1.py"]),
        ),
        (
            {"pyproject.toml": PACKAGE, "app.py": "", "lens/a.py": "", "env/pyvenv.cfg": ""},
            *(["pyproject.toml"], "app.py", ["lens"]),
        ),
        ({"pyproject.toml": f"{PACKAGE}scripts.a = 'a:main'", "src/a.py": ""}, ["."], None, []),
        ({"setup.py": "", "a/__init__.py": ""}, ["."], None, []),
    ],
)
def test_a_python_project_is_adopted(tmp_path, files, requires, main, data):
    write_files(tmp_path, files | {"tests/test_a.py": "", "conftest.py": ""})
    assert "Adopted the Python project" in crossarm("init", tmp_path).stderr
    manifest = load_manifest(tmp_path)
    assert [each.text() for each in manifest.python.requires] == requires
    assert (manifest.python.main and manifest.python.main.text()) == main
    assert [each.text() for each in manifest.data] == data


def test_requirements_beside_compiled_code_do_not_make_a_python_project(tmp_path):
    write_files(tmp_path, {"requirements.txt": "", "Makefile": "", "src/main.c": ""})
    assert "Adopted the make project" in crossarm("init", tmp_path).stderr


@pytest.mark.long
@pytest.mark.parametrize("target", ["rpi4", "rpi5/debian13"])
def test_the_python_template_runs_and_passes_its_tests(tmp_path, target):
    crossarm("init", tmp_path, "--template", "python", "--target", target)
    frames = crossarm("run", cwd=tmp_path).stdout.splitlines()
    assert [line.split()[2] for line in frames] == ["red", "green", "blue"]
    assert ": 2 passed" in crossarm("test", cwd=tmp_path).stdout


def test_a_target_file_is_listed_from_the_project(tmp_path):
    write_files(tmp_path, {"my board, #${2}.yaml": "extends: rpi5"})
    crossarm("init", "app", "-t", "my board, #${2}.yaml", "-t", "native", cwd=tmp_path)
    own, native = load_manifest(tmp_path / "app").targets
    assert (own.board.core, native.is_native) == ("cortex-a76", True)


@pytest.mark.parametrize(
    ("ignored", "missing"),
    [("*.o", "build/ and dist/"), ("\ufeff/build*/\r\n", "dist/"), ("build\n**/dist/*", None)],
)
def test_outputs_that_git_would_see_are_named(tmp_path, ignored, missing):
    write_files(tmp_path, {"Makefile": "", ".gitignore": ignored})
    notes = [line for line in crossarm("init", tmp_path).stderr.splitlines() if "note" in line]
    assert notes == ([f"note: add {missing} to your .gitignore"] if missing else [])


def test_the_system_is_written_out_and_a_raspberry_pi_is_told_of_the_next(tmp_path):
    crossarm("init", "pi", "-t", "rpi4", "-t", "rpi4/debian12", "-t", "native", cwd=tmp_path)
    text = (tmp_path / "pi/crossarm.yaml").read_text()
    assert "targets: [rpi4/debian12, native]" in text
    assert "write rpi4/debian13" in text
    crossarm("init", "other", "-t", "rpi5/debian13", "-t", "graviton3", cwd=tmp_path)
    assert "Raspberry" not in (tmp_path / "other/crossarm.yaml").read_text()


def test_a_makefile_beside_a_rust_program_is_passed_over(tmp_path):
    write_files(tmp_path, {"Makefile": "", "Cargo.toml": "", "cli/src/main.rs": ""})
    assert "Adopted the cargo project" in crossarm("init", tmp_path).stderr
    assert load_manifest(tmp_path).build.system == "cargo"
