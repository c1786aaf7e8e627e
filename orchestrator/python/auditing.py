"""Auditing packages as they would lie on the board, and trying them there for `audit --run`."""

import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.audit.engine import judge
from orchestrator.audit.findings import Finding, Report, Severity
from orchestrator.audit.rules.run_failure import RULE
from orchestrator.audit.smoke.findings import smoke_test_findings
from orchestrator.audit.subject import Subject, open_subject
from orchestrator.binary.python.environments import Environment
from orchestrator.config.context import Context
from orchestrator.config.python import choose
from orchestrator.config.waivers import Waiver
from orchestrator.contract.python import Python
from orchestrator.host.errors import CrossarmError
from orchestrator.models.runtimes import ModelScope
from orchestrator.python import imports, interpreter, site
from orchestrator.run.crash.symptoms import NOT_FOUND
from orchestrator.run.vm.boards import VirtualBoards
from orchestrator.run.vm.choice import VmOptions


@dataclass(frozen=True)
class Terms:
    """What packages are audited against, besides their Python."""

    sysroot: Path | None = None
    """The board's libraries."""
    root: interpreter.Root | None = None
    """What that folder was made from."""
    waivers: Sequence[Waiver] = ()
    runs: bool = False


@contextmanager
def open_installed(
    wheels: Iterable[Path],
    python: Python,
    terms: Terms,
    context: Context,
    models: ModelScope | None = None,
) -> Iterator[Subject]:
    """Its files have the names that they would have in a stage."""
    with tempfile.TemporaryDirectory(prefix="crossarm-packages-") as scratch:
        prefix = Path(scratch)
        for wheel in wheels:
            if terms.runs:
                site.install([wheel], prefix, python, context)
            else:  # bytecode takes longer to compile than the audit does
                site.unpack(wheel, prefix, python)
        paths = [prefix] if any(prefix.iterdir()) else []
        with open_subject(
            paths, python.target, sysroot=terms.sysroot, python=python, models=models
        ) as subject:
            yield subject


def audit_wheels(
    wheels: Iterable[Path],
    python: Python,
    terms: Terms,
    context: Context,
    new: Collection[str] | None = None,
) -> Report:
    """`new` names the packages whose files are run one by one, if not all of them."""
    with open_installed(wheels, python, terms, context) as subject:
        observed = run_findings(subject, (), terms.root, context, new) if terms.runs else []
        return judge(subject, terms.waivers, observed)


def run_findings(
    subject: Subject,
    library_path: Sequence[Path],
    root: interpreter.Root | None,
    context: Context,
    only: Collection[str] | None = None,
    vm: VmOptions | None = None,
) -> list[Finding]:
    """Packages are imported. Each program is then started, and each other library opened alone:
    of all the files, or `only` of these packages."""
    with closing(VirtualBoards(vm or VmOptions(), context)) as boards:
        found, opened = _import_findings(subject, root, only, boards, context)
        if subject.linked_modules or not subject.inventory.environments:
            found += smoke_test_findings(subject, library_path, context, opened, boards)
    return [_excused(each, subject) for each in found]


def _import_findings(
    subject: Subject,
    root: interpreter.Root | None,
    only: Collection[str] | None,
    boards: VirtualBoards,
    context: Context,
) -> tuple[list[Finding], set[str]]:
    """With the files that need no other trial."""
    found, opened = [], set()
    for group in subject.inventory.environments:
        try:
            done = _imported(group, subject, root, boards, context)
        except CrossarmError as error:
            message = f"nothing was imported: {error.message}"
            severity = Severity.WARNING
            found.append(RULE.finding([], message, fix=error.hint, severity=severity, is_gap=True))
            continue
        names = dict(_names(group))
        others = (each for each in group.own if only is not None and each.key not in only)
        tried = done.opened.union(*(each.files for each in others))
        opened |= {names[place] for place in tried & names.keys()}
        for each in done.findings:
            places = (name.partition("site-packages/")[2] for name in each.files)
            files = (names.get(place, name) for place, name in zip(places, each.files, strict=True))
            found.append(replace(each, files=tuple(files)))
    return found, opened


def _excused(finding: Finding, subject: Subject) -> Finding:
    """Packages hold back ends and helpers for other machines, which need those machines'
    libraries. Whether such a file is needed is for missing-library to judge."""
    lacking = next(filter(None, map(NOT_FOUND.search, finding.evidence)), None)
    if not (lacking and finding.files and subject.distribution_of(finding.files[0])):
        return finding
    if any(lacking[1] in subject.inventory.file_names(module) for module in subject.all_modules):
        return finding
    return replace(finding, severity=Severity.WARNING, is_gap=True)


def _imported(
    environment: Environment,
    subject: Subject,
    root: interpreter.Root | None,
    boards: VirtualBoards,
    context: Context,
) -> imports.Imports:
    python = environment.python or choose(subject.target)
    wheels = [each.wheel for each in environment.own if each.wheel]
    board = interpreter.install(python, context, root)
    with tempfile.TemporaryDirectory(prefix="crossarm-packages-") as scratch:
        prefix = Path(scratch)
        site.install(wheels, prefix, python, context)
        for folder in () if wheels else environment.sites:
            for entry in folder.iterdir():
                if not os.path.lexists(link := prefix / python.site_packages / entry.name):
                    link.symlink_to(entry)
        launcher = boards.launcher(board.launcher, python.target, [prefix, *environment.sites])
        board = replace(board, launcher=launcher)
        return imports.import_all(prefix, [each.key for each in environment.own], board, context)


def _names(environment: Environment) -> Iterator[tuple[str, str]]:
    """Each file's place in site-packages, and what the audit calls it."""
    for each in environment.own:
        lead = each.info.rpartition("/")[0]
        yield from ((place, f"{lead}/{place}" if lead else place) for place in each.files)
