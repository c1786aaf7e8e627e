"""crossarm ci"""

import difflib
from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Annotated

import typer

from orchestrator.build.testing.declared import has_plain_tests
from orchestrator.ci import source, workflow, workflow_file
from orchestrator.ci.jobs import workflow_for
from orchestrator.ci.source import VARIABLE
from orchestrator.ci.workflow import Workflow
from orchestrator.ci.workflow_file import Existing
from orchestrator.cli import building, options, output
from orchestrator.cli.context import make_context
from orchestrator.config.context import Context
from orchestrator.config.lock.file import NAME
from orchestrator.host import outputs, tree
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.text import aligned


class ServiceName(StrEnum):
    GITHUB = "github"
    GITLAB = "gitlab"


_INSTALL_HELP = (
    "Where jobs get crossarm, which is not on PyPI: a wheel or folder in the repository, or an "
    "address. Default: where this one came from, if they can reach it."
)
_RUNNER_HELP = "The label or tag of the {} runners, or none. Default: the hosted ones."
_OUTPUT_HELP = "- is stdout. Default: where the service looks."
_TESTS_HELP = "Test, or only build. Default: test if the project has tests."


def ci(
    service_name: Annotated[
        ServiceName, typer.Argument(metavar="github|gitlab", case_sensitive=False)
    ],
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
    context, service = make_context(), workflow.Service(service_name)
    manifest = building.open_project(context)
    repository = tree.repository_of(manifest.folder)
    project = PurePosixPath(manifest.folder.relative_to(repository))
    if not str(project).isprintable():
        raise InputError(f"a workflow cannot name the folder {project}", "rename the folder")
    only_prints = file == outputs.STDOUT
    if only_prints and check:
        raise InputError("--check has no file to compare with", "name one, or leave out --output")
    usual = repository / workflow.usual_path(service, project)
    path = (file if file and not only_prints else usual).absolute()
    old = workflow_file.read(path)
    kept = old.settings if old and old.settings and old.settings.project == str(project) else None
    given = {"x86_runner": x86_runner, "arm64_runner": arm64_runner, "tests": tests}
    if install is not None:
        given["install"] = source.checked(install, repository)
    elif kept is None:
        given["install"] = source.of_this_installation(repository) or None
    settings = (kept or workflow_file.Settings(str(project))).overridden(given)
    wanted = workflow_for(manifest, repository, service, settings, context)
    text = workflow_file.with_heading(workflow.render(wanted), settings)
    if only_prints:
        output.result(text.removesuffix("\n"))
        return
    if old and old.text == text:
        output.result(f"{output.shown(path)} is up to date")
        return
    if check and old and settings.tests is None and not has_plain_tests(manifest):
        untested = workflow.render(replace(wanted, runs_tests=False))
        if old.text == workflow_file.with_heading(untested, settings):
            context.progress.warning(
                "its jobs leave out the project's tests; run this without --check"
            )
            output.result(f"{output.shown(path)} is otherwise up to date")
            return
    if check:
        raise _outdated(path, old, text)
    recognise = partial(workflow_file.recognise, project=str(project))
    outputs.check_file(path, "--output", recognise, force=force)
    outputs.write_file(path, text, recognise, context.progress, force=force)
    output.result(f"wrote {output.shown(path)}")
    _explain(wanted, manifest.folder, context)
    if not (repository / ".git").exists():
        context.progress.note(
            "The project is in no git repository, so its folder was taken as the root"
        )


def _outdated(path: Path, old: "Existing | None", text: str) -> WorkError:
    shown, fix = output.shown(path), "run this command without --check"
    if old is None:
        return WorkError(f"there is no {shown}", fix)
    lines = difflib.unified_diff(
        old.text.splitlines(), text.splitlines(), shown, "new", lineterm=""
    )
    output.result("\n".join(lines))
    if old.is_edited:
        return WorkError(f"{shown} has been edited", f"{fix}, and with --force to drop the edits")
    return WorkError(f"{shown} is out of date", fix)


def _explain(workflow: "Workflow", folder: Path, context: Context) -> None:
    output.result("\n".join(aligned([(job.name, job.runner) for job in workflow.jobs], "  ")))
    if workflow.source:
        context.progress.note(f"Jobs install crossarm from {workflow.source}")
    else:
        context.progress.warning(
            "crossarm is not on PyPI, and jobs cannot reach where this one came from: they will "
            f"fail until you set the CI variable {VARIABLE} or add --install SOURCE"
        )
    if not workflow.runs_tests:
        context.progress.note("Jobs build without testing; --tests changes that")
    if not (folder / NAME).exists():
        context.progress.warning(f"jobs need {NAME}: run `crossarm lock`, and commit it")
