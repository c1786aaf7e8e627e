"""A project that only stages a recipe's programs needs no build file."""

import pytest

from orchestrator.build.systems import find_build_system
from orchestrator.config.manifest import parse_manifest
from orchestrator.host.errors import InputError

PROGRAMS = "requires: {llama.cpp: {programs: llama-cli}}"


def system_of(folder, text):
    return find_build_system(parse_manifest(f"name: app\n{text}\n".encode(), folder))[0].name


def test_a_build_file_is_used_once_there_is_one(tmp_path):
    assert system_of(tmp_path, PROGRAMS) == "none"
    (tmp_path / "Makefile").touch()
    assert system_of(tmp_path, PROGRAMS) == "make"
    assert system_of(tmp_path, PROGRAMS + "\nbuild: {system: none}") == "none"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("requires: [llama.cpp]", "has no CMakeLists.txt"),
        (PROGRAMS + "\nbuild: {source: .}", "has no CMakeLists.txt"),
        (PROGRAMS + "\nbuild: {variables: {A: 1}}", "the project has no build file"),
    ],
)
def test_what_asks_for_a_build_file_is_refused_without_one(tmp_path, text, said):
    with pytest.raises(InputError, match=said):
        system_of(tmp_path, text)
