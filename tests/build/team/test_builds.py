"""Whole builds on two machines, with real servers between them."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from orchestrator.packages.remote import quarantine
from tests.support import team
from tests.support import team_servers as servers
from tests.support.projects import crossarm, shell
from tests.support.team_servers import SECRET, wait_until

pytestmark = pytest.mark.system


def compiled(worker):
    return set(re.findall(r"COMPILE_OK .*/\d+-(\w+\.c)\.i$", worker.log, re.MULTILINE))


def command_lines():
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            yield path.read_bytes().decode(errors="replace").split("\0")


def watched(build, look):
    """Looks at every process's arguments, again and again, until the build ends."""
    wait_until(lambda: look(list(command_lines())) or build.done(), "the build", 600)
    return build.result()


def test_a_team_shares_packages_objects_and_compiles_and_no_password(machine, tmp_path):
    first, second = machine("first", team.WITH_PACKAGE), machine("a/second", team.WITH_PACKAGE)
    with (
        servers.conan_server(tmp_path / "conan") as conan,
        servers.redis(tmp_path / "redis") as redis,
        servers.worker(tmp_path / "one", second.project, second.home) as one,
        servers.worker(tmp_path / "two", second.project, second.home) as two,
        ThreadPoolExecutor() as pool,
    ):
        settings = {
            "CROSSARM_CONAN_REMOTE": conan.setting,
            "CROSSARM_CONAN_UPLOAD": "1",
            "CROSSARM_CCACHE_REMOTE": redis.setting,
            "CROSSARM_WORKERS": f"{one.setting} {two.setting}",
            "CROSSARM_DEBIAN_MIRROR": f"http://ada:{SECRET}@127.0.0.1:{conan.port}/debian",
        }
        said = second.build("--offline", **settings)
        local = second.output()
        assert "HTTP/1" not in conan.log
        assert not compiled(one) | compiled(two)
        assert "remote storage" not in said

        arguments = set()

        def note(lines):
            ours = (
                line for line in lines if str(first.folder) in str(line) or "conans.conan" in line
            )
            arguments.update(word for line in ours for word in line)

        said = watched(pool.submit(first.build, "--verbose", **settings), note)
        assert "warning: " not in said
        assert "remote storage:" not in said, "the offline build stored objects"
        assert first.output() == local
        assert compiled(one)
        assert compiled(two)
        assert "answer.c" in compiled(one) | compiled(two)
        assert "Calling build()" in said
        assert "-j5" in arguments
        assert SECRET not in said + str(arguments)

        second.forget()
        said = second.build("--verbose", CROSSARM_CONAN_REMOTE=conan.setting)
        assert "answer came from" in said
        assert "Calling build()" not in said
        assert second.output() == local
        assert SECRET not in said

        second.forget()
        said = second.build(CROSSARM_CCACHE_REMOTE=redis.setting)
        assert "objects from ccache's remote storage" in said, "the first machine's, of the recipe"
        assert second.output() == local
    assert "redis://" in (first.folder / "ccache.log").read_text()
    assert first.files_with_the_secret() + second.files_with_the_secret() == []
    assert not (first.home / "v1/conan" / quarantine.TRANSFER_HOME).exists(), "it holds a token"


