"""The steps of `crossarm profile`: choose, count, compare and report."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.build import build_folder, cell_lock
from orchestrator.cli import building, measuring, options, output
from orchestrator.cli.progress import ConsoleProgress
from orchestrator.config.context import Context
from orchestrator.config.location import find_manifest
from orchestrator.config.roofs import roofs_of
from orchestrator.config.targets import find_target
from orchestrator.contract.target import Roofs, Target
from orchestrator.host import outputs
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.seals import Seal
from orchestrator.measure import saved
from orchestrator.measure.change import read_threshold
from orchestrator.measure.profile import counting, device_roofs, page, subjects, tables
from orchestrator.measure.profile.comparison import Comparison, load_baseline, summarise
from orchestrator.measure.profile.result import Profile, roofs_json
from orchestrator.run.ssh import Address, connected

_PAGE, _PAGE_WITHOUT_BUILD = "profile.html", "crossarm-profile.html"


@dataclass(frozen=True)
class Source:
    """What to profile, and where its roofs come from."""

    program: str | None
    targets: Sequence[str]
    cells: Sequence[str]
    build_type: str | None
    sysroot: Path | None
    locked: bool
    on: str | None
    measures_here: bool

    @property
    def measures(self) -> bool:
        return self.on is not None or self.measures_here


@dataclass(frozen=True)
class Report:
    form: options.Format
    top: int
    html: Path | None
    svg: Path | None
    save_to: Path | None
    baseline: Path | None
    threshold: str | None
    force: bool

    def check(self, path: Path | None, option: str, seal: Seal) -> None:
        outputs.check_file(path, option, seal.recognise, force=self.force)

    def write(self, path: Path, text: str, seal: Seal) -> None:
        outputs.write_file(path, text + "\n", seal.recognise, ConsoleProgress(), force=self.force)


def show_roofs(source: Source, form: options.Format, context: Context) -> None:
    targets = [find_target(name) for name in source.targets]
    if targets[1:] or source.program:
        raise InputError("--roofs-only takes one target, and no program", "leave the rest out")
    if source.measures:
        roofs = _measured(source, targets, context)[1]
    else:
        roofs = roofs_of((targets or _usual_targets(context))[0].board)
    as_json = json.dumps({"version": saved.VERSION, "roofs": roofs_json(roofs)}, indent=2)
    output.result(as_json if form is options.Format.JSON else tables.roofs_yaml(roofs))


def run(
    source: Source,
    arguments: Sequence[str],
    only: str | None,
    debug_folders: Sequence[Path],
    report: Report,
    context: Context,
) -> None:
    program = subjects.built_program(source.program)
    page_file = report.html or (program and Path(_PAGE_WITHOUT_BUILD))
    drawings = {"--html": page_file, "--svg": report.svg}
    outputs.check_apart(drawings | {"--output": report.save_to})
    outputs.check_apart(drawings | {"--baseline": report.baseline})  # --output may renew it
    for option, path in drawings.items():
        report.check(path, option, saved.ROOFLINE)
    report.check(report.save_to, "--output", saved.PROFILE)
    choice = None if program else _choice(source, context, has_baseline=bool(report.baseline))
    targets = (
        [cell.target for cell in choice.cells]
        if choice
        else _given_targets(source, report, context)
    )
    for target in targets:
        subjects.check_target(target)
    limit = read_threshold(report.threshold, compares=bool(report.baseline or targets[1:]))
    sides = [load_baseline(report.baseline, only)] if report.baseline else []
    fitting, measured = _measured(source, targets, context) if source.measures else ([], Roofs())
    request = counting.Request(tuple(arguments), only, tuple(debug_folders), output.pass_on)
    done = []
    with ExitStack() as held:
        for subject, usual_page in _subjects(
            source, program, choice, targets, report, held, context
        ):
            target = subject.recorder.target
            if report.html is None:  # or a failed run would seem to have drawn it
                outputs.remove_file(usual_page, saved.ROOFLINE.recognise, force=report.force)
            roofs = measured if target in fitting else roofs_of(target.board)
            with _results_kept_apart():
                # A live bar would draw over what the program prints.
                profile = counting.profile(
                    subject, request, roofs, context.reporting_to(ConsoleProgress(verbose=True))
                )
            done.append((profile, report.html or usual_page))
    if sides or done[1:]:
        sides += [summarise(profile) for profile, _ in done]
    _report(done, Comparison(sides[0], sides[1], limit) if sides else None, report)


def _choice(source: Source, context: Context, *, has_baseline: bool) -> building.Choice:
    if source.sysroot:
        raise InputError(
            "--sysroot is for a program that is given by its path",
            "a project names its sysroot in crossarm.yaml",
        )
    choice = building.choose(
        context, source.targets, source.cells, source.build_type, locked=source.locked
    )
    possible = tuple(cell for cell in choice.cells if subjects.can_profile(cell.target))
    if possible and not choice.names_targets:
        choice = replace(choice, cells=possible)
    return measuring.one_or_two(choice, has_baseline=has_baseline)


def _given_targets(source: Source, report: Report, context: Context) -> list[Target]:
    if source.cells or source.build_type:
        raise InputError(
            f"{source.program} is already built, so --cell and --build-type do not apply",
            "leave them out, or give the program's name without a folder",
        )
    targets = list(dict.fromkeys(map(find_target, source.targets))) or _usual_targets(context)
    if len(targets) > (1 if report.baseline else 2):
        raise InputError(
            "only two results can be compared", "name two targets, or one and --baseline"
        )
    return targets


def _usual_targets(context: Context) -> list[Target]:
    """The project's first that can be profiled."""
    if find_manifest(Path.cwd()) is None:
        raise InputError("there is no project here to name a board", "add one: --target rpi4")
    targets = building.open_project(context).targets
    return [next(filter(subjects.can_profile, targets), targets[0])]


