"""--docker: the same command line, in the project's build image."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, TextIO

import typer

from orchestrator.cli import output

if TYPE_CHECKING:
    from orchestrator.build.plan import Plan
    from orchestrator.docker.engine_run import Writer
    from orchestrator.host.progress import Progress


def require_engine() -> None:
    from orchestrator.docker.engine import connected

    with connected():
        pass


def rerun(
    plans: Sequence["Plan"], progress: "Progress", writes: Iterable[Path | None] = ()
) -> NoReturn:
    """`writes` holds the files and folders that the command line asks for."""
    from orchestrator.docker import container
    from orchestrator.docker.engine import connected

    arguments = for_container(sys.argv[1:])
    asked = list(filter(None, writes))
    command = container.Command(arguments, output.STARTED_IN, asked, "--locked" in arguments)
    with connected() as engine:
        streams = (_writer(sys.stdout), _writer(sys.stderr))
        raise typer.Exit(container.run(engine, command, plans, progress, streams))


def for_container(arguments: Sequence[str]) -> list[str]:
    """Without -C, --docker, and what has been done already as it needs the network."""
    words = list(arguments)
    while words[0].startswith("-"):
        del words[: 2 if words[0] == "-C" else 1]
    end = words.index("--") if "--" in words else len(words)
    kept = [word for word in words[:end] if word not in ("--docker", "--update-sysroot")]
    return kept + words[end:]


def _writer(stream: TextIO) -> "Writer":
    def write(chunk: bytes) -> None:
        stream.buffer.write(chunk)
        stream.buffer.flush()

    return write
