"""All that is decided before anything compiles. A dry run shows this and stops."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from orchestrator.config import graph
from orchestrator.config.context import Context
from orchestrator.config.manifest import Manifest
from orchestrator.config.prebuilts import rebuild_requirement
from orchestrator.config.recipes import RecipeIndex
from orchestrator.config.requirements import ACL, Requirement, default_requirement
from orchestrator.config.sysroots import PackageRoot
from orchestrator.contract.model import Allocator, Contract, CxxRuntime
from orchestrator.contract.python import Python
from orchestrator.contract.resolve import resolve
from orchestrator.contract.target import Target
from orchestrator.host import machine
from orchestrator.host.errors import InputError
from orchestrator.host.progress import Progress
from orchestrator.packages.conanfile import project, solve, supplied
from orchestrator.packages.conanfile.solution import Solution
from orchestrator.packages.prebuilt import internal_headers, runtime_copies
from orchestrator.packages.prebuilt.inspection import Inspected, inspect
from orchestrator.packages.prebuilt.runtime_copies import Built
from orchestrator.toolchain import providers


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    contract: Contract
    toolchain: providers.SelectedToolchain
    requirements: tuple[Requirement, ...]
    prebuilts: tuple[Inspected, ...]
    aliases: Mapping[str, str]
    """The recipe that stands in for each rebuilt prebuilt of another name."""
    replacements: Mapping[str, str] = field(default_factory=dict)
    """The prebuilt package that is used in place of each of these recipes."""
    conanfile: Solution = field(default_factory=Solution)
    """What the project's conanfile adds to `requirements`."""

    @property
    def target(self) -> Target:
        return self.contract.target

    @property
    def python(self) -> Python | None:
        """Set for a Python application."""
        return self.manifest.python.for_target(self.target) if self.manifest.python else None

    @property
    def cell_id(self) -> str:
        return self.manifest.cell_id(self.target)

    @property
    def title(self) -> str:
        return self.manifest.cell_title(self.target)

    @property
    def folder(self) -> Path:
        return self.manifest.folder / "build" / self.cell_id

    @property
    def stage(self) -> Path:
        return self.folder / "stage"

    @property
    def toolchain_folder(self) -> Path:
        return self.folder / "toolchain"

    @property
    def builds_tools(self) -> bool:
        """Whether a recipe may compile for the build machine."""
        recipes = (each.recipe for each in self.requirements)
        return bool(self.conanfile.packages) or any(r.is_tool or r.is_plain for r in recipes)

    @property
    def is_tailored(self) -> bool:
        """A driver's plan has the same libraries, but no models to prove them with."""
        return bool(self.manifest.models) and any(each.tailor for each in self.requirements)

    def log(self, name: str) -> Path:
        return self.folder / "logs" / f"{name}.log"


def make_plan(
    manifest: Manifest, target: Target, context: Context, request: providers.Request | None = None
) -> Plan:
    request = request or providers.Request()
    toolchain = providers.select(manifest, target, request, context)
    inspected = [
        inspect(each, manifest, target, context) for each in manifest.prebuilts_for(target)
    ]
    for each in inspected:
        for note in each.notes:
            context.progress.note(f"{each.name}: {note}")
    demands = [each.demands for each in inspected]
    resolution = resolve(target, manifest.requested_abi, toolchain.available, demands)
    contract = providers.fitted(resolution.contract, toolchain, context.progress)

    requirements, kept, aliases = manifest.requirements_for(target), [], {}
    for each in inspected:
        if each.name in resolution.rebuilt and each.recipe:
            requirement = rebuild_requirement(each.prebuilt, each.recipe)
            requirements.append(requirement)
            if each.name != requirement.name:
                aliases[each.name] = requirement.name
            _announce_rebuild(each, requirement, resolution.rebuilt[each.name], context.progress)
        else:
            kept.append(each)
            for warning in each.warnings:
                context.progress.warning(f"{each.name}: {warning}")
    index = RecipeIndex(manifest.folder)
    if contract.process.allocator is not Allocator.SYSTEM:
        requirements.append(default_requirement(index[contract.process.allocator]))
    _check_one_of_each(requirements, kept)
    copies = {each.recipe.name: each for each in kept if each.recipe}
    versions = {name: each.version for name, each in copies.items()}
    whole = graph.complete(requirements, versions, index, target.arch)
    fitted = [_fitted(requirement, contract) for requirement in whole.requirements]
    graph.check_linkage(fitted)
    if any(each.tailor for each in fitted):
        from orchestrator.build import tailoring  # noqa: PLC0415 - slow to load

        fitted = tailoring.tailored(fitted, manifest, target, context.progress)
    for warning in whole.warnings:
        context.progress.warning(warning)
    has_provider = any(each.has_acl_provider for each in fitted)
    if has_provider and (acl := copies.get(ACL)) and acl.recipe:
        kept[kept.index(acl)] = internal_headers.supplied(acl, acl.recipe, context)
    replacements = {name: each.prebuilt.package_name for name, each in copies.items()}
    plan = Plan(manifest, contract, toolchain, tuple(fitted), tuple(kept), aliases, replacements)
    plan = replace(plan, conanfile=_solved_conanfile(plan, request, context))
    check_runtime_copies(plan, links_by_name=False)
    return plan


