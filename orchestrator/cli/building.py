"""What the commands that work on a project share."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.audit.report import as_text
from orchestrator.cli import output
from orchestrator.contract.flags import BUILD_TYPES
from orchestrator.host import settings
from orchestrator.host.errors import InputError, WorkError, suggest
from orchestrator.host.progress import Progress
from orchestrator.pipeline import build, plan
from orchestrator.pipeline.build import Outcome
from orchestrator.pipeline.plan import Plan
from orchestrator.pipeline.providers import Request
from orchestrator.project.document import spelled
from orchestrator.project.manifest import Manifest, load_manifest
from orchestrator.project.targets import find_target


def open_project(build_type: str | None) -> Manifest:
    manifest = load_manifest(Path.cwd())
    settings.home()  # a cache path that cannot work is refused at once
    return with_build_type(manifest, build_type)


def with_build_type(manifest: Manifest, build_type: str | None) -> Manifest:
    if build_type is None:
        return manifest
    if (chosen := spelled(build_type, BUILD_TYPES)) is None:
        raise InputError(f'unknown build type "{build_type}"', suggest(build_type, BUILD_TYPES))
    return replace(manifest, build=replace(manifest.build, type=chosen))


def plans_for(
    manifest: Manifest,
    names: Sequence[str] | None,
    progress: Progress,
    request: Request | None = None,
) -> list[Plan]:
    """Every target is planned first, so that a refusal comes before any compile."""
    targets = dict.fromkeys(map(find_target, names)) if names else manifest.targets
    plans = [plan.plan(manifest, target, progress, request) for target in targets]
    for each in plans:
        build.check(each, progress)
    return plans


def built(planned: Plan, progress: Progress, *, show_notes: bool = False) -> Outcome:
    """Build, and show what the audit found."""
    outcome = build.build(planned, progress)
    if show_notes or outcome.report.failed(strict=True):
        output.message(as_text(outcome.report).rstrip())
    if not outcome.passed:
        raise WorkError(
            f"the audit refused the build for {planned.target.name}, so nothing was staged",
            f"mend the findings above; the files are in {output.shown(outcome.folder)}",
        )
    return outcome
