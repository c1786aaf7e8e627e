"""What a bundle holds."""

import json
import os
import random
import subprocess
import sys
import tarfile
from pathlib import Path, PurePosixPath

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from orchestrator.binary.elf.reader import read_elf
from orchestrator.build.stage import debug_files
from orchestrator.bundle import licences, sbom, tarball
from orchestrator.config.recipes import recipes
from orchestrator.host import atomic
from orchestrator.host.digest import file_sha256
from orchestrator.host.progress import Step
from tests.support.bundles import bundled
from tests.support.projects import Staged, copy_project, crossarm, shell, write_files

PROJECT = Path(__file__).with_name("project")
MANIFEST = """
    name: ../an äpp
    targets: [rpi4]
    abi: {cxx_runtime: bundled}
    requires: {high: {}}
    prebuilt:
      vendor: {path: vendor}
    data: [notes]
"""


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory, arm_tools):
    project = copy_project(PROJECT, tmp_path_factory.mktemp("project"))
    files = {
        "crossarm.yaml": MANIFEST,
        "LICENSE.md": "The project's terms.",
        "notes/a b.txt": "A note.",
        "vendor/EULA.c": "int vendor(void) { return 1; }",
        "vendor/doc/Licence.txt": "The vendor's terms.",
        "vendor/include/vendor.h": "int vendor(void);",
        "vendor/lib/.keep": "",
    }
    write_files(project, files)
    shared = ("-shared", "-fPIC", *arm_tools.link_flags, "-Wl,-z,max-page-size=65536")
    shell(arm_tools.cxx, *shared, "EULA.c", "-o", "lib/libvendor.so", cwd=project / "vendor")
    path = bundled(project)
    assert path == project / "dist/an-äpp-rpi4-debian12.tar.gz"
    shell("sha256sum", "--check", f"{path.name}.sha256", cwd=path.parent)
    shell("tar", "xf", path, cwd=(folder := tmp_path_factory.mktemp("unpacked")))
    (top,) = folder.iterdir()
    return top


def test_the_stage_runs_from_it(unpacked):
    assert Staged(unpacked / "stage", "rpi4").run().stdout.startswith(b"src/main.c")


def test_the_checksums_cover_every_file(unpacked):
    checked = shell("sha256sum", "--check", "--strict", "SHA256SUMS", cwd=unpacked).stdout
    files = {str(path.relative_to(unpacked)) for path in unpacked.rglob("*") if path.is_file()}
    assert {line.removesuffix(": OK") for line in checked.splitlines()} == files - {"SHA256SUMS"}


def test_the_projects_binaries_have_their_debug_files_apart(unpacked):
    found = debug_files.of_stage(unpacked / "stage")
    assert {path.name for path in found} == {"app", "libown.so"}
    for binary, debug in found.items():
        assert not read_elf(binary).section(".debug_info")
        assert not read_elf(binary).is_stripped
        assert read_elf(debug).section(".debug_info")
        assert debug.is_relative_to(unpacked / "debug" / debug_files.place_of(debug))


def test_licences_of_the_project_recipes_prebuilts_and_runtime(unpacked):
    folder = unpacked / "licenses"
    assert (folder / "project/LICENSE.md").read_text() == "The project's terms."
    assert (folder / "recipe/high/COPYING").read_text() == "The terms of high.\n"
    assert (folder / "prebuilt/vendor/doc/Licence.txt").read_text() == "The vendor's terms."
    rows = {row.split()[0]: row for row in (folder / "INDEX.txt").read_text().splitlines()}
    assert (folder / rows["libstdc++"].split()[-1] / "RUNTIME.LIBRARY.EXCEPTION").is_file()
    assert rows["low"].endswith("none found")


def test_licences_are_found_by_the_names_that_people_give_them_and_keys_are_not(tmp_path):
    texts = ["LICENSE", "License.txt", "LICENSE-APACHE", "LICENSE_1_0.txt", "LICENSE (en).md"]
    texts += ["COPYING3", "COPYING.LESSER", "MIT-LICENSE", "NOTICE", "third_party_licenses.txt"]
    texts += ["LICENSES/MIT.txt", "LICENSES/fonts/OFL.txt", "licences/zlib"]
    others = ["license.key", "LICENSE_KEY", "license-key.txt", "license.lic", "license.dat"]
    others += ["license.cpp", "license_server.json", "licensed.txt", "license/settings.json"]
    write_files(tmp_path, dict.fromkeys(texts + others, "text"))
    assert set(licences.at_top_of(tmp_path)) == set(texts)


def test_the_sbom_is_unicode_whatever_a_file_is_called():
    name = os.fsdecode(b"caf\xe9")
    text = sbom.as_json(sbom.Component("app", staged=(name,)), [], [], {name: "0" * 64}, None)
    assert rb"caf\\xe9" in json.dumps(json.loads(text), ensure_ascii=False).encode()


