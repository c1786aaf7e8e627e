"""crossarm ci"""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.ci import generate
from orchestrator.ci.workflow import Service
from orchestrator.cli import building, options, output
from orchestrator.cli.context import make_context
from orchestrator.host import outputs
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.text import aligned

_INSTALL_HELP = (
    "Where jobs get crossarm, which is not on PyPI: a wheel or folder in the repository, or an "
    "address. Default: where this one came from, if they can reach it."
)
_RUNNER_HELP = "The label or tag of the {} runners, or none. Default: the hosted ones."
_OUTPUT_HELP = "- is stdout. Default: where the service looks."
_TESTS_HELP = "Test, or only build. Default: test if the project has tests."


def ci(
    service: Annotated[Service, typer.Argument(metavar="github|gitlab", case_sensitive=False)],
    install: Annotated[str | None, typer.Option(metavar="SOURCE", help=_INSTALL_HELP)] = None,
    x86_runner: Annotated[
        str | None, typer.Option(metavar="LABEL", help=_RUNNER_HELP.format("x86-64"))
    ] = None,
    arm64_runner: Annotated[
        str | None, typer.Option(metavar="LABEL", help=_RUNNER_HELP.format("arm64"))
    ] = None,
    tests: Annotated[bool | None, typer.Option("--tests/--no-tests", help=_TESTS_HELP)] = None,
    file: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help=_OUTPUT_HELP),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; fail if the file is out of date.")
    ] = False,
    force: options.Force = False,
) -> None:
    """Write a workflow that builds, tests and bundles every cell on x86 and arm64 runners.

    The file remembers the options that it was written with.

    Example: crossarm ci github --install tools/crossarm-0.1.0-py3-none-any.whl
    """
    context = make_context()
    manifest = building.open_project(context)
    only_prints = file == outputs.STDOUT
    if only_prints and check:
        raise InputError("--check has no file to compare with", "name one, or leave out --output")
    choices = {"x86_runner": x86_runner, "arm64_runner": arm64_runner, "tests": tests}
    generated = generate.generate(
        manifest, service, None if only_prints else file, install, choices, context
    )
    shown = output.shown(generated.path)
    if only_prints:
        output.result(generated.text.removesuffix("\n"))
    elif generated.is_up_to_date:
        output.result(f"{shown} is up to date")
    elif check and generated.lacks_only_tests:
        context.progress.warning("its jobs leave out the project's tests; run this without --check")
        output.result(f"{shown} is otherwise up to date")
    elif check:
        raise _outdated(generated, shown)
    else:
        generate.write(generated, context.progress, force=force)
        jobs = [(job.name, job.runner) for job in generated.workflow.jobs]
        output.result("\n".join([f"wrote {shown}", *aligned(jobs, "  ")]))
        generate.advise(generated, context.progress)


def _outdated(generated: generate.Generated, shown: str) -> WorkError:
    fix = "run this command without --check"
    if generated.old is None:
        return WorkError(f"there is no {shown}", fix)
    output.result(generated.diff(shown))
    if generated.old.is_edited:
        return WorkError(f"{shown} has been edited", f"{fix}, and with --force to drop the edits")
    return WorkError(f"{shown} is out of date", fix)
