"""A key that crossarm does not know is refused as its file is read, wherever it stands."""

import copy
import json

import pytest

from orchestrator.config.manifest import load_manifest, load_waiver_file
from orchestrator.config.targets import find_target
from orchestrator.host.errors import InputError
from tests.support.projects import write_files

SUM = "0" * 64
WAIVER = {"rule": "static-tls", "file": "*", "reason": "Known."}
AUDIT = {"strict": "true", "waivers": [WAIVER]}
MANIFEST = {
    "name": "app",
    "targets": ["rpi4"],
    "abi": {"allocator": "system", "libc_floor": "2.28"},
    "requires": {
        "kernels": [{"only": ["rpi5"], "options": {"shared": "false"}}],
        "ncnn": {"version": "1", "source": {"url": "file:///a", "sha256": SUM}, "only": "rpi5"},
    },
    "prebuilt": {
        "vendor": {
            "only": "rpi5",
            "path": {"rpi5": "a"},
            "with": [{"url": {"rpi5": "file:///b"}, "sha256": {"rpi5": SUM}}],
            "libraries": ["a"],
            "plugins": ["b"],
            "always_link": ["a"],
            "flavour": {"rpi5": "v8"},
            "headers": {"path": "c", "folders": ["d"], "files": ["e"]},
            "rebuild": {"version": "1", "options": {"shared": "true"}},
        }
    },
    "toolchain": {"rpi5": {"provider": "system", "path": "gcc", "flags": ["-g"]}, "arm": "zig"},
    "sysroot": [
        {
            "only": "rpi5",
            "debian": "12",
            "packages": {"rpi5": ["a"]},
            "repositories": [
                {"url": "file:/a", "key": "k", "suite": {"rpi5": "s"}, "components": ["main"]}
            ],
        },
        {"only": "arm", "path": {"arm": "root"}},
    ],
    "build": {"source": "src", "type": "Debug"},
    "data": ["a"],
    "models": ["b"],
    "tests": [["app", "x"]],
    "audit": AUDIT,
    "matrix": {
        "options": {"kernels": {"shared": ["true"]}},
        "include": [{"target": "rpi5", "build_type": "Release"}],
        "exclude": [{"target": "rpi5", "allocator": "jemalloc"}],
    },
    "image": {"base": "a", "runtime_base": {"rpi5": "b"}, "mounts": ["c"]},
}
TARGET = {
    "extends": "rpi4",
    "caches": {"l2": {"size": "1M", "source": "manual"}},
    "roofs": {"clock": {"value": "1.5", "confirmed": "true"}},
    "system": {"extends": "debian12", "name": "mine", "glibc": "2.36", "notes": ["a"]},
}
RECIPE = {
    "description": "Mine",
    "versions": ["1.0"],
    "cpu": "exact",
    "options": {"more": {"type": "boolean", "default": False}},
    "requires": {"kernels": {"when": "more", "options": {"shared": True}}},
}
CONANDATA = {
    "sources": {"1.0": {"url": "file:///a", "sha256": SUM}},
    "patches": {"1.0": [{"patch_file": "a.patch", "patch_description": "Why"}]},
    "crossarm": RECIPE,
}


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def with_stray_key(document, path):
    """In the mapping there, or in one that stands in place of the value."""
    root = holder = {"": copy.deepcopy(document)}
    *above, last = ("", *path)
    for key in above:
        holder = holder[key]
    holder[last] = {**(holder[last] if isinstance(holder[last], dict) else {}), "stray": "x"}
    return root[""]


def accepted(document, file, load, paths=None):
    """The places at which a stray key passes."""
    file.write_text(json.dumps(document))
    load()
    passed = []
    for path in paths or places(document):
        file.write_text(json.dumps(with_stray_key(document, path)))
        try:
            load()
        except InputError:
            continue
        passed.append(path)
    return passed


def test_in_a_manifest_whichever_target_the_entry_is_for(tmp_path):
    passed = accepted(MANIFEST, tmp_path / "crossarm.yaml", lambda: load_manifest(tmp_path))
    assert passed == [("prebuilt",)]  # where it names a further library


def test_in_a_target_file(tmp_path):
    file = tmp_path / "board.yaml"
    assert accepted(TARGET, file, lambda: find_target(str(file))) == []


@pytest.mark.parametrize("document", [[WAIVER], AUDIT, {"name": "app", "audit": AUDIT}])
def test_in_a_file_of_waivers(tmp_path, document):
    file = tmp_path / "waivers.yaml"
    paths = [path for path in places(document) if path != ("name",)]
    assert accepted(document, file, lambda: load_waiver_file(file), paths) == []


def test_a_manifest_whose_audit_is_misspelled_is_not_taken_to_waive_nothing(tmp_path):
    write_files(tmp_path, {"crossarm.yaml": "name: app\naudti: {strict: true}"})
    with pytest.raises(InputError, match='unknown key "audti"'):
        load_waiver_file(tmp_path / "crossarm.yaml")


@pytest.fixture
def conandata(tmp_path):
    """Of a recipe that only another one needs, under an option that is off."""
    outer = RECIPE | {"requires": {"inner": {"when": "more"}}}
    files = {
        "crossarm.yaml": "name: app\nrequires: [outer]",
        "recipes/outer/conanfile.py": "",
        "recipes/outer/conandata.yml": json.dumps({"crossarm": outer}),
        "recipes/inner/conanfile.py": 'self.conan_data["ports"]',
    }
    write_files(tmp_path, files)
    return tmp_path / "recipes/inner/conandata.yml"


def test_in_a_recipe_of_the_project(tmp_path, conandata):
    assert accepted(CONANDATA, conandata, lambda: load_manifest(tmp_path)) == [()]


@pytest.mark.parametrize(("right", "wrong"), [("patches", "patchs"), ("crossarm", "crosarm")])
def test_a_recipe_may_have_data_of_its_own_but_no_near_miss(tmp_path, conandata, right, wrong):
    text = json.dumps(CONANDATA | {"ports": 1, "mirrors": 2})
    conandata.write_text(text)
    load_manifest(tmp_path)
    conandata.write_text(text.replace(f'"{right}"', f'"{wrong}"'))
    with pytest.raises(InputError, match=f'unknown key "{wrong}"'):
        load_manifest(tmp_path)


def test_an_empty_value_for_another_target_is_no_mistake(tmp_path):
    text = "name: app\nsysroot: {only: rpi5, path: '${NO_SUCH_ROOT:-}'}"
    write_files(tmp_path, {"crossarm.yaml": text})
    assert load_manifest(tmp_path).sysroot[0].only == {"rpi5"}
