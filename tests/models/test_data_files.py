"""Which files `data` and `models` put in the stage."""

import pytest

from orchestrator.build.stage.data import data_files
from orchestrator.config.manifest import load_manifest
from orchestrator.host.errors import InputError
from tests.models.test_in_a_build import Warnings, project
from tests.support import models

KEY = b"-----BEGIN PRIVATE KEY-----\n"
ASSETS = {"a/labels.txt": b"cat", "a/.env": b"A=1", "a/.ssh/config": b"", "a/sub/tls.pem": KEY}


def listed(folder, manifest, files):
    progress = Warnings()
    found = data_files(load_manifest(project(folder / "app", manifest, files)), progress)
    return sorted(map(str, found)), "".join(progress.texts)


@pytest.mark.parametrize("entry", ["a", "a/", "'a/**'", "'[a]'"])
@pytest.mark.parametrize("key", ["data", "models"])
def test_secrets_do_not_ride_along_and_are_named(tmp_path, key, entry):
    files, said = listed(tmp_path, f"{key}: [{entry}]", ASSETS)
    assert files == ["a/labels.txt"]
    assert all(name in said for name in ("a/.env", "a/.ssh", "a/sub/tls.pem (a key)"))


def test_a_glob_that_spells_a_dot_or_a_suffix_is_no_exception(tmp_path):
    assert listed(tmp_path, "data: ['a/.*', 'a/sub/*.pem']", ASSETS)[0] == []


def test_a_file_that_is_named_by_itself_ships(tmp_path):
    files, said = listed(tmp_path, "data: [a, a/sub/tls.pem, a/.env, a/.ssh]", ASSETS)
    assert files == sorted(ASSETS)
    assert said == ""


def two_models(faces, plates):
    return {
        "../faces/faces.onnx": models.onnx_with_data(),
        "../faces/w.data": faces,
        "../plates/plates.onnx": models.onnx_with_data(),
        "../plates/w.data": plates,
    }


@pytest.mark.parametrize(
    ("manifest", "more"),
    [
        ("models: [../faces/faces.onnx, ../plates/plates.onnx]", {}),
        ("models: ['../*/*.onnx']", {}),
        ("models: [../faces/faces.onnx]\ndata: [w.data]", {"w.data": b"other"}),
        ("models: [../faces/faces.onnx]\ndata: [w.data]", {"w.data/inner": b""}),
        ("data: [../faces/w.data, w.data]", {"w.data/deep/inner": b""}),
    ],
)
def test_two_things_under_one_name_are_refused(tmp_path, manifest, more):
    with pytest.raises(InputError, match=r"would both be staged as w\.data"):
        listed(tmp_path, manifest, two_models(bytes(16), b"\1" * 16) | more)


def test_copies_of_one_file_may_share_a_name(tmp_path):
    files, _ = listed(tmp_path, "models: ['../*/*.onnx']", two_models(bytes(16), bytes(16)))
    assert files == ["faces.onnx", "plates.onnx", "w.data"]
