"""The catalogue's runtimes, linked into the programs in makers/ and compared with numpy."""

import functools
import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from orchestrator.config.catalogue import catalogue
from orchestrator.config.manifest import parse_manifest
from orchestrator.config.targets import find_target
from orchestrator.contract.target import Arch
from orchestrator.contract.version import Version
from orchestrator.packages.prebuilt.inspection import inspect
from orchestrator.toolchain import gcc
from tests.backends.makers import network, speech
from tests.support import models
from tests.support.context import context
from tests.support.model_projects import inferred, model_project
from tests.support.projects import copy_project, crossarm, shell, stage_of
from tests.support.tools import plain_tools

pytestmark = pytest.mark.backends

PROJECTS = Path(__file__).parent / "makers"
NUMBERS = " ".join(map(str, network.IMAGE.ravel()))
TARGETS = ["rpi4", "native"]
NEW_X86 = "x86-64-v2/debian13"
ARMHF = "rpi3/debian12-armhf"


@dataclass(frozen=True)
class Project:
    folder: Path
    target: str

    @property
    def stage(self):
        return stage_of(self.folder, self.target)

    def model(self, suffix):
        (path,) = self.stage.rglob(f"network.{suffix}")
        return path

    def run(self, program, *arguments):
        command = ("-C", self.folder, "run", "--target", self.target, program, "--", *arguments)
        return crossarm(*command, stdin=NUMBERS, env={"ORT_DISABLE_TELEMETRY": "1"})

    def runtime(self):
        manifest = parse_manifest((self.folder / "crossarm.yaml").read_bytes(), self.folder)
        return inspect(manifest.prebuilts[0], manifest, find_target(self.target), context()).runtime


def write_project(folder, name, target, settings):
    copy_project(PROJECTS / name, folder)
    if name in ("onnxruntime", "openvino"):
        network.save_onnx(folder / "network.onnx")
    if name in ("litert", "openvino"):
        network.save_tflite(folder / "network.tflite")
    if name == "tvm":
        tools = plain_tools(target, folder)
        network.save_tvm(folder / "network.so", find_target(target).arch, tools)
    if name == "sherpa-onnx":
        speech.save_detector(folder / "network.onnx")
    files = [path.name for path in folder.glob("network.*")]
    key = "data" if name == "openvino" else "models"  # there is no table of what OpenVINO reads
    manifest = {"name": "infer", "prebuilt": {name: settings}, key: files}
    manifest["audit"] = {"strict": True}  # so a warning fails the build too
    if target == ARMHF:  # the makers' libraries need libstdc++, which zig lacks
        manifest["toolchain"] = "system"
    (folder / "crossarm.yaml").write_text(json.dumps(manifest))
    return Project(folder, target)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @functools.cache
    def build(name, target, release=None):
        project = write_project(tmp_path_factory.mktemp(name), name, target, release)
        crossarm("-C", project.folder, "build", "--target", target)
        return project

    return build


def assert_matches_numpy(done):
    assert list(map(float, done.stdout.split())) == pytest.approx(network.scores(), abs=2e-5)


def assert_states_its_version(project, name, done):
    """What crossarm reads from the files is what the runtime says when it runs."""
    assert project.runtime() == (name, re.search(r"^version ([\d.]+)", done.stderr, re.M)[1])


def releases(name):
    return pytest.mark.parametrize("release", catalogue()[name].releases)


def test_every_runtime_in_the_catalogue_has_a_program_here():
    assert {path.parent.name for path in PROJECTS.glob("*/CMakeLists.txt")} == set(catalogue())


def test_four_runtimes_share_a_process_built_by_scons(tmp_path):
    project = Project(copy_project(PROJECTS / "together", tmp_path), "rpi4")
    network.save_tflite(tmp_path / "network.tflite")
    done = project.run("together", tmp_path / "network.tflite")
    assert done.stdout.split() == ["CPUExecutionProvider", "CPU", "XNNPACK"]


