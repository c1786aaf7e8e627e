"""crossarm init"""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import completion, options, output
from orchestrator.init.scaffold import create_project, template_names


@completion.completer
def _complete_templates(_folder: Path, _typed: str) -> Iterable[str]:
    return template_names()


def init(
    directory: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="A new folder, or one with a project.")
    ] = Path(),
    template: Annotated[
        str | None,
        typer.Option(
            "--template",
            metavar="NAME",
            help="default (CMake), scons, acl, onnxruntime, llama or python.",
            autocompletion=_complete_templates,
        ),
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(
            "--target",
            "-t",
            metavar="T",
            help="BOARD or BOARD/SYSTEM, for the manifest. Default: the template's.",
            autocompletion=completion.targets,
        ),
    ] = None,
    force: options.Force = False,
) -> None:
    """Write a working project, or adopt the one in DIR. No file is overwritten without --force.

    Example: crossarm init detector --target rpi5
    """
    created = create_project(directory, template, target or (), force=force)
    for path in created.files:
        output.result(str(path))
    command = "crossarm" if directory == Path() else f"crossarm -C {shlex.quote(str(directory))}"
    if created.adopted:
        output.message(f"Adopted the {created.adopted} project; none of its files changed")
    if created.unignored:
        output.message(f"note: add {' and '.join(created.unignored)} to your .gitignore")
    output.message(f"next: {command} {'build' if created.adopted else 'run'}")