@pytest.mark.long
@pytest.mark.parametrize("fate", ["dies", "hangs"])
def test_losing_the_workers_and_the_cache_mid_build_costs_only_time(fate, machine, tmp_path):
    client, other = machine("client"), machine("other")
    client.build()
    local = client.output()
    client.forget()
    (client.folder / "closed").touch()
    with (
        servers.redis(tmp_path / "redis") as redis,
        servers.worker(tmp_path / "one", other.project, other.home) as one,
        servers.worker(tmp_path / "two", other.project, other.home) as two,
        ThreadPoolExecutor() as pool,
    ):
        settings = {
            "CROSSARM_CCACHE_REMOTE": f"{redis.setting}|operation-timeout=1000",
            "CROSSARM_WORKERS": f"{one.setting},{two.setting}",
            "CROSSARM_WORKER_TIMEOUT": "8" if fate == "hangs" else "300",
        }
        build = pool.submit(client.build, **settings)
        try:
            wait_until(lambda: (client.folder / "reached").exists() or build.done(), "the gate")
            assert compiled(one) | compiled(two)
            redis.send(signal.SIGKILL if fate == "dies" else signal.SIGSTOP)
            one.send(signal.SIGSTOP)
            two.send(signal.SIGSTOP)
        finally:
            (client.folder / "closed").unlink()
        for worker in (one, two) if fate == "dies" else ():
            wait_until(lambda port=worker.port: servers.sockets(port, "connected"), "a compile")
            worker.send(signal.SIGKILL)

        def check_load(lines):
            ours = [line for line in lines if line[0].startswith(str(client.home))]
            assert sum(line[0].endswith("/cc1") and "-E" not in line for line in ours) <= 1

        said = watched(build, check_load)
    assert client.output() == local
    assert "remote storage failed" in said
    assert all(f"worker 127.0.0.1:{each.port} failed" in said for each in (one, two)), said
    assert SECRET not in said
    assert client.files_with_the_secret() == []


@pytest.mark.long
def test_a_fresh_runner_compiles_nothing(machine, tmp_path):
    runner = machine("runner")
    with servers.redis(tmp_path / "redis") as redis:
        runner.build(CROSSARM_CCACHE_REMOTE=redis.setting)
        output = runner.output()
        runner.forget()
        said = runner.build(CROSSARM_CCACHE_REMOTE=f"{redis.setting}|read-only")
        assert int(re.search(r"remote storage: (\d+)", said)[1]) >= 11
        assert runner.output() == output
        runner.forget()
        said = runner.build(CROSSARM_CCACHE_REMOTE=redis.setting.replace("@", "0@"))
    assert "remote storage failed" in said, "a wrong password"
    assert runner.output() == output
    assert runner.files_with_the_secret() == []


@pytest.mark.long
def test_the_starter_project_is_the_same_from_workers_and_from_a_remote(machine, tmp_path):
    first, second = machine("first", {}), machine("second", {})
    for each in (first, second):
        crossarm("init", each.project)
    target = ("--target", team.TARGET)
    second.build(*target)
    local = second.output()
    with (
        servers.conan_server(tmp_path / "conan") as conan,
        servers.worker(tmp_path / "one", second.project, second.home, *target) as one,
    ):
        remote = {"CROSSARM_CONAN_REMOTE": conan.setting, "CROSSARM_CONAN_UPLOAD": "1"}
        said = first.build(*target, CROSSARM_WORKERS=one.setting, **remote)
        assert "warning: " not in said
        assert said.count("files compiled on workers") == 2, "the recipe's and the project's"
        assert first.output() == local
        second.forget(objects=False)
        assert "kernels came from" in second.build(*target, **remote)
        assert second.output() == local


@pytest.mark.long
def test_no_password_reaches_a_lock_or_a_bundle(machine, tmp_path):
    client = machine("client")
    with servers.redis(tmp_path / "redis") as redis:
        nowhere = f"http://ada:{SECRET}@127.0.0.1:{servers.free_port()}"
        names = ("CROSSARM_CONAN_REMOTE", "CROSSARM_CONDA_MIRROR", "CROSSARM_DEBIAN_MIRROR")
        env = client.env | dict.fromkeys(names, nowhere) | {"CROSSARM_CCACHE_REMOTE": redis.setting}
        for command in ("lock", "bundle"):
            done = crossarm("-C", client.project, command, env=env)
            assert SECRET not in done.stdout + done.stderr
    [bundle] = (client.project / "dist").glob("*.tar.gz")
    shell("tar", "xf", bundle, "-C", bundle.parent)
    assert (client.project / "crossarm.lock").exists()
    assert client.files_with_the_secret() == []