def _measured(
    source: Source, targets: Sequence[Target], context: Context
) -> tuple[list[Target], Roofs]:
    """Which of the targets the device stands for, and its roofs."""
    if source.on is not None and source.measures_here:
        raise InputError("--on and --measure name two machines", "leave one out")
    address = None if source.on is None else Address.parse(source.on)
    with connected(address, context.settings) if address else nullcontext() as connection:
        device = device_roofs.device_of(connection)
        fitting = device_roofs.standing_for(device, targets, context.progress)
        return fitting, device_roofs.measure(device, connection, context)


def _subjects(
    source: Source,
    program: Path | None,
    choice: building.Choice | None,
    targets: Sequence[Target],
    report: Report,
    held: ExitStack,
    context: Context,
) -> list[tuple[subjects.Subject, Path]]:
    """Each with the usual place of its page. All are built before any runs, and `held` keeps
    other commands from their stages."""
    if program:
        found = (subjects.already_built(program, t, source.sysroot, context) for t in targets)
        return [(subject, Path.cwd() / _PAGE_WITHOUT_BUILD) for subject in found]
    assert choice is not None
    plans = building.plans(choice, context)
    for plan in plans:
        build_folder.check(plan.folder, force=report.force)
        report.check(None if report.html else plan.folder / _PAGE, "--html", saved.ROOFLINE)
    held.enter_context(cell_lock.taken(plans, context))
    outcomes = [building.built(plan, context) for plan in plans]
    return [(subjects.staged(o, source.program, context), o.plan.folder / _PAGE) for o in outcomes]


@contextmanager
def _results_kept_apart() -> Iterator[None]:
    """The program's output joins our messages, so that stdout holds only the profile."""
    sys.stdout.flush()
    results = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(results, 1)
        os.close(results)


def _report(
    done: Sequence[tuple[Profile, Path]], comparison: Comparison | None, report: Report
) -> None:
    """The JSON and the picture are of the last, which is compared with the other."""
    last, as_json = done[-1][0], ""
    if report.save_to or report.form is options.Format.JSON:
        compared = {"comparison": comparison.as_json()} if comparison else {}
        as_json = saved.PROFILE.in_json(json.dumps(last.as_json() | compared))
    if report.save_to:
        report.write(report.save_to, as_json, saved.PROFILE)
    pages = {path: profile for profile, path in done}
    for path, profile in pages.items():
        html = page.as_html(profile, comparison if profile is last else None)
        report.write(path, saved.ROOFLINE.in_xml(html), saved.ROOFLINE)
    if report.svg:
        report.write(report.svg, saved.ROOFLINE.in_xml(page.as_svg(last)), saved.ROOFLINE)
    texts = [tables.profile_text(profile, report.top) for profile, _ in done]
    texts += [tables.comparison_text(comparison)] if comparison else []
    output.result(as_json if report.form is options.Format.JSON else "\n\n".join(texts))
    for path in pages:
        output.message(f"Drew the roofline in {output.shown(path.absolute())}")
    if comparison and comparison.fails:
        raise WorkError(
            f"{comparison.after.title} is worse than {comparison.before.title} by more than "
            f"{comparison.threshold:g}% (instructions: {comparison.totals['instructions']})",
            "if that is intended, raise --threshold or save a new baseline with --output",
        )
