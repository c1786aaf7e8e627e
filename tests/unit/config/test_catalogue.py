"""The catalogue of prebuilt runtimes, and manifests that name them."""

import pytest

from orchestrator.config.catalogue import catalogue, read_catalogue
from orchestrator.config.lock import Lock
from orchestrator.config.manifest import parse_manifest
from orchestrator.config.targets import find_target
from orchestrator.contract.target import Arch
from orchestrator.host.errors import InputError
from tests.support.projects import CHECKOUT

RELEASES = [(name, version) for name, entry in catalogue().items() for version in entry.releases]
HASH = "a" * 64


def read(section):
    return parse_manifest(f"prebuilt: {section}\nname: x".encode(), CHECKOUT).prebuilts


def file_of(prebuilt, target="rpi4"):
    target = find_target(target)
    return prebuilt.for_target(target, Lock()).source.location.for_target(target).text()


@pytest.mark.parametrize(("name", "version"), RELEASES)
@pytest.mark.parametrize(
    ("target", "words"), [("rpi4", ("aarch64", "arm64")), ("x86-64-v2", ("x86_64", "amd64"))]
)
def test_every_release_pins_files_of_each_architecture(name, version, target, words):
    target = find_target(target)
    prebuilt = read(f"{{{name}: {{release: '{version}'}}}}")[0].for_target(target, Lock())
    assert prebuilt.libraries
    for source in (prebuilt.source, *prebuilt.companions):
        assert any(word in source.location.for_target(target).text() for word in words)
        assert source.sha256.for_target(target)
        assert source.kind != "debian" or source.sha1


@pytest.mark.parametrize(("name", "version"), RELEASES)
def test_every_release_is_in_the_manual(name, version):
    assert f"| `{name}` | {version} |" in (CHECKOUT / "docs/prebuilt.md").read_text()


@pytest.mark.parametrize(
    "section",
    [
        "onnxruntime",
        "[onnxruntime, tvm]",
        "onnxruntime, tvm",
        "{onnxruntime: }",
        "{ONNXRuntime: {}}",
    ],
)
def test_a_name_alone_gives_the_first_release(section):
    default = next(iter(catalogue()["onnxruntime"].releases))
    assert file_of(read(section)[0]).startswith(f"onnxruntime-{default}-")


def test_onnxruntime_has_a_release_from_the_files_of_each_sherpa_onnx():
    def files(name):
        return {
            tuple(build.sha256.values)
            for builds in catalogue()[name].releases.values()
            for build in builds.values()
        }

    assert files("sherpa-onnx") <= files("onnxruntime")


@pytest.mark.parametrize("settings", ["1.21.1", "v1.21.1", "{release: '1.21.1'}"])
def test_a_release_can_be_chosen(settings):
    for section in (f"{{onnxruntime: {settings}}}", f"[{{onnxruntime: {settings}}}, tvm]"):
        assert file_of(read(section)[0]).startswith("onnxruntime-1.21.1-")


def test_the_manifests_keys_replace_the_catalogues_on_every_architecture():
    (prebuilt,) = read("{litert: {libraries: other, on_mismatch: match, only: rpi4}}")
    assert prebuilt.only == {"rpi4"}
    assert set(prebuilt.builds) == {Arch.AARCH64, Arch.X86_64}
    for build in prebuilt.builds.values():
        assert ([each.text() for each in build.libraries], build.on_mismatch) == (
            ["other"],
            "match",
        )
        assert build.headers.files


@pytest.mark.parametrize(
    ("section", "path"),
    [
        ("{openvino: sdk/2.0}", "sdk/2.0"),
        ("{openvino: {path: '2.0'}}", "2.0"),
        ("{sdk: 2.0}", "2.0"),
    ],
)
def test_an_entry_with_its_own_source_takes_nothing_from_the_catalogue(section, path):
    (prebuilt,) = read(section)
    assert (file_of(prebuilt), prebuilt.plugins, prebuilt.libraries) == (path, (), ())


@pytest.mark.parametrize(
    ("section", "says"),
    [
        ("[openvin]", 'did you mean "openvino"'),
        ("{vendor: {release: '1.0'}}", "add one of: path, url"),
        ("{onnxruntime: 1.21.0}", 'no release "1.21.0" of onnxruntime choose from: 1.'),
        ("{tvm: {release: [1, 2]}}", "must be one value"),
        ("{tvm: {release: v}}", "is empty"),
        ("{tvm: {release: 0.27.0, path: here}}", "both release and path"),
        (f"{{tvm: {{sha256: {HASH}}}}}", "belongs to no file"),
        ("[tvm, TVM]", "duplicate key"),
        ("{tvm: {with: [{}]}}", "does not say where it is"),
        ("{tvm: {with: [{url: 'file:///a'}]}}", "has no sha256"),
        ("{tvm: {cmake_aliases: 'a) b'}}", "cannot name a CMake target"),
        (f"{{sdk: {{debian: pool/a, sha256: {HASH}, sha1: abc}}}}", "is not a SHA-1"),
        (f"{{sdk: {{path: a, sha1: {HASH[:40]}}}}}", "only for a file from Debian"),
    ],
)
def test_a_mistake_is_located_in_the_manifest(section, says):
    with pytest.raises(InputError, match=r"^crossarm\.yaml:1: ") as error:
        read(section)
    assert says in f"{error.value.message} {error.value.hint}"


def test_an_architecture_that_the_maker_leaves_out_is_refused():
    with pytest.raises(InputError, match=r"crossarm\.yaml:1: .* only for aarch64, x86_64") as error:
        file_of(read("openvino")[0], "rpi3/debian12-armhf")
    assert "only: [aarch64, x86_64]" in error.value.hint


@pytest.mark.parametrize(
    ("version", "releases", "says"),
    [
        (2, "{}", "only format 1"),
        (1, "{}", "no release"),
        (1, "{'1': }", "an empty one"),
        (1, "{'1': {wheel: a}}", "has no sha256"),
        (1, "{'1': {sha256: {mips: a}}}", 'unknown architecture "mips"'),
    ],
)
def test_a_damaged_catalogue_is_refused(tmp_path, version, releases, says):
    file = tmp_path / "catalogue.yaml"
    file.write_text(
        f"format: {version}\nprebuilts: {{a: {{description: b, releases: {releases}}}}}"
    )
    with pytest.raises(InputError, match=says):
        read_catalogue(file)
