"""The container engine: Docker, or Podman through the same interface."""

import os
import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import docker
import requests
import urllib3
from docker import errors
from docker.errors import NotFound

from orchestrator.config.image import Reference
from orchestrator.contract.target import Arch
from orchestrator.docker import image_context
from orchestrator.docker.image_context import BuildContext
from orchestrator.host import credentials
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Step

PLATFORMS = {Arch.AARCH64: "linux/arm64", Arch.ARM: "linux/arm/v7", Arch.X86_64: "linux/amd64"}

_ANSWER_SECONDS = 10
_STEP = re.compile(r"(?:\[\d+/\d+\] )?step (\d+)/(\d+)", re.IGNORECASE)
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_SHOWN_LINES = 30
_GET_ONE = (
    "install and start Docker Engine (`apt install docker.io`), or Podman's socket "
    "(`systemctl --user start podman.socket`); or set DOCKER_HOST to one that runs"
)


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

    def name(self, image: str, also: Reference) -> None:
        with asking(f"name the image {also.name}"):
            self.api.tag(image, also.repository, also.tag)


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


def build(
    engine: Engine,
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
        for message in engine.api.build(
            fileobj=image_context.as_tar(files),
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
    if engine.image(tag) is None:
        raise WorkError(f"the engine did not finish the image {tag}", "see the engine's own log")
