"""Each command leaves alone what it did not write, and gives different things different names."""

import json
import shutil
from pathlib import Path

import pytest

from orchestrator.build import plan
from orchestrator.bundle import tarball
from orchestrator.bundle.contents import TarballPacker
from orchestrator.bundle.variants import variant_of
from orchestrator.cli import building
from orchestrator.docker import tags
from orchestrator.host.errors import InputError
from orchestrator.host.outputs import OutputState
from tests.support.context import context
from tests.support.projects import crossarm, shell, write_files

APP = {
    "crossarm.yaml": "name: app\ntargets: [rpi4]\n",
    "Makefile": "app: main.c\n\t$(CC) -o $@ main.c\n",
    "main.c": "int main(void) { return 0; }\n",
    "board/proc/cpuinfo": "processor : 0\nFeatures : fp asimd\nCPU architecture: 8\n",
    "a/camera.yaml": "extends: rpi4",
    "b/camera.yaml": "extends: rpi5",
}
BUNDLE = "dist/app-rpi4-debian12.tar.gz"


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "theirs"),
    [
        ("build --sarif theirs", "theirs"),
        ("test --junit theirs", "theirs"),
        ("test", "build/rpi4-debian12/stage/theirs"),
        ("run", "build/rpi4-debian12/stage/theirs"),
        ("bundle", f"{BUNDLE}.sha256"),
        ("profile --svg theirs", "theirs"),
        ("bench -t native -o theirs", "theirs"),
        ("render -o out", "out/crossarm-packages/theirs"),
        ("image -o out", "out/theirs"),
        ("ci github -o theirs", "theirs"),
    ],
)
def test_the_refusal_comes_before_any_work(tmp_path, command, theirs):
    before = files_of(write_files(tmp_path, APP | {theirs: "mine"}))
    done = crossarm("-C", tmp_path, *command.split(), status=2)
    named = done.stderr.partition("error: ")[2].partition(" exists, and crossarm did not")[0]
    assert named
    assert theirs.startswith(named)
    assert "--force" in done.stderr
    assert files_of(tmp_path) == before


def test_a_target_file_is_replaced_until_it_is_tuned(tmp_path):
    def probe(*options, status=0):
        return crossarm("-C", tmp_path, "probe", "--root", "board", *options, status=status)

    file = write_files(tmp_path, APP) / "camera.yaml"
    file.write_text(probed := probe().stdout)
    probe("-o", file)
    file.write_text(probed.replace("cores: 1", "cores: 4"))
    assert "camera.yaml has been edited" in probe("-o", file, status=2).stderr
    probe("-o", file, "--force")
    assert file.read_text() == probed
    assert not list(tmp_path.glob(".*"))


def test_a_lock_keeps_its_comments_until_forced(tmp_path):
    lock = write_files(tmp_path, APP) / "crossarm.lock"
    crossarm("-C", tmp_path, "lock")
    lock.write_text(edited := lock.read_text() + "# Held for the spring release.\n")
    write_files(tmp_path, {"crossarm.yaml": "name: app\ntargets: [rpi5]\n"})
    assert "crossarm.lock has been edited" in crossarm("-C", tmp_path, "lock", status=2).stderr
    assert lock.read_text() == edited
    crossarm("-C", tmp_path, "lock", "--force")
    assert "rpi5" in lock.read_text()


def test_init_overwrites_only_when_forced(tmp_path):
    write_files(tmp_path, {"crossarm.yml": "name: mine", "src/main.cpp": "mine"})
    crossarm("init", tmp_path, "--force")
    assert "targets" in (tmp_path / "crossarm.yml").read_text()
    assert not (tmp_path / "crossarm.yaml").exists()


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    """In a build folder that was forced."""
    theirs = {"build/rpi4-debian12/notes.txt": "mine", BUNDLE: "mine"}
    project = write_files(tmp_path_factory.mktemp("bundled"), APP | theirs)
    crossarm("-C", project, "bundle", "--force")
    assert (project / "build/rpi4-debian12/notes.txt").exists()
    return project


