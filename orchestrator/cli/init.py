"""crossarm init"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import output


def init(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put the project.")],
    template: Annotated[
        str,
        typer.Option(
            "--template", metavar="NAME", help="default (CMake), scons, acl, onnxruntime or llama."
        ),
    ] = "default",
) -> None:
    """Write a working project.

    Example: crossarm init detector
    """
    from orchestrator.pipeline.scaffold import create_project

    for path in create_project(directory, template):
        output.result(str(path))
    output.message(f"next: crossarm -C {shlex.quote(str(directory))} run --target rpi4")
