"""A project's models against the runtimes that it pins."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from orchestrator.audit.findings import Severity
from orchestrator.audit.report import finding_text
from orchestrator.build.plan import Plan
from orchestrator.build.stage.data import listed_models
from orchestrator.config.context import Context
from orchestrator.config.location import FILE_NAMES, find_manifest
from orchestrator.config.manifest import load_manifest
from orchestrator.config.requirements import Requirement
from orchestrator.config.waivers import Waiver
from orchestrator.contract.target import Target
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress
from orchestrator.models.facts import Format, Model
from orchestrator.models.runtimes import NAMES, READERS, ModelScope, Runtime, runtime_in
from orchestrator.packages.prebuilt.inspection import Inspected, inspect

_ORIGIN = FILE_NAMES[0]
_LITERT_WHEEL = re.compile(r"ai[_-]edge[_-]litert(?:-|==)(\d[\w.]*)", re.IGNORECASE)


def scope(plan: Plan) -> ModelScope:
    """For the audit of a stage."""
    runtimes = (*built(plan.requirements), *prebuilt(plan.prebuilts, plan.target))
    return ModelScope(runtimes, listed=listed_models(plan.manifest))


def check(plan: Plan, progress: Progress) -> None:
    """Refuse a model that the pinned runtime cannot read, before anything compiles."""
    manifest = plan.manifest
    if not manifest.models or manifest.python:  # a wheel's runtime is known only in the stage
        return
    from orchestrator.audit.engine import audit_paths  # noqa: PLC0415 - slow to load

    report = audit_paths([], plan.target, waivers=manifest.waivers, models=scope(plan))
    # The rest, and waivers that match nothing yet, are for the stage's audit.
    grave = [each for each in report.findings if each.severity is not Severity.NOTE]
    if report.failed(manifest.strict_audit):
        raise WorkError(
            f"the models do not suit the runtimes for {plan.target.name}, so nothing was built\n"
            + "\n".join(map(finding_text, grave)),
            "mend the findings above, or waive them under audit.waivers",
        )
    for finding in grave:
        progress.warning(f"{finding.message} (crossarm explain {finding.rule})")


def refuse_unreadable(
    model: Model, runtime: Runtime, target: Target, waivers: Sequence[Waiver]
) -> None:
    """The audit's rules are slow to load, so they are asked only to word a refusal."""
    from orchestrator.audit.model_runtimes import Compatibility  # noqa: PLC0415 - as below

    fit = Compatibility(model, runtime)
    if not (fit.unmet or fit.foreign):
        return
    from orchestrator.audit.engine import audit_paths  # noqa: PLC0415 - slow to load

    report = audit_paths([model.path], target, waivers=waivers, models=ModelScope([runtime]))
    if errors := [each for each in report.findings if each.severity is Severity.ERROR]:
        lines = (line for each in errors for line in (each.message, *each.evidence))
        raise WorkError("\n  ".join(lines), errors[0].fix)


def pinned_around(
    folder: Path, target: Target, model_format: Format, context: Context
) -> Sequence[Runtime]:
    """The runtimes of the project that `folder` is in, if any."""
    if find_manifest(folder) is None:
        return ()
    manifest = load_manifest(folder)
    required = list(built(manifest.requirements_for(target)))
    if any(each.name in READERS[model_format] for each in required):
        return required
    prebuilts = (
        inspect(each, manifest, target, context) for each in manifest.prebuilts_for(target)
    )
    return list(prebuilt(prebuilts, target))


def built(requirements: Iterable[Requirement]) -> Iterator[Runtime]:
    for each in requirements:
        if each.name in NAMES:
            yield Runtime(each.name, each.version, _ORIGIN, has_acl=each.has_acl_provider)


def prebuilt(prebuilts: Iterable[Inspected], target: Target) -> Iterator[Runtime]:
    for each in prebuilts:
        origin = f"prebuilt.{each.name} in {_ORIGIN}"
        found = (runtime_in(elf) for library in each.loaded for elf in library.objects)
        for runtime in filter(None, found):
            name, version = runtime.name, runtime.version
            if each.runtime and each.runtime[0] == name:
                version = each.runtime[1]
            # Several releases of LiteRT state one version of TensorFlow.
            place = each.prebuilt.source.location.for_target(target)
            if name in READERS[Format.TFLITE] and (wheel := _LITERT_WHEEL.search(place.text())):
                name, version = "litert", wheel[1]
            yield Runtime(name, version, origin, has_acl=runtime.has_acl)
