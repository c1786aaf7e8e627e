"""One fetch into an empty cache, from mirrors that then stop."""

import io
import json
import shutil
import sys
import tarfile

import pytest

from orchestrator.config import pins
from orchestrator.config.archives import GitCommit, Origin
from orchestrator.config.lock import Kind
from orchestrator.host import download, wheels
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress
from orchestrator.lock import fetch
from orchestrator.packages import derived, origins
from orchestrator.toolchain import conda
from orchestrator.toolchain.pinned import install as install_pin
from tests.support import answer
from tests.support.context import context
from tests.support.locks import pinned, plans, refusal, relock, write_manifest
from tests.support.projects import crossarm, shell, write_files
from tests.support.server import serving

RECIPE = """
from conan import ConanFile
from conan.tools.files import copy, get

class Answer(ConanFile):
    name = "answer"
    package_type = "header-library"

    def source(self):
        get(self, **self.conan_data["sources"][self.version])

    def package(self):
        copy(self, "*.h", self.source_folder, self.package_folder + "/include")
"""
LIBRARY = {
    "answer/CMakeLists.txt": answer.LIBRARY.encode(),
    "answer/answer.c": b"int answer(void) { return 40; }",
}
PROGRAM = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.21)
        project(app C)
        find_package(answer REQUIRED)
        find_package(vendor REQUIRED)
        add_executable(app main.c)
        target_link_libraries(app answer::answer vendor::vendor)
        enable_testing()
        add_test(NAME runs COMMAND app)
    """,
    "main.c": """
        #include <stdio.h>
        #include <vendor.h>
        int answer(void);
        int main() { printf("%d", answer() + vendor()); }
    """,
    "vendor.c": "int vendor(void) { return 2; }",
}


def tarball(files):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def write_recipe(folder, conanfile, source, **keys):
    data = json.dumps({"sources": {"1.0": source}, **keys})
    write_files(folder / "recipes/answer", {"conanfile.py": conanfile, "conandata.yml": data})


def without_network():
    """A namespace that has no network, where the kernel gives one out."""
    prefix = ["unshare", "--map-root-user", "--net"]
    return (
        prefix
        if shutil.which("unshare") and not shell(*prefix, "true", status=None).returncode
        else []
    )


@pytest.mark.parametrize("profiles", [False, pytest.param(True, marks=pytest.mark.long)])
def test_no_command_needs_the_network_after_a_fetch(tmp_path, arm_tools, monkeypatch, profiles):
    folder = write_files(tmp_path / "app", PROGRAM)
    shell(
        arm_tools.cc,
        "-shared",
        "-fPIC",
        *arm_tools.link_flags,
        "vendor.c",
        "-o",
        "libvendor.so",
        cwd=folder,
    )
    vendor = {"include/vendor.h": b"int vendor(void);"}
    vendor["lib/libvendor.so"] = (folder / "libvendor.so").read_bytes()
    replies = {"/answer.tar": tarball(LIBRARY), "/vendor.tar": tarball(vendor)}
    for pin in fetch.conda_pins(plans(write_manifest(folder))[0], context().lock):
        for path, sha256 in pin.packages.items():
            replies[f"/{path}"] = conda.fetch(path, sha256, context()).read_bytes()
    monkeypatch.setenv("CROSSARM_HOME", str(tmp_path / "home"))
    with serving(replies) as (address, _):
        monkeypatch.setenv("CROSSARM_CONDA_MIRROR", address)
        source, prebuilt = (pinned(address + p, replies[p]) for p in ("/answer.tar", "/vendor.tar"))
        about = {"description": "A number", "versions": ["1.0"], "cpu": "baseline"}
        write_recipe(folder, answer.RECIPE, source, crossarm=about)
        write_manifest(folder, requires=["answer"], prebuilt={"vendor": prebuilt})
        missing = crossarm("-C", folder, "build", "--offline", status=1).stderr
        assert "vendor.tar is not in the cache" in missing
        assert "crossarm lock --fetch" in missing
        crossarm("-C", folder, "lock", "--fetch")
    command = [*without_network(), sys.executable, "-m", "orchestrator", "-C", folder]
    assert "staged" in shell(*command, "build", "--offline", "--locked").stdout
    assert shell(*command, "run", "--offline", "--locked").stdout == "42"
    assert "passed" in shell(*command, "test", "--offline", "--locked").stdout
    if profiles:
        assert "instructions" in shell(*command, "profile", "--offline", "--locked").stdout
        monkeypatch.setenv("CROSSARM_OFFLINE", "1")
        shell(*command, "render", "--output", tmp_path / "rendered")
    shutil.rmtree(tmp_path / "home")


@pytest.mark.long
def test_an_ordinary_conan_recipe_builds_from_the_fetched_source(tmp_path):
    header = tarball({"answer.h": f"// {tmp_path}".encode()})
    folder = write_manifest(tmp_path, targets=["native"], requires=["answer"])
    with serving({"/a.tar": header}) as (address, _):
        source = pinned([f"{address}/gone/a.tar", f"{address}/a.tar"], header)
        write_recipe(folder, RECIPE, source)
        assert relock(folder).of(Kind.SOURCE)[0].sha256 == source["sha256"]
        fetch.for_plan(plans(folder)[0], context())
    env = {"CROSSARM_OFFLINE": "1"}
    crossarm("-C", folder, "render", "--output", tmp_path / "out", env=env)
    assert list((tmp_path / "out").rglob("answer-config.cmake"))


def test_no_route_reaches_a_server_offline_and_each_names_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSARM_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CROSSARM_OFFLINE", "1")
    with serving({}) as (address, asked):
        for name in (
            "PIP_INDEX_URL",
            "CROSSARM_CONDA_MIRROR",
            "CROSSARM_DEBIAN_MIRROR",
            "CROSSARM_DEBIAN_SNAPSHOT",
        ):
            monkeypatch.setenv(name, address)
        write_recipe(tmp_path, RECIPE, pinned(f"{address}/a.tar", b""))
        plain = plans(write_manifest(tmp_path, requires=["answer"]))[0]
        commit = Origin(GitCommit(f"{address}/a.git", "1" * 40))
        for route, missing in (
            (
                lambda: wheels.fetch(context().cache, "a.whl", "0" * 64, ["a==1"], Progress(), ""),
                "a.whl",
            ),
            (lambda: origins.stored(commit, context()), "commit 1111"),
            (lambda: derived.fetch_sources(plain.requirements[0], context()), "a.tar"),
            (lambda: fetch.for_plan(plain, context()), r"\.conda"),
            (lambda: relock(write_manifest(tmp_path, sysroot={"packages": "zlib1g"})), "bookworm"),
        ):
            with pytest.raises(WorkError, match=f"{missing}.* is not in the cache") as raised:
                route()
            assert "crossarm lock --fetch" in raised.value.hint
    assert asked == []


def test_a_locked_commit_needs_only_the_download_store(tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSARM_HOME", str(tmp_path / "first"))
    repository = write_files(tmp_path / "repository", {"a.c": "1"})
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "One"]):
        shell(*git, *arguments)
    source = {"git": repository.as_uri(), "commit": shell(*git, "rev-parse", "HEAD").stdout.strip()}
    folder = write_manifest(
        tmp_path / "app", requires={"acl": {"version": "1.0", "source": source}}
    )
    assert relock(folder).of(Kind.SOURCE, "acl")[0].origin == f"commit {source['commit']}"
    shutil.rmtree(repository)
    store = download.store(context().cache)
    monkeypatch.setenv("CROSSARM_HOME", str(tmp_path / "second"))
    shutil.copytree(store, download.store(context().cache))
    assert refusal(folder) == ""


def test_a_tool_installs_on_a_system_without_certificates(tmp_path, monkeypatch):
    pin = pins.pins(context().lock)["make"]
    files = [conda.fetch(path, sha256, context()) for path, sha256 in pin.packages.items()]
    monkeypatch.setenv("CROSSARM_HOME", str(tmp_path / "home"))
    download.files_by_hash(context().cache).mkdir(parents=True)
    for file in files:
        shutil.copy(file, download.files_by_hash(context().cache))
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "none"))
    assert "GNU Make" in shell(install_pin(pin, context()) / "bin/make", "--version").stdout
