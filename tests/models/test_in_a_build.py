"""`models` in the manifest."""

from pathlib import Path

import pytest

from orchestrator.build import models as project_models
from orchestrator.build.plan import make_plan
from orchestrator.build.stage.data import data_files
from orchestrator.config.manifest import load_manifest
from orchestrator.config.targets import find_target
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.progress import Progress
from tests.support import fixtures, models
from tests.support.context import context
from tests.support.projects import crossarm, stage_of, write_files

WAIVER = "audit:\n  waivers: [{rule: model-version, file: '*.onnx', reason: Patched.}]\n"
LATER = f"{{version: 1.23.2, source: {{url: 'file:///ort.tar.gz', sha256: '{'0' * 64}'}}}}"


class Warnings(Progress):
    def __init__(self):
        self.texts = []

    def warning(self, text):
        self.texts.append(text)


def project(folder, manifest, files):
    write_files(
        folder,
        {
            "crossarm.yaml": f"name: app\ntargets: [rpi4]\n{manifest}",
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(app C)\n"
            "add_executable(app main.c)\n",
            "main.c": "int main(void) { return 0; }\n",
        },
    )
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def warnings_of(folder):
    progress = Warnings()
    project_models.check(make_plan(load_manifest(folder), find_target("rpi4"), context()), progress)
    return progress.texts


@pytest.mark.parametrize("options", [(), ("--dry-run",)])
def test_an_unreadable_model_fails_before_anything_compiles(tmp_path, options):
    project(tmp_path, "requires: [onnxruntime]\nmodels: [m/*]\n", {"m/a.onnx": models.onnx(ir=11)})
    done = crossarm("-C", tmp_path, "build", *options, status=1)
    assert "ONNX Runtime 1.21.0 cannot read m/a.onnx" in done.stderr
    assert "use ONNX Runtime 1.23.0 or later" in done.stderr
    assert not (tmp_path / "build").exists()


@pytest.mark.parametrize(
    "manifest",
    [
        "requires: [onnxruntime]\nmodels: [a.onnx]\n" + WAIVER,
        "requires: [onnxruntime]\ndata: [a.onnx]\n",
        f"requires:\n  onnxruntime: {LATER}\nmodels: [a.onnx]\n",
    ],
    ids=["waived", "as data", "a later release"],
)
def test_what_lets_a_new_model_through(tmp_path, manifest):
    assert warnings_of(project(tmp_path, manifest, {"a.onnx": models.onnx(ir=11)})) == []


def test_a_prebuilt_runtime_is_the_pinned_one(tmp_path, arm_tools):
    script = models.onnxruntime_library("1.14.1")
    fixtures.build(tmp_path, arm_tools, models.ONNXRUNTIME_SOURCES, script)
    project(tmp_path, "prebuilt: {ort: out}\nmodels: [a.onnx]\n", {"a.onnx": models.onnx(ir=9)})
    with pytest.raises(WorkError, match=r"1\.14\.1 is taken from prebuilt\.ort"):
        warnings_of(tmp_path)


@pytest.mark.parametrize(("acl", "opset", "count"), [(True, 13, 1), (True, 12, 0), (False, 13, 0)])
def test_the_acl_option_warns_of_operators_that_leave_it(tmp_path, acl, opset, count):
    manifest = f"requires:\n  onnxruntime: {{options: {{acl: {acl}}}}}\nmodels: [a.onnx]\n"
    texts = warnings_of(project(tmp_path, manifest, {"a.onnx": models.onnx(opset=opset)}))
    assert ["Relu runs on the CPU provider" in text for text in texts] == [True] * count


def test_what_cannot_be_told_warns_and_fails_a_strict_project(tmp_path):
    files = {"m/a.gguf": models.gguf(), "m/labels.txt": b"cat\n", "b.safetensors": bytes(16)}
    manifest = "models: [m, b.safetensors]\n"
    unknown, unpinned = warnings_of(project(tmp_path, manifest, files))
    assert "b.safetensors is in no format that crossarm reads" in unknown
    assert "m/a.gguf: the project pins no runtime for GGUF" in unpinned
    with pytest.raises(WorkError, match="model-unchecked"):
        warnings_of(project(tmp_path, manifest + "audit: {strict: true}\n", files))


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"", "is empty"),
        (models.onnx()[:-9], "truncated"),
        (models.onnx_with_data(), "w.data  is missing"),
    ],
    ids=["pointer", "empty", "cut", "no weights"],
)
def test_a_model_that_is_not_whole_fails(tmp_path, content, says):
    with pytest.raises(WorkError, match=says):
        warnings_of(project(tmp_path, "models: [a.onnx]\n", {"a.onnx": content}))