@releases("onnxruntime")
@pytest.mark.parametrize("target", TARGETS)
def test_onnxruntime(built, target, release):
    project = built("onnxruntime", target, release)
    done = project.run("infer", project.model("onnx"))
    assert_matches_numpy(done)
    assert_states_its_version(project, "onnxruntime", done)
    assert project.runtime()[1] == release


def test_onnxruntime_on_32_bit_arm(built):
    project = built("onnxruntime", ARMHF, "1.28.2")
    assert_matches_numpy(project.run("infer", project.model("onnx")))


@pytest.mark.parametrize("release", ["1.32.0", "1.28.2"])
def test_infer_drives_a_release_that_is_newer_than_its_headers(built, release):
    (row,), _ = inferred(built("onnxruntime", "rpi4", release).folder, "--target=rpi4")
    assert (row["runtime"], row["agrees"]) == (f"ONNX Runtime {release}", True)


def test_onnxruntime_multiplies_4_bit_weights_with_kleidiai(built, tmp_path):
    """1.32.0 is stripped, so its kernel is known by doing just what 1.28.2's named one does."""
    model = network.save_four_bit_product(tmp_path / "product.onnx")

    def busiest(release):
        folder = built("onnxruntime", "rpi4", release).folder
        done = crossarm("-C", folder, "profile", model, "--target=rpi5", "--format=json")
        return json.loads(done.stdout)["functions"][0]

    named, stripped = busiest("1.28.2"), busiest("1.32.0")
    assert re.fullmatch(r"kai_\w+_neon_dotprod", named["name"])
    for count in ("instructions", "ops_by_type"):
        assert stripped[count] == named[count]


def test_onnxruntime_1_21_0_is_refused_only_for_a_board_without_half_precision(tmp_path):
    settings = {
        "wheel": "onnxruntime-1.21.0-cp311-cp311-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl",
        "sha256": "7f9156cf6f8ee133d07a751e6518cf6f84ed37fbf8243156bd4a2c4ee6e073c8",
        "libraries": "onnxruntime",
        "headers": {
            "debian": "pool/main/o/onnxruntime/libonnxruntime-dev_1.21.0+dfsg-1_arm64.deb",
            "sha256": "d4b1967893865756c0fa8536be165259a8eb0e9068e60d322ba707ef4527e44e",
            "folders": "usr/include/onnxruntime",
        },
    }
    project = write_project(tmp_path, "onnxruntime", "rpi5", settings)
    refusal = crossarm("-C", tmp_path, "build", "--target", "rpi4", status=1)
    said = refusal.stdout + refusal.stderr
    assert re.search(r"error\[instruction-set\]: lib/libonnxruntime.* needs asimdhp", said)
    assert not stage_of(tmp_path, "rpi4").exists()
    assert_matches_numpy(project.run("infer", tmp_path / "network.onnx"))


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder, samples = tmp_path_factory.mktemp("speech"), speech.recording()
    edges = speech.heard(speech.save_detector(folder / "detector.onnx"), samples)
    assert len(edges) == 4  # two sentences
    return speech.save_wave(folder / "speech.wav", samples), edges


@releases("sherpa-onnx")
@pytest.mark.parametrize("target", [*TARGETS, ARMHF])
def test_sherpa_onnx_finds_speech_from_c_and_cxx(built, recording, target, release):
    project, (wave, edges) = built("sherpa-onnx", target, release), recording
    done = project.run("detect", project.model("onnx"), wave)
    assert list(map(int, done.stdout.split())) == pytest.approx(edges, abs=2 * speech.WINDOW)
    assert project.run("detect_c", project.model("onnx"), wave).stdout == done.stdout
    assert f"sherpa-onnx {release}" in done.stderr
    assert_states_its_version(project, "onnxruntime", done)


