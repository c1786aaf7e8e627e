"""The container engine: Docker, or Podman through the same interface."""

import os
import re
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import docker
import requests
import urllib3
from docker import errors
from docker.errors import NotFound

from orchestrator.config.image import Reference
from orchestrator.contract.target import Arch
from orchestrator.docker import build_context
from orchestrator.docker.build_context import BuildContext
from orchestrator.host import credentials
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Step

PLATFORMS = {Arch.AARCH64: "linux/arm64", Arch.ARM: "linux/arm/v7", Arch.X86_64: "linux/amd64"}

Writer = Callable[[bytes], object]

_ANSWER_SECONDS = 10
_STEP = re.compile(r"(?:\[\d+/\d+\] )?step (\d+)/(\d+)", re.IGNORECASE)
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_SHOWN_LINES = 30
_GET_ONE = (
    "install and start Docker Engine (`apt install docker.io`), or Podman's socket "
    "(`systemctl --user start podman.socket`); or set DOCKER_HOST to one that runs"
)
_SHARED_FOLDERS = "the engine must be able to mount this machine's folders; see also its own log"


@dataclass(frozen=True)
class Mount:
    source: Path
    target: Path
    is_writable: bool = False


@dataclass(frozen=True)
class ContainerConfig:
    image: str
    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    working_dir: Path = Path("/")
    mounts: Sequence[Mount] = ()
    tmpfs: Sequence[Path] = ()
    """Folders that start empty and writable."""


@dataclass(frozen=True)
class Engine:
    api: Any
    """The Docker SDK's APIClient."""
    version: Mapping[str, Any]

    @property
    def description(self) -> str:
        parts = self.version.get("Components") or ()
        kind = "Podman" if any("Podman" in part["Name"] for part in parts) else "engine"
        system = f"{self.version.get('Os')}/{self.version.get('Arch')}"
        return f"{kind} {self.version.get('Version')} on {system}"

    def image(self, name: str) -> Mapping[str, Any] | None:
        with asking(f"look for the image {name}"):
            try:
                return dict(self.api.inspect_image(name))
            except NotFound:
                return None

    def tag(self, image: str, also: Reference) -> None:
        with asking(f"name the image {also.name}"):
            self.api.tag(image, also.repository, also.tag)

    def build(
        self,
        files: BuildContext,
        tag: str,
        step: Step,
        *,
        hint: str,
        platform: str | None = None,
        use_cache: bool = True,
    ) -> None:
        """With no network, and none of the client's proxies, which the image would remember."""
        said: deque[str] = deque(maxlen=_SHOWN_LINES)
        with asking(f"build {tag}", hint):
            for message in self.api.build(
                fileobj=build_context.as_tar(files),
                custom_context=True,
                tag=tag,
                platform=platform,
                nocache=not use_cache,
                network_mode="none",
                use_config_proxy=False,
                rm=True,
                forcerm=True,
                decode=True,
            ):
                for line in filter(None, _COLOURS.sub("", message.get("stream", "")).splitlines()):
                    if counter := _STEP.match(line):
                        step.advance(int(counter[1]), int(counter[2]))
                        said.clear()
                    said.append(line)
                    step.output(line)
                if failure := message.get("error"):
                    shown = "".join(f"\n  | {line[:400]}" for line in (*said, failure.strip()))
                    raise WorkError(f"building the image {tag} failed{shown}", hint)
        if self.image(tag) is None:
            raise WorkError(
                f"the engine did not finish the image {tag}", "see the engine's own log"
            )

    def run(self, config: ContainerConfig, stdout: Writer, stderr: Writer) -> int:
        """As the caller's user, with no network. Returns the exit status."""
        with self._created(config) as name, asking("run a container", _SHARED_FOLDERS):
            frames = self.api.attach(name, stream=True, demux=True)
            self.api.start(name)
            for out, err in frames:
                stdout(out) if out else stderr(err or b"")
            return int(self.api.wait(name)["StatusCode"])

    def export(self, image: str, write: Writer) -> None:
        """The image's files, as a tar archive. Nothing in it runs, so it may be of any platform."""
        with (
            self._created(ContainerConfig(image, ["/never-started"])) as name,
            asking(f"read {image}"),
        ):
            for chunk in self.api.export(name):
                write(chunk)

    @contextmanager
    def _created(self, config: ContainerConfig) -> Iterator[str]:
        # Named here, so that it can be removed even if an interruption comes before the answer.
        name = f"crossarm-{uuid.uuid4().hex[:12]}"
        try:
            with asking("create a container", _SHARED_FOLDERS):
                user, groups = self._identity()
                host = self.api.create_host_config(
                    network_mode="none",
                    mounts=list(map(_bind, config.mounts)),
                    tmpfs={str(folder): "exec,mode=1777" for folder in config.tmpfs},
                    group_add=groups,
                    security_opt=["label=disable"],  # or SELinux would want the project relabelled
                )
                self.api.create_container(
                    config.image,
                    list(config.argv[1:]),
                    entrypoint=[config.argv[0]],
                    name=name,
                    hostname="crossarm",
                    user=user,
                    environment=dict(config.env),
                    working_dir=str(config.working_dir),
                    host_config=host,
                    use_config_proxy=False,
                )
            yield name
        finally:
            with suppress(WorkError), asking("kill a container"):
                self.api.kill(name)  # Podman's forced removal would wait ten seconds first
            with suppress(WorkError), asking("remove a container"):
                self.api.remove_container(name, force=True, v=True)

    def _identity(self) -> tuple[str, list[int]]:
        """To a rootless engine, root in the container is the caller."""
        if any("rootless" in each for each in self.api.info().get("SecurityOptions") or ()):
            return "0:0", []
        return f"{os.getuid()}:{os.getgid()}", os.getgroups()