def test_the_contract_and_the_audit(unpacked):
    contract = json.loads((unpacked / "contract.json").read_text())
    assert contract["contract"]["cxx_runtime"]["value"] == "bundled"
    assert "crossarm.yaml" in contract["contract"]["cxx_runtime"]["reason"]
    assert os.fspath(unpacked.parents[1]) not in json.dumps(contract)
    audit = json.loads((unpacked / "audit.json").read_text())
    assert (audit["version"], audit["target"]) == (1, "rpi4/debian12")


def test_the_sbom_is_valid_and_gives_each_staged_file_an_owner(unpacked):
    text = (unpacked / "sbom.cdx.json").read_text()
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    document = json.loads(text)
    everything = [document["metadata"]["component"], *document["components"]]
    owners = {}
    for owner in everything:
        for file in owner.get("components", ()):
            path = unpacked / "stage" / file["name"]
            assert file["hashes"][0]["content"] == file_sha256(path)
            assert owners.setdefault(file["name"], owner["name"]) == owner["name"]
    assert owners == {
        **dict.fromkeys(("bin/app", "lib/libown.so", "lib/libarchive.a"), "../an äpp"),
        "notes/a b.txt": "../an äpp",
        **{f"lib/lib{name}.so": name for name in ("high", "low", "vendor")},
        "lib/libstdc++.so.6": "libstdc++",
        "lib/libgcc_s.so.1": "libgcc_s",
    }
    named = {each["name"]: each for each in everything}
    assert named["libstdc++"]["purl"].startswith("pkg:conda/libstdcxx")
    assert named["high"]["licenses"] == [{"expression": "MIT"}]
    assert named["glibc"]["version"] == "2.28"
    needs = {each["ref"]: each["dependsOn"] for each in document["dependencies"]}
    assert needs["recipe:high"] == ["recipe:low"]
    assert {name for names in needs.values() for name in names} <= needs.keys()


def test_the_licences_of_the_shipped_recipes_are_spdx():
    declared = {name: licences.declared_by(recipe) for name, recipe in recipes().items()}
    assert [name for name, text in declared.items() if not text] == ["kernels"]
    declared["own"] = "Ask the maker"
    components = [sbom.Component(name, licence=text) for name, text in declared.items() if text]
    document = json.loads(sbom.as_json(sbom.Component("app"), components, [], {}, None))
    assert [c["name"] for c in document["components"] if "license" in c["licenses"][0]] == ["own"]


def test_order_times_and_modes_leave_no_trace_and_any_name_survives(tmp_path):
    dice = random.Random(3)
    names = ["a", "é", "back\\slash", "new\nline", os.fsdecode(b"\xff"), "-n", "x" * 200, "d/e/f"]
    made = set()
    for number in range(4):
        folder = write_files(tmp_path / str(number), dict.fromkeys(names, "text"))
        (folder / "link").symlink_to("a")
        for name in names:
            (folder / name).chmod(dice.choice([0o600, 0o664]) | 0o100 * (name == "a"))
            os.utime(folder / name, (number, number))
        order = dice.sample([*names, "link"], len(names) + 1)
        path = folder / "out.tar.gz"
        tarball.write(path, {PurePosixPath(name): folder / name for name in order}, 5, Step())
        made.add(path.read_bytes())
    assert len(made) == 1
    with tarfile.open(path) as tar:
        assert {(m.mtime, m.uid, m.uname) for m in tar} == {(5, 0, "")}
        assert (tar.getmember("out/a").mode, tar.getmember("out/link").linkname) == (0o755, "a")
    shell("tar", "xf", path, cwd=tmp_path)
    shell("sha256sum", "--check", "--strict", "--quiet", "SHA256SUMS", cwd=tmp_path / "out")


def test_half_a_bundle_goes_when_its_writer_is_dead_and_not_before(tmp_path):
    stalling = (
        "import sys, pathlib\n"
        "from orchestrator.host.progress import Step\n"
        "from orchestrator.bundle import tarball\n"
        "class Stalling(Step):\n"
        "    def advance(self, *_): print(flush=True); sys.stdin.read()\n"
        "tarball.write(pathlib.Path(sys.argv[1]), {}, 5, Stalling())"
    )

    def left_beside_a_bundle():
        tarball.write(tmp_path / "b.tar.gz", {}, 5, Step())
        return {path.name for path in tmp_path.iterdir()} - {"b.tar.gz", "b.tar.gz.sha256"}

    (anothers := tmp_path / f"{atomic.SCRATCH_PREFIX}0123456789ab").touch()
    argv = [sys.executable, "-c", stalling, tmp_path / "a.tar.gz"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        while_alive = left_beside_a_bundle()
        writer.kill()
    assert len(while_alive) == 2
    assert left_beside_a_bundle() == {anothers.name}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--image", "--docker"], "cannot be combined"),
        (["--deb", "--deb-version=new"], "with a digit"),
        (["-o", "crossarm.yaml/x"], "cannot write"),
    ],
)
def test_bad_options_are_refused_before_the_build(tmp_path, arguments, words):
    project = copy_project(PROJECT, tmp_path)
    assert words in crossarm("-C", project, "bundle", *arguments, status=2).stderr
    assert not (project / "build").exists()