def test_a_debug_bundle_goes_beside_the_release(bundled):
    release = (bundled / BUNDLE).read_bytes()
    done = crossarm("-C", bundled, "bundle", "--build-type", "debug", "--format", "json")
    assert json.loads(done.stdout)["bundles"][0]["path"].endswith("debian12-debug.tar.gz")
    assert (bundled / BUNDLE).read_bytes() == release


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ("touch $0", OutputState.OWN),
        ("echo signature >>$0", OutputState.EDITED),
        ("echo more | gzip >>$0", OutputState.EDITED),
        ("truncate -s -9 $0", OutputState.EDITED),
        ("tar xf $0 && echo mine >$(echo */)mine && tar czf $0 */", OutputState.EDITED),
        ("mkdir a && tar czf $0 a", OutputState.FOREIGN),
        ("mv $0 archived && ln -s archived $0", OutputState.FOREIGN),
    ],
)
def test_a_bundle_shows_whether_it_is_as_it_was_packed(bundled, tmp_path, change, found):
    path = Path(shutil.copy(bundled / BUNDLE, tmp_path))
    shell("sh", "-c", change, path, cwd=tmp_path)
    assert tarball.recognise(path)[0] is found


def planned(project, monkeypatch, manifest, target=None, build_type=None, emulated=False):
    monkeypatch.chdir(write_files(project, APP | {"crossarm.yaml": json.dumps(manifest)}))
    choice = building.choose(context(), target, None, build_type)
    made = plan.make_plan(choice.cells[0].manifest, choice.cells[0].target, context())
    return made, variant_of(made, choice.manifest, [target] * bool(target), emulated=emulated)


@pytest.mark.parametrize(
    ("keys", "options", "name"),
    [
        ({}, {"build_type": "Release", "target": "rpi4"}, "rpi4-debian12"),
        ({"build": {"type": "Debug"}}, {}, "rpi4-debian12"),
        ({"build": {"type": "Debug"}}, {"build_type": "Release"}, "rpi4-debian12-release"),
        ({}, {"build_type": "Debug", "emulated": True}, "rpi4-debian12-debug-emulated"),
        ({"matrix": {"build_type": ["Debug"]}}, {"build_type": "Debug"}, "rpi4-debian12-debug"),
        ({}, {"target": "a/camera.yaml"}, "camera-debian12"),
        ({"targets": "a/camera.yaml"}, {"target": "./a/camera.yaml"}, "camera-debian12"),
        ({"targets": "a/camera.yaml"}, {"target": "b/camera.yaml"}, "camera-debian12-c713bf"),
    ],
)
def test_a_name_says_what_the_command_line_changed(tmp_path, monkeypatch, keys, options, name):
    _, variant = planned(
        tmp_path, monkeypatch, {"name": "App", "targets": "rpi4"} | keys, **options
    )
    assert (variant.name, tags.of(variant)) == (name, f"app:{name}")


class Images(dict):
    def image(self, tag):
        return {"Config": {"Labels": self[tag]}} if tag in self else None


@pytest.mark.parametrize(
    ("keys", "target", "said"),
    [
        ({"build": {"type": "Debug"}}, None, r"another build type \(Release\)"),
        ({"abi": {"sanitizer": "address"}}, None, r"another sanitizer \(none\)"),
        ({"name": "app!"}, None, r"another project \(app\)"),
        ({"targets": "rpi5"}, "a/rpi4.yaml", "another target file"),
    ],
)
def test_another_thing_of_the_same_name_is_refused(
    bundled, tmp_path, monkeypatch, keys, target, said
):
    manifest = {"name": "app", "targets": "rpi4"}
    write_files(tmp_path, {"a/rpi4.yaml": "extends: rpi5"})
    first = planned(tmp_path, monkeypatch, manifest)
    assert TarballPacker(bundled / "dist", force=False).check(*first)[1] is OutputState.OWN
    second = planned(tmp_path, monkeypatch, manifest | keys, target)
    with pytest.raises(InputError, match=said):
        TarballPacker(bundled / "dist", force=False).check(*second)
    tag = tags.of(second[1])
    engine = Images({tag: {tags.VARIANT_LABEL: tags.label_of(first[1])}})
    tags.check(engine, tag, first[1], force=False)
    with pytest.raises(InputError, match=f"the image {tag} is for another"):
        tags.check(engine, tag, second[1], force=False)


def test_only_an_image_of_crossarms_loses_its_tag():
    engine = Images({"old:1": {"org.crossarm.board": "rpi4"}, "theirs:1": None})
    for tag in ("old:1", "new:1"):
        tags.check(engine, tag, force=False)
    with pytest.raises(InputError, match="theirs:1 exists"):
        tags.check(engine, "theirs:1", force=False)
    tags.check(engine, "theirs:1", force=True)
