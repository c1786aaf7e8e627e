"""Images built and run by a real Docker engine."""

import hashlib
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import uuid
from pathlib import Path

import pytest

from orchestrator.contract.target import Arch
from orchestrator.docker.engine import ContainerConfig, connected
from orchestrator.doctor import checks
from tests.support import containers, team_servers
from tests.support.containers import BASE
from tests.support.projects import copy_project, crossarm, shell, stage_of, write_files
from tests.support.team_servers import SECRET

TINY = Path(__file__).with_name("tiny")
WITNESS = """
import os, pathlib
from conan import ConanFile

class Witness(ConanFile):
    name = "witness"
    package_type = "header-library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.Recipe"

    def package(self):
        pathlib.Path(self.package_folder, "environment.txt").write_text(str(dict(os.environ)))
"""
LISTING = """
import hashlib, os
for top in ("/opt", "/var", "/tmp", "/root", "/usr"):
    for folder, _, names in os.walk(top):
        for path in (os.path.join(folder, name) for name in names):
            data = os.readlink(path).encode() if os.path.islink(path) else open(path, "rb").read()
            print(ascii(path), os.lstat(path).st_mode, hashlib.sha256(data).hexdigest())
"""


@pytest.fixture(scope="module")
def engine():
    with containers.running(containers.docker_command) as running:
        proxies = {"default": {"httpsProxy": f"http://me:{SECRET}@{running.registry.host}"}}
        settings = Path(running.env["DOCKER_CONFIG"], "config.json")
        settings.write_text(json.dumps({"proxies": proxies, "credsStore": "absent"}))
        yield running


@pytest.fixture
def project(tmp_path):
    return copy_project(TINY, tmp_path / "a project")


@pytest.fixture(scope="module")
def team(engine, tmp_path_factory):
    """A project, and settings with a password wherever one can go. Its second recipe has a new
    source, so it is built under them, and it keeps its whole environment in its package."""
    folder, private = tmp_path_factory.mktemp("team"), f"http://ada:{SECRET}@{engine.registry.host}"
    with tarfile.open(fileobj=(source := io.BytesIO()), mode="w") as tar:
        tar.addfile(tarfile.TarInfo(uuid.uuid4().hex))
    engine.registry.replies["/witness.tar"] = source.getvalue()
    files = {
        "crossarm.yaml": f"""
            name: tiny
            targets: [rpi4]
            requires:
              twice: {{}}
              witness:
                version: "1.0"
                source:
                  url: ${{PRIVATE}}/witness.tar
                  sha256: "{hashlib.sha256(source.getvalue()).hexdigest()}"
        """,
        "recipes/witness/conanfile.py": WITNESS,
        "recipes/witness/conandata.yml": f"""
            sources: {{"1.0": {{url: "https://example.com/replaced.tar", sha256: {"a" * 64}}}}}
            crossarm: {{description: A witness, versions: ["1.0"], cpu: baseline}}
        """,
    }
    project = write_files(copy_project(TINY, folder / "project"), files)
    env = engine.env | {"PRIVATE": private}
    crossarm("-C", project, "lock", "--fetch", env=env)  # while the mirrors are the real ones
    names = ("CROSSARM_CONDA_MIRROR", "CROSSARM_DEBIAN_MIRROR", "CROSSARM_CCACHE_REMOTE")
    env |= dict.fromkeys((*names, "PIP_EXTRA_INDEX_URL"), f"{private}/private")
    with team_servers.conan_server(folder / "conan") as conan:
        yield project, env | {"CROSSARM_CONAN_REMOTE": conan.setting}


@pytest.fixture(scope="module")
def image(team):
    """With the dependencies, and under a name of the user's."""
    return built_image(team, "--tag", "localhost/tiny-build:1")


def built_image(team, *options):
    project, env = team
    done = crossarm("-C", project, "image", "--with-dependencies", *options, env=env)
    assert "cannot download" not in done.stderr  # so the remote was logged in to
    assert SECRET not in done.stdout + done.stderr
    return done.stdout.strip()


def add_to_manifest(project, text):
    with (project / "crossarm.yaml").open("a") as file:
        file.write(text)


def use(engine, monkeypatch):
    for name, value in engine.env.items():
        monkeypatch.setenv(name, value)


@pytest.mark.system
def test_doctor_names_the_engine(engine, monkeypatch):
    use(engine, monkeypatch)
    assert f"engine {engine.api.version()['Version']} on linux/" in checks.use_docker()


