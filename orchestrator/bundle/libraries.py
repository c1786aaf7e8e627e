"""The recipes, prebuilt libraries and board's packages that a stage was made from."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from orchestrator.build.pipeline import Outcome
from orchestrator.build.plan import Plan
from orchestrator.bundle import licences
from orchestrator.bundle.sbom import Component, purl
from orchestrator.config.context import Context
from orchestrator.config.lock.entries import Entry, Kind
from orchestrator.config.requirements import Requirement
from orchestrator.contract.dependencies import Package
from orchestrator.host.progress import Progress
from orchestrator.lock import inputs
from orchestrator.packages.prebuilt.inspection import Inspected
from orchestrator.packages.prebuilt.sources import open_source


def components(outcome: Outcome, staged: Collection[str], context: Context) -> list[Component]:
    plan = outcome.plan
    entries = inputs.libraries(plan, context)
    packages = {each.name: each for each in outcome.setup.dependencies.packages}
    return [
        *(
            _recipe(each, packages.get(each.name), entries, staged, plan, context.progress)
            for each in plan.requirements
        ),
        *(
            _prebuilt(each, packages[each.prebuilt.package_name], entries, staged, plan, context)
            for each in plan.prebuilts
        ),
        *_sysroot(plan),
    ]


def _recipe(
    requirement: Requirement,
    package: Package | None,
    entries: Sequence[Entry],
    staged: Collection[str],
    plan: Plan,
    progress: Progress,
) -> Component:
    name, recipe = requirement.name, requirement.recipe
    sha256 = _sha256(entries, Kind.SOURCE, name)
    references = {each.name: f"recipe:{each.name}" for each in plan.requirements}
    references |= {
        each.recipe.name: f"prebuilt:{each.name}" for each in plan.prebuilts if each.recipe
    }
    properties = {"origin": "source", "recipe-sha256": _sha256(entries, Kind.RECIPE, name)}
    properties |= {"package": package.reference} if package else {}
    properties |= {f"option:{key}": value for key, value in sorted(requirement.options.items())}
    return Component(
        name,
        requirement.version,
        type="application" if recipe.is_tool else "library",
        group="recipe",
        description=recipe.description,
        licence=licences.declared_by(recipe),
        sha256=sha256,
        purl=purl("generic", name, requirement.version, checksum=sha256 and f"sha256:{sha256}"),
        is_only_for_building=recipe.is_tool,
        properties=properties,
        parts=_parts(entries, Kind.SOURCE, name),
        needs=tuple(references[need.name] for need in recipe.needs if need.name in references),
        staged=_files_of(package, staged) if package else (),
        licence_files=licences.all_under(package.folder / "licenses", progress) if package else {},
    )


def _prebuilt(
    found: Inspected,
    package: Package,
    entries: Sequence[Entry],
    staged: Collection[str],
    plan: Plan,
    context: Context,
) -> Component:
    texts: dict[str, Path] = {}
    for number, source in enumerate((found.prebuilt.source, *found.prebuilt.companions)):
        tree = open_source(source, plan.manifest, plan.target, context)
        folder = f"part-{number}/" if number else ""
        own = licences.among(tree.root, tree.files, context.progress)
        texts |= {folder + name: file for name, file in own.items()}
    sha256, version = _sha256(entries, Kind.PREBUILT, found.name), found.version or ""
    known_as = found.recipe.name if found.recipe else found.name
    return Component(
        found.name,
        version,
        group="prebuilt",
        licence=licences.declared_by(found.recipe) if found.recipe else "",
        sha256=sha256,
        purl=purl("generic", known_as, version, checksum=sha256 and f"sha256:{sha256}"),
        properties={"origin": "prebuilt"},
        parts=_parts(entries, Kind.PREBUILT, found.name),
        staged=_files_of(package, staged),
        licence_files=texts,
    )


def _sysroot(plan: Plan) -> Iterator[Component]:
    for each in plan.toolchain.sysroot.packages if plan.toolchain.sysroot else ():
        yield Component(
            each.name,
            each.version,
            group="sysroot",
            sha256=each.sha256,
            purl=purl("deb/debian", each.name, each.version),
            properties={"origin": "sysroot"},
        )


def _sha256(entries: Sequence[Entry], kind: Kind, name: str) -> str:
    return next((each.sha256 for each in entries if (each.kind, each.name) == (kind, name)), "")


def _parts(entries: Sequence[Entry], kind: Kind, name: str) -> tuple[Component, ...]:
    """Further archives, and patches."""
    own = {e.name: e for e in entries if e.kind is kind and e.name.startswith(f"{name}/")}
    return tuple(
        Component(each.name, type="file", description=each.origin, sha256=each.sha256)
        for each in own.values()
    )


def _files_of(package: Package, staged: Collection[str]) -> tuple[str, ...]:
    is_binary = ("bin/", "lib/")
    return tuple(n for n in staged if n.startswith(is_binary) and (package.folder / n).is_file())
