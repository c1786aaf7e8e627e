"""What follows from a declaration: its reader, its schema, its descriptions and its paths."""

from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from orchestrator.config.declaration import Document, Section, Words, descriptions_of, schema_of
from orchestrator.config.manifest import load_manifest, parse_manifest
from orchestrator.config.selectors import PerTarget
from orchestrator.config.targets import find_target
from orchestrator.config.values import ProjectPath
from orchestrator.host.errors import InputError
from tests.support.projects import write_files


class Kit(Section, frozen=True):
    part_names: Words[str]
    """See [the parts](parts.md),
    all of them."""
    plan: PerTarget[ProjectPath] | None = None
    """A file."""


def test_one_field_gives_the_reading_and_the_paths():
    document = Document.parse(b"Part-Names: a, b\nplan: {arm64: p.txt}", Path("/kit/kit.yaml"))
    kit = document.read(Kit)
    assert kit.part_names == ("a", "b")
    assert kit.plan.for_target(find_target("rpi4")).path == Path("/kit/p.txt")
    assert [file for each in document.paths for file in each.files()] == [Path("/kit/p.txt")]


@pytest.mark.parametrize(
    ("text", "message", "hint"),
    [
        ("part_names: a\nplam: b", 'kit.yaml:2: unknown key "plam" in the file', '"plan"'),
        ("plan: b", 'kit.yaml:1: the file has no "part_names"', "add a line"),
        ("part_names: a\nplan: [b]", "kit.yaml:2: plan must be one value, not a list", "quotes"),
    ],
)
def test_one_field_gives_the_checks(text, message, hint):
    with pytest.raises(InputError) as error:
        Document.parse(text.encode(), Path("kit.yaml")).read(Kit)
    assert error.value.message == message
    assert hint in error.value.hint


def test_one_field_gives_the_schema_and_the_reference():
    schema = schema_of(Kit, "A kit")
    is_valid = Draft7Validator(schema).is_valid
    assert is_valid({"part_names": ["a"], "plan": {"rpi4": "b"}})
    assert not is_valid({"part_names": "a", "plan": ["b"]})
    assert not is_valid({"plan": "b"})
    assert schema["properties"]["part_names"]["description"] == "See the parts, all of them."
    assert descriptions_of(Kit)["part_names"] == "See [the parts](parts.md), all of them."


NAMING_PATHS = f"""
name: app
targets: [rpi4, boards/a.yaml]
matrix: {{include: {{target: boards/b.yaml}}}}
requires:
  ncnn: {{version: "1", source: ncnn, patches: fix.patch, only: boards/c.yaml}}
  xnnpack: {{version: "1", source: {{git: clone, commit: {"a" * 40}}}}}
prebuilt:
  sdk: {{path: {{aarch64: arm, x86_64: x86}}, with: more, headers: include, libraries: unused}}
  far: {{url: "https://host.invalid/a.tgz", sha256: {"a" * 64}}}
toolchain: {{rpi4: {{path: bin/gcc, flags: [--sysroot, flagged]}}, rpi5: zig}}
sysroot:
  - {{only: rpi5, path: board}}
  - {{only: arm, path: "${{NO_SUCH_ROOT:-}}"}}
  - {{packages: unused, repositories: {{url: "file:/a", key: key.asc}}}}
build: {{source: src}}
data: ["images/*.png"]
models: model.onnx
image: {{mounts: common}}
"""


def test_a_manifest_lists_every_path_that_it_names(tmp_path):
    there = ("ncnn/a", "clone/a", "fix.patch", "flagged/a", "key.asc", "unused")
    boards = {f"boards/{name}.yaml": "extends: rpi4" for name in ("b", "c", "base", "other")}
    boards["boards/a.yaml"] = "extends: base.yaml"
    boards["targets/own.yaml"] = "extends: ../boards/other.yaml"
    write_files(tmp_path, {"crossarm.yaml": NAMING_PATHS, **dict.fromkeys(there, ""), **boards})
    manifest = load_manifest(tmp_path)
    assert {str(path.resolve().relative_to(tmp_path)) for path in manifest.named_paths()} == {
        *(f"boards/{name}.yaml" for name in ("a", "b", "c", "base", "other")),
        *("targets", "ncnn", "fix.patch", "clone", "arm", "x86", "more", "include", "bin/gcc"),
        *("flagged", "board", "key.asc", "src", "images/*.png", "model.onnx", "common"),
    }
    assert manifest.variables == {"NO_SUCH_ROOT"}


def test_a_list_of_names_may_have_an_empty_item_or_an_inner_list(tmp_path):
    manifest = parse_manifest(b"name: x\nrequires: [~, [kernels, acl]]", tmp_path)
    assert [each.name for each in manifest.requirements] == ["kernels", "acl"]


def test_an_option_without_its_recipe_is_told_to_name_one(tmp_path):
    text = b"name: x\nrequires: kernels\nmatrix: {options: {shared: [true, false]}}"
    with pytest.raises(InputError, match='names "shared", which is not listed under requires'):
        parse_manifest(text, tmp_path)
