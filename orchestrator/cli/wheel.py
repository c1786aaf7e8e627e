"""crossarm wheel"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from msgspec import structs

from orchestrator.audit.report import as_text
from orchestrator.build import wheelhouse
from orchestrator.build.plan import Plan
from orchestrator.build.python_packages import by_lock
from orchestrator.build.wheelhouse import Built, Tests, Wheelhouse
from orchestrator.cli import building, options, output
from orchestrator.cli.context import make_context
from orchestrator.config import python as pythons
from orchestrator.config.context import Context
from orchestrator.config.location import find_manifest
from orchestrator.config.manifest import Manifest
from orchestrator.config.targets import find_target
from orchestrator.contract.python import Python
from orchestrator.contract.target import Target
from orchestrator.host import machine, outputs
from orchestrator.host.digest import file_sha256
from orchestrator.host.errors import CrossarmError, InputError, WorkError
from orchestrator.python.application import choices
from orchestrator.python.wheel.options import Options, read_options
from orchestrator.toolchain.providers import Request


def wheel(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]...",
            help="A folder, an sdist or a requirement. Default: the current folder.",
        ),
    ] = None,
    target: options.Targets = None,
    python: Annotated[
        list[str] | None,
        typer.Option(metavar="3.X", help="A Python to build for. Default: the board's own."),
    ] = None,
    directory: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="DIR",
            help="Where the wheels go. Default: dist.",
            show_default=False,
        ),
    ] = Path("dist"),
    test: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="A shell command that each wheel must pass."),
    ] = None,
    test_requires: Annotated[
        list[str] | None,
        typer.Option(metavar="REQUIREMENT", help="A package that the test command needs."),
    ] = None,
    config_setting: Annotated[
        list[str] | None,
        typer.Option(
            "--config-setting",
            "--config-settings",
            "-C",
            metavar="KEY=VALUE",
            help="A setting for the build backend, as pip takes it.",
        ),
    ] = None,
    env: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A variable for the build, such as CMAKE_ARGS."),
    ] = None,
    portable: Annotated[
        bool, typer.Option("--portable", help="Build a manylinux wheel, for any CPU of its kind.")
    ] = False,
    cell: options.Cells = None,
    build_type: options.BuildType = None,
    emulated: options.Emulated = False,
    locked: options.Locked = False,
    offline: options.Offline = False,
    jobs: options.Jobs = None,
    output_format: options.OutputFormat = options.Format.TEXT,
    force: options.Force = False,
    verbose: options.Verbose = False,
) -> None:
    """Build Python wheels for a board, audit them, and import them with its Python and CPU.

    In a project they get its contract, libraries and lock. Only a wheel that passes is written.

    Example: crossarm wheel markupsafe --target rpi5
    """
    context = make_context(verbose=verbose, offline=offline, jobs=jobs, locked=locked)
    outputs.check_folder(directory, "--output")
    wanted = [wheelhouse.parse_source(each) for each in dict.fromkeys(sources or ["."])]
    settings = read_options(config_setting or (), env or (), context, portable=portable)
    if test_requires and not test:
        raise InputError("--test-requires has no use without --test", "add --test COMMAND")
    tests = Tests(test, tuple(test_requires or ())) if test else None
    _name_other_projects(wanted, context)
    context = context.following_lock_of(Path.cwd())
    plans = _plans(context, target or [], cell or [], build_type, emulated, portable=portable)
    houses = [
        _wheelhouse(plan, each, settings, context)
        for plan in plans
        for each in _pythons(plan, python or [])
    ]
    errors: list[CrossarmError] = []
    made = []
    for house in houses:
        house.warn_of_unused()
        built = []
        for source in wanted:
            with _going_on(errors):
                built.append(house.build(source))
        for each in built:
            with _going_on(errors):
                _check(house, each, built, tests)
                path = wheelhouse.deliver(each.wheel, directory, force=force)
                made.append(_described(path, house.python))
                if output_format is options.Format.TEXT:
                    output.result(str(path))
    if output_format is options.Format.JSON:
        output.result(json.dumps({"version": 1, "wheels": made}, indent=2))
    if errors:
        raise typer.Exit(2 if any(isinstance(each, InputError) for each in errors) else 1)


def _described(path: Path, python: Python) -> dict[str, str]:
    board = {"target": python.target.name, "python": str(python.series)}
    return {**board, "path": str(path.absolute()), "sha256": file_sha256(path)}


@contextmanager
def _going_on(errors: list[CrossarmError]) -> Iterator[None]:
    """One wheel's failure does not cost the others."""
    try:
        yield
    except CrossarmError as error:
        output.failure(error)
        errors.append(error)