def test_models_are_checked_against_the_runtime_that_sherpa_onnx_brings(tmp_path):
    project = model_project(tmp_path, prebuilt=["sherpa-onnx"])
    (project / "models/net.onnx").write_bytes(models.onnx(ir=99))
    said = crossarm("-C", project, "build", "--dry-run", status=1).stderr
    assert "ONNX Runtime 1.28.2 cannot read models/net.onnx" in said


def test_sherpa_onnxs_c_api_alone_leaves_the_string_abi_to_others(tmp_path):
    prebuilt = {"sherpa-onnx": {"libraries": "sherpa-onnx-c-api"}}
    said = crossarm("-C", model_project(tmp_path, prebuilt=prebuilt), "build", "--dry-run").stdout
    assert re.search(r"cxx11_abi +true", said)


@pytest.mark.parametrize(
    "keys",
    [
        {"prebuilt": ["sherpa-onnx", "onnxruntime"]},
        {"prebuilt": {"onnxruntime": "1.32.0", "sherpa-onnx": None}},
        {"prebuilt": ["sherpa-onnx"], "requires": ["onnxruntime"]},
    ],
)
@pytest.mark.parametrize("command", [("build", "--dry-run"), ("lock",)])
def test_another_onnxruntime_beside_sherpa_onnx_is_refused(tmp_path, keys, command):
    said = crossarm("-C", model_project(tmp_path, **keys), *command, status=1).stderr
    assert "error[two-runtimes]" in said
    assert 'onnxruntime: {release: "1.28.2"}' in said


@pytest.mark.parametrize("target", TARGETS)
def test_a_program_and_sherpa_onnx_share_one_onnxruntime(tmp_path, target):
    project = Project(copy_project(PROJECTS / "one_runtime", tmp_path), target)
    assert project.run("versions").stdout.split() == ["1.28.2"] * 2
    assert [each.name for each in project.stage.rglob("libonnxruntime*")] == ["libonnxruntime.so"]


@releases("openvino")
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("suffix", "device"), [("onnx", "CPU"), ("tflite", "AUTO")])
def test_openvino_finds_its_staged_readers_and_devices(built, target, release, suffix, device):
    project = built("openvino", target, release)
    done = project.run("infer", project.model(suffix), device)
    assert_matches_numpy(done)
    assert_states_its_version(project, "openvino", done)


@releases("openvino")
@pytest.mark.parametrize("target", TARGETS)
def test_openvino_from_c(built, target, release):
    assert built("openvino", target, release).run("devices").stdout.split() == ["CPU"]


@releases("tvm")
@pytest.mark.parametrize("target", TARGETS)
def test_tvm(built, target, release):
    project = built("tvm", target, release)
    done = project.run("infer", project.model("so"))
    assert_matches_numpy(done)
    assert_states_its_version(project, "tvm", done)


@releases("litert")
def test_litert_runs_20_times_at_4_threads(built, release):
    project = built("litert", "rpi4", release)
    for _ in range(20):
        done = project.run("infer", project.model("tflite"), 4)
        assert_matches_numpy(done)
        assert ", 4 threads" in done.stderr
    assert_states_its_version(project, "litert", done)


@releases("litert")
def test_litert_on_x86(built, release):
    """It needs a newer glibc than this machine may have, so a pinned one's loader starts it."""
    project = built("litert", NEW_X86, release)
    libc = gcc.sysroot(Arch.X86_64, Version((2, 39)), context()) / "lib64"
    runtime = plain_tools("native", project.folder).runtime_dir
    loader = (libc / "ld-linux-x86-64.so.2", "--library-path", f"{libc}:{runtime}")
    (project.folder / "numbers").write_text(NUMBERS)
    program = (project.stage / "bin/infer", project.model("tflite"), 4)
    done = shell("sh", "-c", '"$@" < numbers', "sh", *loader, *program, cwd=project.folder)
    assert_matches_numpy(done)
    assert_states_its_version(project, "litert", done)
