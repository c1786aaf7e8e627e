"""Auditing packages as they would lie on the board, and trying them there for `audit --run`."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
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
                site._unpack(wheel, prefix, python)
        paths = [prefix] if any(prefix.iterdir()) else []
        with open_subject(
            paths, python.target, sysroot=terms.sysroot, python=python, models=models
        ) as subject:
            yield subject


def audit_wheels(wheels: Iterable[Path], python: Python, terms: Terms, context: Context) -> Report:
    with open_installed(wheels, python, terms, context) as subject:
        observed = run_findings(subject, (), terms.root, context) if terms.runs else []
        return judge(subject, terms.waivers, observed)


def run_findings(
    subject: Subject, library_path: Sequence[Path], root: interpreter.Root | None, context: Context
) -> list[Finding]:
    """Packages are imported. Every program is started, and every other library opened alone."""
    found, opened = [], set()
    environments = subject.inventory.environments
    for group in environments:
        try:
            done = _imported(group, subject, root, context)
        except CrossarmError as error:
            message = f"nothing was imported: {error.message}"
            severity = Severity.WARNING
            found.append(RULE.finding([], message, fix=error.hint, severity=severity, is_gap=True))
            continue
        names = dict(_names(group))
        opened |= {names.get(place) for place in done.opened}
        for each in done.findings:
            places = (name.partition("site-packages/")[2] for name in each.files)
            files = (names.get(place, name) for place, name in zip(places, each.files, strict=True))
            found.append(replace(each, files=tuple(files)))
    if subject.linked_modules or not environments:
        for each in smoke_test_findings(subject, library_path, context):
            tried = each.files[:1] if each.severity is Severity.ERROR else each.files
            found += [] if tried and opened.issuperset(tried) else [each]
    return found


def _imported(
    environment: Environment,
    subject: Subject,
    root: interpreter.Root | None,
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
        return imports.import_all(prefix, [each.key for each in environment.own], board, context)


def _names(environment: Environment) -> Iterator[tuple[str, str]]:
    """Each file's place in site-packages, and what the audit calls it."""
    for each in environment.own:
        lead = each.info.rpartition("/")[0]
        yield from ((place, f"{lead}/{place}" if lead else place) for place in each.files)
