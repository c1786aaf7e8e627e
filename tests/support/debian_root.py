"""A Debian 12 arm64 root, in which apt runs under QEMU.

Each command has namespaces of its own, and in them its own binfmt_misc, as Linux has since 6.7.
So this machine's is never touched.
"""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from orchestrator.host.digest import digest
from orchestrator.host.progress import Progress
from orchestrator.packages.debian import machine_mirrors
from tests.support.context import context
from tests.support.projects import shell
from tests.support.tools import require_tool

_AARCH64_ELF = r"\x7fELF\x02\x01\x01" + r"\x00" * 9 + r"\x02\x00\xb7\x00"
_MASK = r"\xff" * 7 + r"\x00" + r"\xff" * 8 + r"\xfe\xff\xff\xff"
# The first shell starts before it has an id, so only the second has root's rights.
_WAIT = 'echo && read -r _ && exec sh -c "$@"'
_REGISTER = (
    'mount -t binfmt_misc none /proc/sys/fs/binfmt_misc && printf %s "$0"'
    ' >/proc/sys/fs/binfmt_misc/register && exec "$@"'
)
_ENTER = 'mount --rbind /dev "$0/dev" && mount --rbind /proc "$0/proc" && exec chroot "$0" "$@"'


def emulating(*argv, env, status=0):
    """As root of a user namespace that can start arm64 programs. Returns all that it printed."""
    rule = f":arm64:M::{_AARCH64_ELF}:{_MASK}:{_static_qemu()}:FP"
    start = [require_tool("unshare"), "--user", "--mount", "sh", "-c", _WAIT, "sh", _REGISTER, rule]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*start, *argv], env=env, text=True, **pipes) as child:
        assert child.stdout.readline() == "\n"
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{child.pid}/{name}").write_text("0 0 65536")
        said, _ = child.communicate("\n")
    assert child.returncode == status, said
    return said


@dataclass(frozen=True)
class Root:
    folder: Path

    def run(self, *argv, status=0):
        env = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C.UTF-8"}
        env |= {name: value for name, value in os.environ.items() if name.endswith("_proxy")}
        env["DEBIAN_FRONTEND"] = "noninteractive"
        return emulating("sh", "-c", _ENTER, self.folder, *argv, env=env, status=status)

    def apt(self, *arguments, status=0):
        options = ("--yes", "--no-install-recommends", "-oDpkg::Use-Pty=0")
        return self.run("apt-get", *options, *arguments, status=status)

    def install(self, deb, status=0):
        (self.folder / "tmp" / deb.name).write_bytes(deb.read_bytes())
        return self.apt("install", f"/tmp/{deb.name}", status=status)

    def files(self):
        """Less what apt and dpkg keep for themselves."""
        own = ("tmp", "var/cache", "var/log", "var/lib/apt", "var/lib/dpkg", "var/lib/systemd")
        names = (str(path.relative_to(self.folder)) for path in self.folder.rglob("*"))
        return {name for name in names if not name.startswith(own)}


def bootstrapped(folder):
    if os.geteuid():
        pytest.skip("only root can give a namespace the many user ids that apt needs")
    mirror = context().settings.debian_mirror or machine_mirrors()[0]
    argv = [require_tool("mmdebstrap"), "--mode=root", "--variant=apt", "--architectures=arm64"]
    argv += ["--skip=check/qemu,cleanup/apt/lists", "--include=init-system-helpers"]
    argv += [
        '--aptopt=Acquire::Languages "none"',
        "bookworm",
        folder,
        f"deb {mirror} bookworm main",
    ]
    emulating(*argv, env=os.environ)
    return Root(folder)


def _static_qemu():
    """It is only unpacked, as installing it would register it with this machine's binfmt_misc."""

    def fill(folder):
        shell(require_tool("apt-get"), "download", "qemu-user-static", cwd=folder)
        (package,) = folder.glob("*.deb")
        shell("dpkg-deb", "--extract", package, folder / "all")
        (folder / "all/usr/bin/qemu-aarch64-static").rename(folder / "qemu")
        shell("rm", "-r", package, folder / "all")

    folder = context().cache.folder("unpacked", f"test-qemu-{digest('qemu-user-static')}")
    return context().cache.filled(folder, "a static QEMU", Progress(), fill) / "qemu"