def check_runtime_copies(plan: Plan, *, links_by_name: bool) -> None:
    built = [Built(each.name, each.version, "requires") for each in plan.requirements]
    built += (Built(e.name, e.version, plan.conanfile.title) for e in plan.conanfile.libraries)
    runtime_copies.check(plan.prebuilts, built, links_by_name=links_by_name)


def without_libraries(whole: Plan) -> Plan:
    """The allocator stays: it is part of the contract."""
    allocator = [
        each for each in whole.requirements if each.name == whole.contract.process.allocator
    ]
    return Plan(whole.manifest, whole.contract, whole.toolchain, tuple(allocator), (), {})


def _solved_conanfile(plan: Plan, request: providers.Request, context: Context) -> Solution:
    if (found := project.find(plan.manifest, context.progress)) is None:
        return Solution()
    root = plan.toolchain.root
    supplies = supplied.by_manifest(
        plan.requirements,
        {each.prebuilt.package_name: each.version for each in plan.prebuilts},
        {**plan.aliases, **plan.replacements},
        root.packages if isinstance(root, PackageRoot) else (),
    )
    host, build_type = request.on_paper_for or machine.architecture(), plan.manifest.build.type
    return solve.solve(
        solve.Request(found, plan.contract, build_type, supplies, host, request.update_conanfile),
        context,
    )


def _announce_rebuild(old: Inspected, new: Requirement, why: str, progress: Progress) -> None:
    progress.note(f"{old.name}: building {new.name} {new.version} from source, as {why}")
    if old.version != new.version:
        was = old.version or "the prebuilt's, which it does not state,"
        progress.warning(f"{old.name}: the version changes from {was} to {new.version}")


def _check_one_of_each(requirements: list[Requirement], prebuilts: list[Inspected]) -> None:
    names = [each.name for each in requirements]
    names += [each.recipe.name for each in prebuilts if each.recipe and each.recipe.name in names]
    names += [each.prebuilt.package_name for each in prebuilts]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(
            f"crossarm.yaml asks for {twice} twice, and a process can hold it only once",
            "keep one of the two, or give them different targets with 'only'",
        )


def _fitted(requirement: Requirement, contract: Contract) -> Requirement:
    """The requirement as this contract needs it built."""
    recipe, target = requirement.recipe, contract.target
    where = f"{requirement.place}: " if requirement.place else ""
    if recipe.is_tool:
        return requirement
    if target.arch not in recipe.architectures:
        listed = ", ".join(recipe.architectures)
        raise InputError(
            f"{where}{recipe.name} builds only for {listed}, and {target.name} is {target.arch}",
            f"add 'only: [{listed}]' to {'it' if where else 'what needs it'}, "
            "or choose another target",
        )
    if contract.process.cxx_runtime is not CxxRuntime.STATIC:
        return requirement
    if recipe.kind == "shared-library":
        raise InputError(
            f"{where}{recipe.name} builds only as a shared library, which would bring a second "
            "C++ runtime beside the static one",
            contract.way_to_shared_runtime,
        )
    if "shared" not in recipe.options:
        return requirement
    if requirement.options.get("shared") == str(True):
        raise InputError(
            f"{where}a shared {recipe.name} would bring a second C++ runtime beside the static one",
            f"remove its option 'shared', or {contract.way_to_shared_runtime}",
        )
    return replace(requirement, options={**requirement.options, "shared": str(False)})
