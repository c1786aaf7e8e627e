"""All that one plan's build is made from, as the entries of a lock."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from orchestrator.build.plan import Plan
from orchestrator.config.context import Context
from orchestrator.config.lock.entries import Entry, Kind, label
from orchestrator.config.manifest import Manifest
from orchestrator.config.prebuilts import Prebuilt
from orchestrator.config.requirements import Requirement
from orchestrator.contract.target import Target
from orchestrator.host import machine, tree
from orchestrator.host.data import data_dir
from orchestrator.lock import tools
from orchestrator.packages import contents, derived, origins
from orchestrator.packages.prebuilt.sources import identify
from orchestrator.packages.sysroot import install as sysroots


def of_plan(plan: Plan, context: Context) -> tuple[Entry, ...]:
    """On this machine. The project need not have a lock."""
    found = [*libraries(plan, context), *tools.used(plan, machine.architecture(), context.lock)]
    if root := plan.toolchain.root:
        user = label(plan.target)
        found.append(replace(sysroots.identify(root, user, context), targets=(user,)))
    return tuple(found)


def libraries(plan: Plan, context: Context) -> list[Entry]:
    """The recipes, their sources and the prebuilts."""
    prebuilts = plan.manifest.prebuilts_for(plan.target)
    shared = ["crossarm-base"] if plan.requirements or prebuilts else []
    shared += ["prebuilt"] if prebuilts else []
    found = [_recipe(name, "", data_dir("recipes") / name, context) for name in shared]
    for each in plan.requirements:
        found.append(_recipe(each.name, each.version, each.recipe.folder, context))
        found += _sources(each, context)
    for prebuilt in prebuilts:
        found += _prebuilt(
            prebuilt.for_target(plan.target, context.lock), plan.manifest, plan.target, context
        )
    return [replace(entry, targets=(label(plan.target),)) for entry in found]


def _recipe(name: str, version: str, folder: Path, context: Context) -> Entry:
    """Conan builds in test_package/, which is no part of a revision."""
    files = {str(n): folder / n for n in tree.walk(folder) if n.parts[0] != "test_package"}
    return Entry(Kind.RECIPE, name, version, contents.of_files(files, name, context))


def _sources(requirement: Requirement, context: Context) -> Iterator[Entry]:
    name, version = requirement.name, requirement.version
    found = [(each.sha256, each.file_name) for each in derived.sources_of(requirement)]
    if origin := requirement.origin:
        found.insert(0, (origins.stored(origin, context), origins.locked_name(origin)))
    for number, (sha256, file_name) in enumerate(found):
        yield Entry(
            Kind.SOURCE, f"{name}/part-{number}" if number else name, version, sha256, file_name
        )
    for number, patch in enumerate(requirement.patches, 1):
        sha256 = contents.of_file(patch, context)
        yield Entry(Kind.SOURCE, f"{name}/patch-{number}", version, sha256)


def _prebuilt(
    prebuilt: Prebuilt, manifest: Manifest, target: Target, context: Context
) -> Iterator[Entry]:
    name, headers = prebuilt.name, prebuilt.headers
    parts = {name: prebuilt.source, f"{name}/headers": headers.source}
    parts |= {f"{name}/part-{n}": each for n, each in enumerate(prebuilt.companions, 1)}
    for title, source in parts.items():
        if source:
            file = identify(source, manifest, target, context)
            yield Entry(Kind.PREBUILT, title, prebuilt.release, file.sha256, file.file_name)
    if headers.recipe and headers.version:
        archive = headers.recipe.sources[headers.version]
        title = f"{name}/headers"
        yield Entry(Kind.PREBUILT, title, headers.version, archive.sha256, archive.file_name)
