"""Real engines on private sockets, a base image for them, and a registry on loopback."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import docker
import pytest

from orchestrator.host.digest import digest
from orchestrator.host.progress import Progress
from orchestrator.packages.debian import machine_mirrors
from tests.support.context import context
from tests.support.server import Typed, serving
from tests.support.tools import require_file, require_tool

BASE = "localhost/crossarm-test-base:latest"

_BASE_PACKAGES = "base-files,coreutils,dash,findutils,grep,libstdc++6,python3,sed"
# With a /run of its own, an engine meets none of the machine's, and its mounts end with it.
_APART = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs /run && exec "$@"', "sh")
_MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"


@dataclass(frozen=True)
class Running:
    api: docker.APIClient
    env: dict
    """Leads crossarm to this engine and its base."""
    registry: str
    replies: dict

    def publish(self, name, files, architecture):
        """Put an image of one layer in the registry. Returns its reference and its digest."""
        with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w", dereference=True) as tar:
            for place, path in files.items():
                tar.add(path, place)
        layer = buffer.getvalue()
        rootfs = {"type": "layers", "diff_ids": [_sha256(layer)]}
        facts = {"architecture": architecture, "os": "linux", "config": {}, "rootfs": rootfs}
        config = json.dumps(facts).encode()

        def blob(kind, content):
            self.replies[f"/v2/{name}/blobs/{_sha256(content)}"] = content
            kind = f"application/vnd.docker.{kind}"
            return {"mediaType": kind, "size": len(content), "digest": _sha256(content)}

        parts = {
            "config": blob("container.image.v1+json", config),
            "layers": [blob("image.rootfs.diff.tar.gzip", layer)],
        }
        manifest = json.dumps({"schemaVersion": 2, "mediaType": _MANIFEST, **parts}).encode()
        for version in ("1", _sha256(manifest)):
            self.replies[f"/v2/{name}/manifests/{version}"] = Typed(manifest, _MANIFEST)
        return f"{self.registry}/{name}:1", _sha256(manifest)

    def run(self, image, argv=None, *, binds=(), **options):
        """The output of a container that must succeed."""
        host = self.api.create_host_config(network_mode="none", binds=list(binds))
        container = self.api.create_container(image, argv, host_config=host, **options)
        try:
            self.api.start(container)
            status = self.api.wait(container)["StatusCode"]
            said = self.api.logs(container).decode()
        finally:
            self.api.remove_container(container, force=True)
        assert status == 0, said
        return said


def docker_command(folder):
    program = require_file(shutil.which("dockerd") or "/usr/sbin/dockerd")
    (folder / "daemon.json").write_text(json.dumps({"deprecated-key-path": f"{folder}/key.json"}))
    return [
        *(program, f"--config-file={folder}/daemon.json", f"--host=unix://{folder}/socket"),
        *(f"--data-root={folder}/data", f"--exec-root={folder}/run", f"--pidfile={folder}/pid"),
        *("--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false"),
        "--bridge=none",
    ]


def podman_command(folder):
    """It would ask for higher limits than this process has, which not every machine allows."""
    limits = ["nofile=4096:4096", "nproc=4096:4096"]
    (folder / "containers.conf").write_text(f"[containers]\ndefault_ulimits = {limits}\n")
    return [
        *("env", f"CONTAINERS_CONF={folder}/containers.conf"),
        *(require_tool("podman"), f"--root={folder}/data", f"--runroot={folder}/run"),
        *(f"--tmpdir={folder}/tmp", "--cgroup-manager=cgroupfs", "--events-backend=file"),
        "--runtime=runc",  # crun does not support a mixture of both kinds of cgroup
        *("system", "service", "--time=0", f"unix://{folder}/socket"),
    ]


@contextmanager
def running(command):
    if os.getuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("starting an engine takes root")
    replies = {"/v2/": b"{}"}
    with tempfile.TemporaryDirectory() as scratch, serving(replies) as (address, _):
        folder = Path(scratch)  # a socket's path must be short
        argv, tarball = [*_APART, *command(folder)], _base_tarball()
        # A pull from anywhere but loopback ends at this server, which is no proxy.
        env = {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin", "HOME": scratch}
        env |= {"HTTP_PROXY": address, "HTTPS_PROXY": address}
        with (
            (folder / "log").open("wb") as log,
            subprocess.Popen(argv, env=env, stdout=log, stderr=log) as engine,
        ):
            try:
                with closing(_answering(engine, folder)) as api, tarball.open("rb") as file:
                    api.import_image_from_data(file, *BASE.split(":"))
                    ours = {"DOCKER_HOST": f"unix://{folder}/socket", "DOCKER_CONFIG": scratch}
                    ours |= {"CROSSARM_BASE_IMAGE": BASE, "DOCKER_TLS_VERIFY": ""}
                    yield Running(api, ours, address.removeprefix("http://"), replies)
            finally:
                engine.terminate()


def _answering(engine, folder):
    deadline = time.monotonic() + 120
    while engine.poll() is None and time.monotonic() < deadline:
        with suppress(docker.errors.DockerException):
            return docker.APIClient(f"unix://{folder}/socket", timeout=600)
        time.sleep(0.2)
    pytest.fail(f"the engine did not start:\n{(folder / 'log').read_text()}")


def _base_tarball():
    """Debian's packages, unpacked and no more, which is enough and takes seconds."""

    def fill(folder):
        mirror = context().settings.debian_mirror or machine_mirrors()[0]
        argv = [require_tool("mmdebstrap"), "--quiet", "--variant=extract"]
        argv += [f"--include={_BASE_PACKAGES}", '--aptopt=Acquire::Languages "none"']
        argv += ["bookworm", folder / "base.tar", f"deb {mirror} bookworm main"]
        subprocess.run(argv, check=True)

    folder = context().cache.folder("unpacked", f"test-base-{digest(_BASE_PACKAGES)}")
    return context().cache.filled(folder, "the base image", Progress(), fill) / "base.tar"


def _sha256(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"