@pytest.mark.system
def test_a_container_has_the_callers_user_no_network_and_its_own_status(engine, monkeypatch):
    use(engine, monkeypatch)
    monkeypatch.setattr(os, "getuid", lambda: 1234)
    script = "id -u; grep : /proc/net/dev | cut -d: -f1 >&2; env >&2; exit 7"
    out, err = bytearray(), bytearray()
    with connected() as found:
        config = ContainerConfig(BASE, ["sh", "-c", script])
        status = found.run(config, out.extend, err.extend)
    assert (status, out) == (7, b"1234\n")
    assert b" lo\n" in err
    assert b"eth" not in err
    assert SECRET.encode() not in err
    assert engine.api.containers(all=True) == []


@pytest.mark.system
def test_any_user_builds_in_the_image_alone_without_building_dependencies(engine, image, project):
    for path in (project, *project.rglob("*")):
        os.chown(path, 1234, 1234)
    argv = ["crossarm", "-C", "/project", "build", "--verbose"]
    said = engine.run(image, argv, binds=[f"{project}:/project"], user="1234:1234")
    assert "audit passed" in said
    assert "twice/1.0: Already installed" in said
    assert (stage_of(project, "rpi4") / "bin/tiny").stat().st_uid == 1234


@pytest.mark.system
def test_the_image_remembers_nothing_of_this_machine(engine, image):
    facts = json.dumps([engine.api.history(image), engine.api.inspect_image(image)["Config"]])
    assert "crossarm" in facts
    for private in (SECRET, "://", os.environ["CROSSARM_HOME"], sys.prefix):
        assert private not in facts


@pytest.mark.system
@pytest.mark.usefixtures("image")
def test_no_password_of_the_team_is_in_any_layer(engine):
    """The engine's store has every layer unpacked, those of other stages too, and each config."""
    store, index = engine.api.info()["DockerRootDir"], f"{engine.registry.host}/private"
    found = shell("grep", "-raoF", "-e", SECRET, "-e", index, store).stdout.splitlines()
    assert any(line.endswith(f"/environment.txt:{index}") for line in found)
    assert [line for line in found if line.endswith(SECRET)] == []


@pytest.mark.long
def test_two_builds_of_the_image_hold_the_same_files(engine, image, team):
    again = built_image(team, "--no-cache")
    layers = [engine.api.inspect_image(each)["RootFS"]["Layers"] for each in (image, again)]
    assert layers[0][2] != layers[1][2]  # pip has run twice
    first, second = (
        set(engine.run(each, ["python3", "-B", "-c", LISTING]).splitlines())
        for each in (image, again)
    )
    assert sorted(first ^ second)[:20] == []
    for expected in ("/libtwice.so'", "/cc1plus'", "/conanfile.py'"):
        assert any(expected in line for line in first)


@pytest.mark.system
@pytest.mark.usefixtures("image")
def test_the_bundle_is_the_hosts_and_neither_build_disturbs_the_other(engine, project):
    (project.parent / "notes.txt").write_text("from outside the project")
    add_to_manifest(project, "data: ['${NOTES}']\n")
    env, images = engine.env | {"NOTES": "../notes.txt"}, engine.api.images()
    crossarm("-C", project, "lock", env=env)
    crossarm("-C", project, "bundle", env=env)
    (on_host,) = (project / "dist").glob("*.tar.gz")
    expected, objects = on_host.read_bytes(), list(project.glob("build/rpi4*/**/main.c.o"))
    times = [path.stat().st_mtime_ns for path in objects]
    commands = (project / "build/compile_commands.json").read_text()
    shutil.rmtree(project / "dist")
    shutil.rmtree(stage_of(project, "rpi4"))

    crossarm("-C", project, "bundle", "--docker", "--locked", env=env)
    assert on_host.read_bytes() == expected
    with tarfile.open(on_host) as tar:
        assert any(name.endswith("notes.txt") for name in tar.getnames())
    assert (stage_of(project, "rpi4") / "bin/tiny").exists()
    assert (project / "build/compile_commands.json").read_text() == commands
    assert times
    assert [path.stat().st_mtime_ns for path in objects] == times
    assert len(engine.api.images()) == len(images)

    report = project.parent / "reports/junit.xml"
    report.parent.mkdir()
    done = crossarm("-C", project, "test", "--docker", "--verbose", "--junit", report, env=env)
    assert "1 passed" in done.stdout
    assert "Building C object" not in done.stderr
    assert "answers" in report.read_text()


