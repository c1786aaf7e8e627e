"""The steps of `crossarm ci`: work out a project's workflow, then compare it or write it."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

from orchestrator.build.testing.declared import has_plain_tests
from orchestrator.ci import install_source, workflow_file
from orchestrator.ci.jobs import workflow_for
from orchestrator.ci.workflow import Service, Workflow, render, usual_path
from orchestrator.ci.workflow_file import Existing, Settings
from orchestrator.config.context import Context
from orchestrator.config.lock import NAME as LOCK_NAME
from orchestrator.config.manifest import Manifest
from orchestrator.host import outputs, tree
from orchestrator.host.errors import InputError
from orchestrator.host.progress import Progress


@dataclass(frozen=True)
class Generated:
    """A workflow that has not been written yet, and what its file holds now."""

    manifest: Manifest
    workflow: Workflow
    settings: Settings
    path: Path
    old: Existing | None

    @property
    def text(self) -> str:
        return workflow_file.with_heading(render(self.workflow), self.settings)

    @property
    def is_up_to_date(self) -> bool:
        return self.old is not None and self.old.text == self.text

    @property
    def lacks_only_tests(self) -> bool:
        """The file would be up to date, but for tests that are not plainly declared."""
        if self.old is None or self.settings.tests is not None or has_plain_tests(self.manifest):
            return False
        return replace(self, workflow=replace(self.workflow, runs_tests=False)).is_up_to_date

    def diff(self, old_name: str) -> str:
        old, new = self.old.text.splitlines() if self.old else [], self.text.splitlines()
        return "\n".join(difflib.unified_diff(old, new, old_name, "new", lineterm=""))


def generate(
    manifest: Manifest,
    service: Service,
    file: Path | None,
    install: str | None,
    choices: Mapping[str, str | bool | None],
    context: Context,
) -> Generated:
    """`install` and `choices` override the settings that the file remembers, unless None."""
    repository = tree.repository_of(manifest.folder)
    project = PurePosixPath(manifest.folder.relative_to(repository))
    if not str(project).isprintable():
        raise InputError(f"a workflow cannot name the folder {project}", "rename the folder")
    path = (file or repository / usual_path(service, project)).absolute()
    old = workflow_file.read(path)
    kept = old.settings if old and old.settings and old.settings.project == str(project) else None
    if install is not None:
        install = install_source.checked(install, repository)
    elif kept is None:
        install = install_source.of_this_installation(repository) or None
    settings = (kept or Settings(str(project))).overridden({**choices, "install": install})
    workflow = workflow_for(manifest, repository, service, settings, context)
    return Generated(manifest, workflow, settings, path, old)


def write(generated: Generated, progress: Progress, *, force: bool) -> None:
    recognise = partial(workflow_file.recognise, project=generated.settings.project)
    outputs.check_file(generated.path, "--output", recognise, force=force)
    outputs.write_file(generated.path, generated.text, recognise, progress, force=force)


def advise(generated: Generated, progress: Progress) -> None:
    """What the jobs will do, and what they still need."""
    workflow, folder = generated.workflow, generated.manifest.folder
    if workflow.source:
        progress.note(f"Jobs install crossarm from {workflow.source}")
    else:
        progress.warning(
            "crossarm is not on PyPI, and jobs cannot reach where this one came from: they will "
            f"fail until you set the CI variable {install_source.VARIABLE} or add --install SOURCE"
        )
    if not workflow.runs_tests:
        progress.note("Jobs build without testing; --tests changes that")
    if not (folder / LOCK_NAME).exists():
        progress.warning(f"jobs need {LOCK_NAME}: run `crossarm lock`, and commit it")
    if not (tree.repository_of(folder) / ".git").exists():
        progress.note("The project is in no git repository, so its folder was taken as the root")