@contextmanager
def connected() -> Iterator[Engine]:
    named = os.environ.get("DOCKER_HOST")
    refused = None
    for env in candidates(os.environ):
        where = credentials.without_secrets(env.get("DOCKER_HOST") or "the usual socket")
        try:
            client = docker.from_env(timeout=_ANSWER_SECONDS, environment=env)
            version = client.version()
        except (docker.errors.DockerException, OSError, ValueError) as error:
            refused = refused or (where if "Permission denied" in str(error) else None)
            continue
        with closing(client):
            client.api.timeout = None  # a large layer takes minutes to commit
            yield Engine(client.api, version)
        return
    if refused:
        fix = "join the docker group and log in again, or use rootless Docker or Podman"
        raise WorkError(f"you may not use the engine at {refused}", fix)
    where = credentials.without_secrets(named) if named else "Docker's or Podman's usual socket"
    raise WorkError(f"no engine answers at {where}, and containers need one", _GET_ONE)


@contextmanager
def connected_if_any() -> Iterator[Engine | None]:
    with ExitStack() as stack:
        engine = None
        with suppress(WorkError):
            engine = stack.enter_context(connected())
        yield engine


def candidates(env: Mapping[str, str]) -> list[dict[str, str]]:
    """Environments that may each lead the SDK to an engine. One that is named is the only one."""
    if env.get("DOCKER_HOST") or env.get("DOCKER_CONTEXT"):
        return [dict(env)]
    if env.get("CONTAINER_HOST", "").startswith("unix:"):
        return [{"DOCKER_HOST": env["CONTAINER_HOST"]}]
    sockets = [Path("/run/podman/podman.sock")]
    if own := env.get("XDG_RUNTIME_DIR"):
        sockets[:0] = [Path(own, "docker.sock"), Path(own, "podman/podman.sock")]
    return [dict(env), *({"DOCKER_HOST": f"unix://{path}"} for path in sockets)]


@contextmanager
def asking(what: str, hint: str = "see the engine's own log") -> Iterator[None]:
    """`what` completes "the engine cannot ..."."""
    try:
        yield
    except errors.APIError as error:
        raise WorkError(f"the engine cannot {what}: {error.explanation}", hint) from None
    except errors.DockerException as error:
        raise WorkError(f"the engine cannot {what}: {error}", hint) from None
    except (requests.RequestException, urllib3.exceptions.HTTPError):
        fix = "check that it still runs and has disk space, and try again"
        raise WorkError(f"the engine broke off when it was to {what}", fix) from None


def _bind(mount: Mount) -> dict[str, Any]:
    paths = {"Source": str(mount.source), "Target": str(mount.target)}
    return {"Type": "bind", **paths, "ReadOnly": not mount.is_writable}
