"""A Conan remote that lies, dies, hangs or refuses."""

import hashlib
import io
import os
import re
import signal
import subprocess
import sys
import tarfile
from dataclasses import dataclass

import pytest

from orchestrator.packages import conan_store
from orchestrator.packages.remote import quarantine
from tests.support import team
from tests.support import team_servers as servers
from tests.support.projects import shell
from tests.support.team_servers import PASSWORD, SECRET

pytestmark = pytest.mark.system
LIBRARY = "lib/libanswer.so"


@dataclass
class Shared:
    client: team.Machine
    conan: servers.Server
    honest: dict

    def build(self, **settings):
        """From nothing but compiled objects. Whatever happens, the output is the same."""
        self.client.forget(objects=False)
        said = self.client.build(**{"CROSSARM_CONAN_REMOTE": self.conan.setting} | settings)
        assert self.client.output() == self.honest
        assert SECRET not in said
        assert self.client.files_with_the_secret() == []
        return said

    def plant(self, name, content, *, is_listed=True):
        """Into the server's copy of the package, under the same label."""
        [archive] = self.conan.folder.rglob("conan_package.tgz")
        with tarfile.open(archive) as old:
            files = {each.name: old.extractfile(each).read() for each in old if each.isfile()}
        with tarfile.open(archive, "w:gz") as new:
            for each, data in (files | {name: content}).items():
                member = tarfile.TarInfo(each)
                member.size = len(data)
                new.addfile(member, io.BytesIO(data))
        if is_listed and name in files:
            old_sum, new_sum = (hashlib.md5(data).hexdigest() for data in (files[name], content))
            manifest = archive.with_name("conanmanifest.txt")
            manifest.write_text(manifest.read_text().replace(old_sum, new_sum))


@pytest.fixture
def shared(machine, tmp_path):
    few = {
        name: text for name, text in team.WITH_PACKAGE.items() if not re.match("part[^04]", name)
    }
    client = machine("client", few)
    with servers.conan_server(tmp_path / "conan") as conan:
        login = {"CONAN_LOGIN_USERNAME": "ada", "CONAN_PASSWORD": PASSWORD}
        address = f"http://127.0.0.1:{conan.port}"
        said = client.build(CROSSARM_CONAN_REMOTE=address, CROSSARM_CONAN_UPLOAD="1", **login)
        assert "warning: " not in said
        yield Shared(client, conan, client.output())


def test_a_package_that_lies_is_dropped_built_here_and_replaced(shared, arm_tools, tmp_path):
    (tmp_path / "a.c").write_text("int answer(void) { return 13; }")
    shell(arm_tools.cc, "-shared", "a.c", "-o", "a.so", cwd=tmp_path)
    shared.plant(LIBRARY, (tmp_path / "a.so").read_bytes())
    said = shared.build(CROSSARM_CONAN_UPLOAD="1")
    assert f"dropped and built here: {LIBRARY} was not compiled by crossarm" in said

    # The honest one is back, so only the new file can be the reason now.
    shared.plant("../../../escaped", b"")
    assert "'../../../escaped' would leave the package's folder" in shared.build()
    assert not list(shared.client.folder.rglob("escaped"))
    [archive] = shared.conan.folder.rglob("conan_package.tgz")
    with tarfile.open(archive) as members:
        assert members.extractfile(LIBRARY).read() != (tmp_path / "a.so").read_bytes()


@pytest.mark.long
def test_damaged_and_hollow_packages_are_dropped(shared):
    shared.plant(LIBRARY, b"junk")
    assert "it holds no library" in shared.build()
    shared.plant(LIBRARY, b"other junk", is_listed=False)
    assert f"{LIBRARY} has changed" in shared.build()
    [archive] = shared.conan.folder.rglob("conan_package.tgz")
    archive.write_bytes(archive.read_bytes()[:30])
    assert "truncated or corrupt" in shared.build()


@pytest.mark.long
@pytest.mark.parametrize(
    ("fate", "words"), [(signal.SIGKILL, "connection failed"), (signal.SIGSTOP, "answer in time")]
)
def test_a_remote_lost_mid_download_costs_only_time(shared, fate, words):
    (shared.conan.folder / "fate").write_text(str(int(fate)))
    said = shared.build(CROSSARM_CONAN_TIMEOUT="4", CROSSARM_CONAN_UPLOAD="1")
    assert not (shared.conan.folder / "fate").exists()
    assert "cannot download" in said
    assert "cannot upload" in said
    assert words in said


@pytest.mark.long
def test_a_wrong_password_or_address_is_a_warning(shared):
    said = shared.build(CROSSARM_CONAN_REMOTE=shared.conan.setting.replace("%2F", "x"))
    assert "it wants a valid user and password" in said
    assert "cannot download" in shared.build(CROSSARM_CONAN_REMOTE=f"{shared.conan.setting}/no")


@pytest.mark.long
def test_a_package_that_a_killed_build_had_not_audited_is_never_used(shared):
    home = shared.client.home / "v1/conan"
    shared.client.forget(objects=False)
    killing_audit = (
        "import os; from orchestrator.audit import dependency; from orchestrator.cli import main\n"
        "dependency.objections = lambda *_: os.kill(os.getpid(), 9); main.main()"
    )
    argv = [sys.executable, "-c", killing_audit, "-C", shared.client.project, "build"]
    env = os.environ | shared.client.env | {"CROSSARM_CONAN_REMOTE": shared.conan.setting}
    assert subprocess.run(argv, env=env, capture_output=True, check=False).returncode == -9
    [unaudited] = quarantine.arrived(home)
    shared.client.build()
    assert unaudited not in conan_store.entries(home)
    assert not (home / quarantine.TRANSFER_HOME).exists()
    assert shared.client.output() == shared.honest
