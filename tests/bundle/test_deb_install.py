"""The starters' packages under apt, in a Debian arm64 root."""

import re

import pytest

from tests.support import debian_root
from tests.support.bundles import bundled
from tests.support.projects import crossarm, shell, write_files
from tests.support.tools import require_tool

pytestmark = pytest.mark.long

AS_NOBODY = ("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups")
WANTED = "etc/systemd/system/multi-user.target.wants/{}.service"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return debian_root.bootstrapped(tmp_path_factory.mktemp("debian") / "root")


class Starter:
    def __init__(self, folder, template="default"):
        crossarm("init", folder, "--template", template)
        self.folder, self._manifest = folder, (folder / "crossarm.yaml").read_text()

    def deb(self, more):
        (self.folder / "crossarm.yaml").write_text(f"{self._manifest}\n{more}\n")
        return bundled(self.folder, "--deb", "--target", "rpi4")

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))


def check_with_debians_tools(root, deb, name):
    said = shell(require_tool("lintian"), "--fail-on=error", deb).stdout
    assert not re.search(r"(?m)^E:", said)
    unit = root.folder / f"lib/systemd/system/{name}.service"
    # It is checked alone, as this root has none of systemd's own units.
    alone = ("--recursive-errors=no", f"--root={root.folder}")
    done = shell(require_tool("systemd-analyze"), "verify", *alone, unit)
    assert done.stdout + done.stderr == ""
    verdict = shell("systemd-analyze", "security", "--offline=true", unit).stdout
    assert "Service runs under a transient non-root user identity" in verdict


def test_the_starter_installs_runs_upgrades_and_goes(root, tmp_path):
    starter, before = Starter(tmp_path / "demo"), root.files()
    first = starter.deb("version: 1.0-rc1\nservice: true")
    assert "warning" not in root.install(first)
    assert "probabilities: " in root.run(*AS_NOBODY, "demo")
    assert (root.folder / WANTED.format("demo")).is_symlink()
    check_with_debians_tools(root, first, "demo")
    write_files(root.folder, {"var/lib/demo/state": "kept", "etc/default/demo": "A=1"})

    starter.edit("src/main.cpp", "int main() {", 'int main() { std::puts("second");')
    assert "(1.0) over (1.0~rc1)" in root.install(starter.deb("version: 1.0\nservice: true"))
    assert "second" in root.run("demo")
    assert root.run("dpkg", "--verify", "demo") == ""

    assert "warning" not in root.apt("purge", "demo")
    assert (root.folder / "var/lib/demo/state").read_text() == "kept"
    assert root.files() ^ before == {"var/lib/demo", "var/lib/demo/state", "etc/default/demo"}


def test_the_python_template_installs_runs_upgrades_and_goes(root, tmp_path):
    starter = Starter(tmp_path / "tint-eye", "python")
    first = starter.deb("version: 1\nservice: tint-eye --frames 0")
    assert "Setting up python3.11 " in root.install(first)
    assert "frame 2: " in root.run("tint-eye")
    assert list((root.folder / "opt/tint-eye/__pycache__").iterdir())
    assert not (root.folder / "usr/bin/f2py").is_symlink()
    check_with_debians_tools(root, first, "tint-eye")

    # The module keeps its size and its time, so bytecode of the first would pass for it.
    starter.edit("colour_model.py", '"red"', '"RED"')
    assert "warning" not in root.install(starter.deb("version: 2"))
    assert "RED" in root.run(*AS_NOBODY, "tint-eye")
    assert not (root.folder / WANTED.format("tint-eye")).is_symlink()
    assert root.run("dpkg", "--verify", "tint-eye") == ""

    root.run("tint-eye")
    assert "warning" not in root.apt("remove", "tint-eye")
    assert [name for name in root.files() if "tint-eye" in name] == []


def test_the_users_files_in_its_folder_stay(root, tmp_path):
    starter = Starter(tmp_path / "keeper")
    first = starter.deb("version: 1")
    write_files(root.folder, {"opt/keeper/bin/keeper": "copied by hand"})
    assert "holds a copy that dpkg did not install" in root.install(first, status=100)
    (root.folder / "opt/keeper/bin/keeper").unlink()
    root.install(first)
    write_files(root.folder, {"opt/keeper/notes.txt": "mine"})
    root.install(starter.deb("version: 2"))
    root.apt("purge", "keeper")
    assert [path.name for path in (root.folder / "opt/keeper").iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("command", ["sleep", "awk", "nologin"])
def test_a_systems_command_is_never_replaced_or_hidden(root, tmp_path, command):
    """dpkg knows the first as /bin/sleep, the second not at all, and the third is in /usr/sbin."""
    deb, before = Starter(tmp_path / command).deb("deb: {name: mine}"), root.files()
    assert f"has a command {command} already" in root.install(deb, status=100)
    assert root.files() == before


def test_a_name_that_debian_uses_is_refused_or_warned_of(root, tmp_path):
    starter = Starter(tmp_path / "mine")
    said = root.install(starter.deb("version: 99\ndeb: {name: hostname}"), status=100)
    assert "would replace another package that is called hostname" in said
    assert "apt knows another package called hello" in root.install(
        starter.deb("deb: {name: hello}")
    )
    root.apt("purge", "hello")
