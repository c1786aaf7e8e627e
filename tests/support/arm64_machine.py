"""An arm64 build machine: Debian 13 on an emulated Graviton2, with no network."""

import os
import shlex
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from orchestrator.config.sysroots import PackageRoot
from orchestrator.contract.target import Arch
from orchestrator.packages.sysroot import install as sysroots
from orchestrator.toolchain import programs
from tests.support.context import context
from tests.support.projects import shell

PYTHON = "3.13"
PACKAGES = (
    *("bash", "coreutils", "dash", "diffutils", "findutils", "git", "grep", "libc-bin", "mawk"),
    *("python3-venv", "sed", "util-linux"),
)
"""No compiler, make, QEMU, ccache or pkg-config."""

_SECONDS = 3600
# Each line of the console's input is a job. What the machine writes stays in its memory.
_INIT = """#!/bin/busybox sh
set -e
/bin/busybox --install -s /bin
mkdir -p /lower /memory /machine
for module in /*.ko; do insmod $module; done
options=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o $options,cache=loose root /lower
mount -t tmpfs -o size=90% none /memory
mkdir /memory/upper /memory/work
mount -t overlay -o lowerdir=/lower,upperdir=/memory/upper,workdir=/memory/work none /machine
cd /machine
mkdir -p dev proc sys tmp shared home/builder
mount -t devtmpfs none dev
mkdir dev/shm dev/pts
mount -t tmpfs none dev/shm
mount -t devpts none dev/pts
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin; ln -s fd/1 dev/stdout; ln -s fd/2 dev/stderr
mount -t proc none proc
mount -t sysfs none sys
mount -t 9p -o $options shared shared
chmod 1777 tmp
chown 1000:1000 home/builder
echo builder:x:1000:1000::/home/builder:/bin/sh >etc/passwd
ln -sf mawk usr/bin/awk
ip link set lo up
chroot . /sbin/ldconfig
chroot . /usr/bin/python3 -m compileall -q -j0 /usr/lib/python3.13
stty -echo
set +e
echo status 0
while read -r job; do
    chroot . /usr/bin/setpriv --reuid=1000 --regid=1000 --clear-groups --reset-env \\
        /usr/bin/timeout SECONDS /bin/bash -e /shared/$job <dev/null >shared/$job.log 2>&1
    echo status $?
done
poweroff -f
""".replace("SECONDS", str(_SECONDS))
_PROFILE = "cd; export LANG=C.UTF-8 PATH=$HOME/venv/bin:$PATH CROSSARM_OFFLINE=1\n"


@dataclass
class Machine:
    shared: Path
    """It is /shared there."""
    qemu: subprocess.Popen

    def run(self, script, status=0):
        """What the script printed, as a user without privileges."""
        job = self.shared / f"job-{len(list(self.shared.glob('job-*.log')))}"
        job.write_text(_PROFILE + script)
        job.chmod(0o644)
        print(job.name, file=self.qemu.stdin, flush=True)
        ended, said = self.next_status(), Path(f"{job}.log").read_text()
        assert ended == status, said
        return said

    def next_status(self):
        console = []
        for line in self.qemu.stdout:
            if line.startswith("status "):
                return int(line.split()[1])
            console.append(line)
        raise AssertionError(f"the machine has stopped:\n{''.join(console)}")


@contextmanager
def booted(folder, shared):
    root = sysroots.install(PackageRoot(Arch.AARCH64, "trixie", PACKAGES), context()).folder
    kernel = programs.kernel(4096, context())
    argv = [programs.qemu_system(context()), "-M", "virt", "-cpu", "neoverse-n1", "-m", "8G"]
    argv += ["-nodefaults", "-nic", "none", "-display", "none", "-no-reboot", "-serial", "stdio"]
    argv += ["-kernel", kernel.image, "-initrd", _initramfs(folder, kernel)]
    argv += ["-append", "console=ttyAMA0 panic=-1 quiet"]
    for tag, path, more in (("root", root, ",readonly=on"), ("shared", shared, "")):
        argv += ["-virtfs", f"local,path={path},mount_tag={tag},security_model=none{more}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(argv, text=True, errors="replace", **pipes) as qemu:
        try:
            machine = Machine(shared, qemu)
            machine.next_status()
            yield machine
        finally:
            qemu.kill()


def _initramfs(folder, kernel):
    busybox, top = programs.busybox(context()), folder / "initramfs"
    (top / "bin").mkdir(parents=True)
    files = {"bin/busybox": busybox.read_bytes(), "init": _INIT.encode()}
    for name, content in (files | {m.name: m.read_bytes() for m in kernel.modules}).items():
        (top / name).write_bytes(content)
        (top / name).chmod(0o755)
    cpio = shlex.join(map(os.fspath, [programs.qemu(Arch.AARCH64, context()), busybox, "cpio"]))
    shell("sh", "-c", f"find . | {cpio} -o -H newc >../initramfs.cpio", cwd=top)
    return folder / "initramfs.cpio"
