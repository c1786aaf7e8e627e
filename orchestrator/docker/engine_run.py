"""Containers that have no network, and do not outlive their caller's work."""

import os
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orchestrator.docker.engine import Engine, asking
from orchestrator.host.errors import WorkError

Writer = Callable[[bytes], object]

_SHARED_FOLDERS = "the engine must be able to mount this machine's folders; see also its own log"


@dataclass(frozen=True)
class Mount:
    source: Path
    target: Path
    is_writable: bool = False


@dataclass(frozen=True)
class Job:
    image: str
    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    folder: Path = Path("/")
    mounts: Sequence[Mount] = ()
    scratch: Sequence[Path] = ()
    """Folders that start empty and writable."""


def run(engine: Engine, job: Job, stdout: Writer, stderr: Writer) -> int:
    """As the caller's user. Returns the exit status."""
    with _created(engine, job) as name, asking("run a container", _SHARED_FOLDERS):
        frames = engine.api.attach(name, stream=True, demux=True)
        engine.api.start(name)
        for out, err in frames:
            stdout(out) if out else stderr(err or b"")
        return int(engine.api.wait(name)["StatusCode"])


def export(engine: Engine, image: str, write: Writer) -> None:
    """The image's files, as a tar archive. Nothing in it runs, so it may be of any platform."""
    with _created(engine, Job(image, ["/never-started"])) as name, asking(f"read {image}"):
        for chunk in engine.api.export(name):
            write(chunk)


@contextmanager
def _created(engine: Engine, job: Job) -> Iterator[str]:
    # Named here, so that it can be removed even if an interruption comes before the answer.
    name = f"crossarm-{uuid.uuid4().hex[:12]}"
    try:
        with asking("create a container", _SHARED_FOLDERS):
            user, groups = _identity(engine)
            host = engine.api.create_host_config(
                network_mode="none",
                mounts=list(map(_bind, job.mounts)),
                tmpfs={str(folder): "exec,mode=1777" for folder in job.scratch},
                group_add=groups,
                security_opt=["label=disable"],  # or SELinux would want the project relabelled
            )
            engine.api.create_container(
                job.image,
                list(job.argv[1:]),
                entrypoint=[job.argv[0]],
                name=name,
                hostname="crossarm",
                user=user,
                environment=dict(job.env),
                working_dir=str(job.folder),
                host_config=host,
                use_config_proxy=False,
            )
        yield name
    finally:
        with suppress(WorkError), asking("kill a container"):
            engine.api.kill(name)  # Podman's forced removal would wait ten seconds first
        with suppress(WorkError), asking("remove a container"):
            engine.api.remove_container(name, force=True, v=True)


def _identity(engine: Engine) -> tuple[str, list[int]]:
    """To a rootless engine, root in the container is the caller."""
    if any("rootless" in each for each in engine.api.info().get("SecurityOptions") or ()):
        return "0:0", []
    return f"{os.getuid()}:{os.getgid()}", os.getgroups()


def _bind(mount: Mount) -> dict[str, Any]:
    paths = {"Source": str(mount.source), "Target": str(mount.target)}
    return {"Type": "bind", **paths, "ReadOnly": not mount.is_writable}