def test_an_empty_file_is_no_model_of_any_format(tmp_path):
    with pytest.raises(WorkError, match=r"a\.param is empty"):
        warnings_of(project(tmp_path, "models: [a.param]\n", {"a.param": b""}))


def test_the_files_that_a_model_goes_on_in_are_staged(tmp_path):
    shard = models.gguf(shards=2)
    listed = {"m/a.onnx": models.onnx_with_data("./sub/w"), "g-00001-of-00002.gguf": shard}
    listed["n.ncnn.param"] = models.ncnn("Convolution")
    others = {"m/sub/w": bytes(16), "g-00002-of-00002.gguf": shard, "n.ncnn.bin": b"1"}
    project(tmp_path, f"models: {list(listed)}\n", listed | others | {"m/unused": b""})
    assert set(data_files(load_manifest(tmp_path))) == set(map(Path, listed | others))


def test_a_build_stages_external_data_and_uses_the_models_waiver(tmp_path):
    waiver = WAIVER.replace("model-version", "model-unchecked")
    files = {"m/a.onnx": models.onnx_with_data(), "m/w.data": bytes(16), "b.onnx": models.onnx(99)}
    project(tmp_path, "models: [m/a.onnx]\ndata: [b.onnx]\n" + waiver, files)
    done = crossarm("-C", tmp_path, "build", "--verbose")
    assert "waived[model-unchecked]" in done.stderr
    assert "unused-waiver" not in done.stderr
    assert (stage_of(tmp_path, "rpi4") / "m/w.data").read_bytes() == bytes(16)


def test_a_dry_run_shows_warnings(tmp_path):
    project(tmp_path, "models: [a.onnx]\n", {"a.onnx": models.onnx()})
    assert "pins no runtime for ONNX" in crossarm("-C", tmp_path, "build", "--dry-run").stderr


@pytest.mark.parametrize("listed", ["g-00001-of-00002.gguf", "'*.gguf'"])
@pytest.mark.parametrize(
    ("second", "says"),
    [
        (models.gguf(shards=2)[:-9], "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (models.gguf(31, shards=2), "tensor type Q4_0_4_4"),
    ],
    ids=["cut", "pointer", "dropped type"],
)
def test_every_shard_is_checked_once(tmp_path, listed, second, says):
    files = {"g-00001-of-00002.gguf": models.gguf(shards=2), "g-00002-of-00002.gguf": second}
    with pytest.raises(WorkError, match=says) as refused:
        warnings_of(project(tmp_path, f"requires: [llama.cpp]\nmodels: [{listed}]\n", files))
    assert refused.value.message.count("error[") == 1


def test_a_cloned_model_folder_is_staged_with_its_links_and_without_its_clutter(tmp_path):
    files = dict.fromkeys(["m/a.txt", "m/.git/lfs/objects/0", "m/._a.onnx", "other/b.txt"], b"")
    project(tmp_path, "models: [m]\n", files)
    (tmp_path / "m/linked").symlink_to("../other")
    (tmp_path / "m/.#a.txt").symlink_to("an editor's lock")
    assert set(data_files(load_manifest(tmp_path))) == {Path("m/a.txt"), Path("m/linked/b.txt")}


@pytest.mark.parametrize(
    ("listed", "says"),
    [
        ("[../a/m.onnx, ../b/m.onnx]", "would both be staged as m.onnx"),
        ("['../*/m.onnx']", "would both be staged as m.onnx"),
        ("[annexed/m.onnx]", "leads nowhere"),
        ("[annexed]", "leads nowhere"),
        ("[empty]", "holds no files"),
        ("['./**']", "holds the whole project"),
    ],
)
def test_no_listed_model_is_left_out_in_silence(tmp_path, listed, says):
    write_files(tmp_path, {"a/m.onnx": "a", "b/m.onnx": "b"})
    folder = project(tmp_path / "app", f"models: {listed}\n", {})
    for name in ("empty", "annexed"):
        (folder / name).mkdir()
    (folder / "annexed/m.onnx").symlink_to("absent")
    with pytest.raises(InputError, match=says):
        data_files(load_manifest(folder))
