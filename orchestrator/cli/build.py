"""crossarm build"""

from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli import options, output
from orchestrator.host.text import aligned

if TYPE_CHECKING:
    from orchestrator.pipeline.plan import Plan
    from orchestrator.project.recipes import Recipe


def build(
    target: options.Targets = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the contract and the plan; compile nothing.")
    ] = False,
    emulated: Annotated[
        bool,
        typer.Option(
            "--emulated", help="Run an Arm compiler under QEMU, for code that cannot cross-compile."
        ),
    ] = False,
    update_sysroot: Annotated[
        bool, typer.Option("--update-sysroot", help="Take the sysroot's newest packages.")
    ] = False,
    build_type: options.BuildType = None,
    verbose: options.Verbose = False,
) -> None:
    """Build the project on its dependencies, stage it and audit the stage.

    Example: crossarm build --target rpi4
    """
    from orchestrator.cli import building
    from orchestrator.cli.progress import ConsoleProgress
    from orchestrator.pipeline.providers import Request

    progress = ConsoleProgress(verbose)
    request = Request(emulated, update_sysroot)
    for plan in building.plans_for(building.open_project(build_type), target, progress, request):
        if dry_run:
            output.result(_described(plan))
        else:
            outcome = building.built(plan, progress, show_notes=verbose)
            count = len(outcome.report.findings) + len(outcome.report.waived)
            remarks = f" with {count} remark{'s' * (count > 1)} (see --verbose)" if count else ""
            staged = output.shown(outcome.folder)
            output.result(f"{plan.target.name}: audit passed{remarks}, staged in {staged}")


def _built_for(recipe: "Recipe") -> str:
    if recipe.is_tool:
        return "build machine"
    return "baseline CPU" if recipe.dispatches else "exact CPU"


def _described(plan: "Plan") -> str:
    steps = [
        (
            f"{each.name} {each.version}",
            f"from source, for the {_built_for(each.recipe)}",
            " ".join(f"{name}={value}" for name, value in each.options.items()),
        )
        for each in plan.requirements
    ]
    steps += [
        (each.name, "prebuilt", " ".join(library.shown for library in each.loaded))
        for each in plan.prebuilts
    ]
    steps.append((plan.manifest.name, plan.manifest.build.type, f"to {output.shown(plan.stage)}"))
    return "\n".join(
        [
            f"{plan.target.name}: contract",
            *aligned(plan.contract.explained(), indent="  "),
            f"{plan.target.name}: plan",
            *aligned(steps, indent="  "),
        ]
    )
