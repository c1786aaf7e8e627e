"""A real sshd on loopback, whose account has BusyBox's shell and a handful of its utilities."""

import getpass
import os
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.tools import require_file, require_tool

UTILITIES = ("sh", "cat", "chmod", "ln", "mkdir", "mv", "rm", "rmdir", "wc")


@dataclass(frozen=True)
class Sshd:
    """Under `env` it is the host "board"; "stranger" is the same without a key to log in."""

    home: Path
    port: int
    env: dict


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving_ssh(folder, more_utilities=()):
    program, busybox = require_file("/usr/sbin/sshd"), require_tool("busybox")
    home, tools, port = folder / "home", folder / "bin", free_port()
    home.mkdir()
    tools.mkdir()
    for name in (*UTILITIES, *more_utilities):
        (tools / name).symlink_to(busybox)
    for key in ("host", "user"):
        keygen = [require_tool("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / key]
        subprocess.run(keygen, check=True)
    (folder / "known").write_text(f"board {(folder / 'host.pub').read_text()}")
    (folder / "sshd_config").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        HostKey {folder}/host
        AuthorizedKeysFile {folder}/user.pub
        AuthenticationMethods publickey
        PidFile none
        StrictModes no
        PermitUserRC no
        SetEnv HOME={home} PATH={tools}
        """)
    (folder / "ssh_config").write_text(f"""
        Host board
            IdentityFile {folder}/user
        Host *
            HostName 127.0.0.1
            Port {port}
            User {getpass.getuser()}
            IdentityFile {folder}/absent
            IdentityAgent none
            KexAlgorithms curve25519-sha256
            HostKeyAlias board
            UserKnownHostsFile {folder}/known
            BatchMode yes
        """)
    if os.getuid() == 0:  # what its service would have made
        Path("/run/sshd").mkdir(exist_ok=True)
    argv = [program, "-D", "-e", "-f", folder / "sshd_config", "-o", "LogLevel=INFO"]
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert "listening" in (line := server.stderr.readline()), line
            yield Sshd(home, port, {"CROSSARM_SSH": f"ssh -F {folder}/ssh_config"})
        finally:
            server.terminate()
