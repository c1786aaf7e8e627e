import pytest

from orchestrator.build import systems
from orchestrator.config.manifest import parse_manifest
from orchestrator.config.targets import find_target
from orchestrator.host.errors import InputError
from orchestrator.python.application import request
from tests.support.projects import write_files


def manifest(folder, text):
    return parse_manifest(f"name: app\n{text}\n".encode(), folder)


def asked(folder, requires):
    found = request.of_stage(manifest(folder, f"python:\n  requires: {requires}").python, folder)
    return [*found.lines, *(file.name for file in found.files)]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("[numpy, onnxruntime]", ["numpy", "onnxruntime"]),
        ("[numpy>=1.26,<2, pillow]", ["numpy>=1.26,<2", "pillow"]),
        ("numpy>=1.26,<2", ["numpy>=1.26,<2"]),
        ("requirements.txt", ["requirements.txt"]),
        ("[zope.interface, requirements.txt]", ["zope.interface", "requirements.txt"]),
        ("['-r requirements.txt', 'a[b]']", ["-r requirements.txt", "a[b]"]),
    ],
)
def test_requires_as_people_write_it(tmp_path, written, expected):
    assert asked(write_files(tmp_path, {"requirements.txt": ""}), written) == expected


@pytest.mark.parametrize(
    ("written", "said"), [("missing.txt", "there is no missing.txt"), ("[numpy=1.2]", "numpy=1.2")]
)
def test_a_mistake_in_requires_names_its_line(tmp_path, written, said):
    with pytest.raises(InputError, match=f"crossarm.yaml:3: .*{said}"):
        asked(tmp_path, written)


@pytest.mark.parametrize(
    ("text", "target", "expected"),
    [
        ("python:", "rpi4", "3.11.2"),
        ("python: {}", "rpi5/debian13", "3.13.5"),
        ("python: {version: 3.10}", "rpi4", "3.10"),
        ("python: {version: python3.11}", "rpi4", "3.11.2"),
        ("python: {version: {rpi5: 3.12}}", "rpi5", "3.12"),
        ("python: {version: {rpi5: 3.12}}", "rpi4", "3.11.2"),
    ],
)
def test_the_python_is_the_systems_unless_another_is_named(tmp_path, text, target, expected):
    assert str(manifest(tmp_path, text).python.for_target(find_target(target)).version) == expected


@pytest.mark.parametrize(
    ("files", "text", "expected"),
    [
        ([], "python:", "none"),
        (["Makefile"], "python:", "none"),
        (["Makefile"], "python:\nbuild: {system: make}", "make"),
        (["CMakeLists.txt", "pyproject.toml"], "python:", "cmake"),
        (["CMakeLists.txt", "pyproject.toml"], "python: {requires: .}", "none"),
        (["Cargo.toml", "pyproject.toml"], "python: {requires: ['-e .[all]']}", "none"),
        (["CMakeLists.txt"], "python:\nbuild: {system: none}", "none"),
    ],
)
def test_which_build_system_serves_beside_python(tmp_path, files, text, expected):
    write_files(tmp_path, dict.fromkeys(files, ""))
    assert systems.find_build_system(manifest(tmp_path, text))[0].name == expected


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("build: {system: none}", "neither a build system nor a key python"),
        ("python:\nbuild: {variables: {A: 1}}", "build.variables is for a build system"),
    ],
)
def test_keys_that_nothing_would_use_are_refused(tmp_path, text, said):
    with pytest.raises(InputError, match=said):
        systems.find_build_system(manifest(tmp_path, text))
