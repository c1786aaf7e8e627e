"""`tailor: true`: a recipe's options, from the operators and types of the project's models."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from onnx import ModelProto

from orchestrator.build.inference import subjects
from orchestrator.build.stage.data import data_files, listed_models
from orchestrator.config.manifest import Manifest
from orchestrator.config.recipes import ALL
from orchestrator.config.requirements import ACL, ONNXRUNTIME, Requirement
from orchestrator.contract.target import Target
from orchestrator.host.errors import InputError
from orchestrator.host.progress import Progress
from orchestrator.infer import formats
from orchestrator.infer.onnx.network import load
from orchestrator.infer.tailoring import acl, onnxruntime
from orchestrator.infer.tailoring.usage import Usage, usage_of
from orchestrator.models.facts import Format

_ONNX_SUFFIXES = (".onnx", ".ort")


def tailored(
    requirements: Sequence[Requirement], manifest: Manifest, target: Target, progress: Progress
) -> list[Requirement]:
    by_name = {each.name: each for each in requirements}
    asking = next(each for each in requirements if each.tailor)
    usage = usage_of(_models(asking, manifest))
    _report_others(asking, manifest, progress)
    if (runtime := by_name.get(ONNXRUNTIME)) and runtime.tailor:
        usage = _with_listed(usage, runtime)
        needed = onnxruntime.needs(usage, runtime.recipe.options["operators"].values, target.arch)
        by_name[ONNXRUNTIME] = runtime = _cut(runtime, needed.operators, needed.data_types)
    provider = runtime if runtime and runtime.has_acl_provider else None
    # An ACL that the manifest does not list is there for ONNX Runtime alone.
    is_implied = (library := by_name.get(ACL)) and library.place is None
    if library and (library.tailor or (is_implied and provider and provider.tailor)):
        by_name[ACL] = _acl(library, usage, provider, target)
    return list(by_name.values())


def _acl(
    library: Requirement, usage: Usage, provider: Requirement | None, target: Target
) -> Requirement:
    if provider:
        # A project's copy of the recipe may be older than that option.
        kernels = _listed(provider, "operators") if "operators" in provider.recipe.options else None
        operators = acl.for_provider(kernels)
        needed = onnxruntime.needs(usage, usage.operators, target.arch)
        data_types = acl.data_types_for_provider(needed.data_types)
    else:
        operators, data_types = acl.counterparts(usage.operators), acl.data_types(usage.data_types)
    library = _cut(library, operators, data_types)
    gains = acl.gains_from_multi_isa(_listed(library, "data_types"), target.board.features)
    defaults = {"export_kernels": str(False), "multi_isa": str(gains)}
    options = {name: defaults[name] for name in defaults.keys() & library.recipe.options.keys()}
    return replace(library, options=dict(sorted({**options, **library.options}.items())))


def _cut(asked: Requirement, operators: Collection[str], types: Collection[str]) -> Requirement:
    """What the manifest lists under `options` is kept too."""
    options = dict(asked.options)
    for name, needed in (("operators", operators), ("data_types", types)):
        known = set(asked.recipe.options[name].values)
        kept = known & {*needed, *_written(asked, name)}
        # A model may compute nothing, but Conan takes no empty option.
        options[name] = ALL if kept == known else ",".join(sorted(kept or {"Identity"}))
    return replace(asked, options=dict(sorted(options.items())), tailor=True)


def _with_listed(usage: Usage, runtime: Requirement) -> Usage:
    """So that the optimiser's forms of those are kept as well."""
    return replace(
        usage,
        operators=usage.operators.union(_written(runtime, "operators")),
        data_types=usage.data_types.union(_written(runtime, "data_types")),
    )


def _written(requirement: Requirement, option: str) -> Sequence[str]:
    """Nothing, where the option has its default."""
    return _listed(requirement, option) if option in requirement.options else ()


def _listed(requirement: Requirement, option: str) -> Sequence[str]:
    text = requirement.options.get(option, ALL)
    return requirement.recipe.options[option].values if text == ALL else text.split(",")


def _models(asking: Requirement, manifest: Manifest) -> Iterator[ModelProto]:
    listed = subjects.listed(manifest)
    if converted := next((each for each in listed if each.name.lower().endswith(".ort")), None):
        raise InputError(
            f"{asking.place}: {asking.name} cannot be tailored to {converted.name}, as crossarm "
            "does not read ONNX Runtime's own .ort format",
            "list the ONNX model that it was converted from under models, and this one under data",
        )
    found = [each for each in listed if each.format is Format.ONNX]
    if not found:
        raise InputError(
            f"{asking.place}: {asking.name} is to be tailored, but models lists no ONNX model",
            "list them under models, or remove 'tailor'",
        )
    return (load(formats.find_model(each.path, each.name)) for each in found)


def _report_others(asking: Requirement, manifest: Manifest, progress: Progress) -> None:
    listed = {name for files in listed_models(manifest) for name in files}
    for place in data_files(manifest):
        if place.suffix.lower() in _ONNX_SUFFIXES and str(place) not in listed:
            progress.warning(
                f"{asking.name} is not tailored to {place}, and may lack what it needs\n"
                "  fix: list it under models, not under data"
            )