@pytest.mark.system
@pytest.mark.usefixtures("image")
def test_a_failure_comes_out_with_its_log_and_ctrl_c_removes_the_container(engine, tmp_path):
    failing = 'project(x NONE)\nmessage(FATAL_ERROR "no good")\n'
    write_files(tmp_path, {"crossarm.yaml": "name: x\ntargets: rpi4", "CMakeLists.txt": failing})
    done = crossarm("build", "--docker", cwd=tmp_path, env=engine.env, status=1)
    assert "no good" in Path(done.stderr.partition("log: ")[2].splitlines()[0]).read_text()

    waiting = 'project(x NONE)\nmessage("waiting")\nexecute_process(COMMAND sleep 600)\n'
    write_files(tmp_path, {"CMakeLists.txt": waiting})
    argv = [sys.executable, "-m", "orchestrator", "-C", tmp_path, "build", "--docker", "-v"]
    env = os.environ | engine.env
    with subprocess.Popen(argv, env=env, stderr=subprocess.PIPE, text=True) as child:
        try:
            assert "waiting\n" in child.stderr  # so the output is streamed
            assert len(engine.api.containers()) == 1
        finally:
            child.send_signal(signal.SIGINT)
        assert child.wait(60) in (130, -signal.SIGINT)
    assert engine.api.containers(all=True) == []


@pytest.mark.system
def test_a_base_is_pulled_locked_and_then_kept_though_its_tag_moves(engine, project):
    platform = f"linux/{engine.api.version()['Arch']}"
    name, digest = engine.registry.publish("moving", {"one": TINY / "main.c"}, platform)
    env = engine.env | {"CROSSARM_BASE_IMAGE": name}
    engine.api.pull(name)
    crossarm("-C", project, "lock", env=env)
    lock = (project / "crossarm.lock").read_text()
    assert digest.removeprefix("sha256:") in lock
    assert engine.registry.host not in lock

    engine.api.remove_image(name)
    engine.registry.publish("moving", {"two": TINY / "main.c"}, platform)
    shown = crossarm("-C", project, "image", "--dry-run", "--locked", env=env).stdout
    assert f"\nFROM {engine.registry.host}/moving@{digest}\n" in shown
    offline = crossarm("-C", project, "image", "--offline", env=env, status=1)
    assert "has no image" in offline.stderr
    done = crossarm("-C", project, "image", env=env, status=2)
    assert "cannot run crossarm" in done.stderr
    assert engine.api.inspect_image(f"{engine.registry.host}/moving@{digest}")


@pytest.mark.system
@pytest.mark.parametrize(
    ("name", "status", "said"),
    [("absent", 1, "cannot pull"), ("foreign", 2, "is for s390x")],
)
def test_a_base_that_cannot_serve_is_refused(engine, project, name, status, said):
    engine.registry.publish("foreign", {"file": TINY / "main.c"}, "linux/s390x")
    env = engine.env | {"CROSSARM_BASE_IMAGE": f"{engine.registry.host}/{name}:1"}
    assert said in crossarm("-C", project, "image", env=env, status=status).stderr


@pytest.mark.system
def test_the_runtime_image_is_for_the_board_and_runs(engine, project, arm_tools):
    libraries = containers.libraries_of(arm_tools.sysroot)
    whole, _ = engine.registry.publish_index("board", {"linux/arm64/v8": libraries})
    without_libm = {place: path for place, path in libraries.items() if "libm" not in place}
    lacking, _ = engine.registry.publish("lacking", without_libm, "linux/arm64")
    add_to_manifest(project, "image: {runtime_base: '${BOARD_BASE}'}\n")
    command = ("-C", project, "bundle", "--image")

    refused = crossarm(*command, env=engine.env | {"BOARD_BASE": lacking}, status=1)
    assert "libm.so.6" in refused.stderr
    done = crossarm(*command, env=engine.env | {"BOARD_BASE": whole})
    tag = "tiny:rpi4-debian12"
    assert tag in done.stdout
    facts = engine.api.inspect_image(tag)
    assert (facts["Architecture"], facts["Config"]["Cmd"]) == ("arm64", ["/app/bin/tiny"])
    assert engine.run(tag, facts["Config"]["Cmd"], **containers.emulator(Arch.AARCH64)) == "42\n"


@pytest.mark.system
@pytest.mark.long
def test_a_container_tests_on_the_virtual_board_and_packs_the_hosts_deb(engine, project):
    (project / "crossarm.yaml").write_text(
        "name: tiny\nversion: '1.0'\ntargets: [rpi5]\nrequires: [twice]\ntests: [tiny]\n"
    )
    done = crossarm("-C", project, "test", "--docker", env=engine.env)
    assert "Tests run on a virtual board" in done.stdout + done.stderr
    for folder, words in (("here", ()), ("there", ("--docker",))):
        crossarm("bundle", "--deb", "--output", folder, *words, cwd=project, env=engine.env)
    (here,), (there,) = (project.glob(f"{name}/*.deb") for name in ("here", "there"))
    assert here.read_bytes() == there.read_bytes()