def _name_other_projects(sources: list[Path | str], context: Context) -> None:
    folders = (each.resolve() for each in sources if isinstance(each, Path) and each.is_dir())
    for manifest in dict.fromkeys(filter(None, map(find_manifest, folders))):
        if manifest != find_manifest(Path.cwd()):
            context.progress.warning(
                f"{output.shown(manifest)} is not used, as the command was started outside it\n"
                "  fix: for that project's libraries and lock, run the command in its folder"
            )


def _plans(
    context: Context,
    targets: list[str],
    cells: list[str],
    build_type: str | None,
    emulated: bool,
    *,
    portable: bool,
) -> list[Plan]:
    """Of a target's cells the first, as their wheels would have one name."""
    choice = None
    chosen: dict[Target, Manifest] = {}
    if context.is_locked or find_manifest(Path.cwd()):
        choice = building.choose(
            context, targets, cells, build_type, emulated=emulated, locked=context.is_locked
        )
        for each in choice.cells:
            chosen.setdefault(each.target, each.manifest)
    elif cells:
        raise InputError("there is no project here to take a cell from", "leave out --cell")
    elif not targets:
        raise InputError("there is no project here to take a target from", "add --target T")
    else:
        manifest = building.with_build_type(Manifest(name="", folder=Path.cwd()), build_type)
        # A conanfile there would need the user's remotes.
        manifest = structs.replace(manifest, build=structs.replace(manifest.build, conanfile=False))
        chosen = dict.fromkeys(map(find_target, targets), manifest)
    plans = [
        wheelhouse.plan_for(manifest, each, Request(emulated), context, portable=portable)
        for each, manifest in chosen.items()
    ]
    if choice:
        building.check_lock(choice, plans, context)
    return plans


def _wheelhouse(plan: Plan, python: Python, settings: Options, context: Context) -> Wheelhouse:
    """With the releases of the project's lock, if that holds any for the target."""
    locked = choices.locked(context.lock, plan.target, machine.architecture())
    if context.is_locked and not locked:
        context.progress.warning(
            "crossarm.lock holds no Python packages, so the build requirements are not locked\n"
            "  fix: list the sources under python.requires, and run `crossarm lock`"
        )
    names = (choices.PACKAGES, choices.FOR_TESTS)
    preferred = tuple(each for name in names for each in choices.distributions(locked, name))
    choose = by_lock(plan, context) if locked else None
    return Wheelhouse(plan, python, settings.over(plan.manifest.python), context, choose, preferred)


def _pythons(plan: Plan, versions: list[str]) -> list[Python]:
    if not versions:
        return [plan.python or pythons.choose(plan.target)]
    return list(dict.fromkeys(pythons.choose(plan.target, each) for each in versions))


def _check(house: Wheelhouse, built: Built, others: list[Built], tests: Tests | None) -> None:
    report = house.report(built, others)
    if report.failed(strict=True):
        output.message(as_text(report).rstrip())
    if report.failed(house.plan.manifest.strict_audit):
        where = f"{house.python}{', given the baseline CPU' * house.options.portable}"
        raise WorkError(
            f"{built.wheel.name} would not work with {where}, so it was not written",
            f"mend the findings above; the wheel is {output.shown(built.wheel)}",
        )
    if tests:
        house.test(built, others, tests)
