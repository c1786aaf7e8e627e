"""Running every rule over a subject."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.audit.findings import Finding, Report, Severity
from orchestrator.audit.rule import Rule, all_rules
from orchestrator.audit.rules import damaged_file, not_checked
from orchestrator.audit.subject import Subject, open_subject
from orchestrator.audit.waiving import apply_waivers, with_known_rules
from orchestrator.binary.elf.records import DamagedFileError
from orchestrator.binary.loader.linker import LinkOutput
from orchestrator.config.waivers import Waiver
from orchestrator.contract.target import Target
from orchestrator.models.runtimes import ModelScope


def audit_paths(
    paths: Sequence[Path],
    target: Target,
    *,
    link: LinkOutput | None = None,
    sysroot: Path | None = None,
    waivers: Sequence[Waiver] = (),
    models: ModelScope | None = None,
    strict: bool = False,
) -> Report:
    with open_subject(paths, target, link=link, sysroot=sysroot, models=models) as subject:
        return judge(subject, waivers, strict=strict)


def judge(
    subject: Subject,
    waivers: Sequence[Waiver] = (),
    observed: Iterable[Finding] = (),
    *,
    strict: bool = False,
) -> Report:
    """`observed` holds findings from outside the rules, which are waived and sorted with theirs."""
    waivers = with_known_rules(waivers)
    found = [finding for rule in all_rules().values() for finding in _check(rule, subject)]
    found = [_strictly(each) if strict else each for each in (*found, *observed)]
    kept, waived = apply_waivers(_distinct(found), waivers)
    model_set = subject.inventory.model_set
    paths = {module.path for module in subject.all_modules} | {
        each.path for each in model_set.models
    }
    return Report(
        target=subject.target.name,
        file_count=len(paths),
        findings=tuple(sorted(kept, key=lambda f: (f.severity.rank, f.rule, f.files))),
        waived=waived,
    )


def _check(rule: Rule, subject: Subject) -> Iterator[Finding]:
    try:
        yield from rule.check(subject)
    except DamagedFileError as error:
        yield damaged_file.interrupted(rule, error)


def _strictly(finding: Finding) -> Finding:
    """Under a rule of its own, so that waiving a gap does not waive the faults that were found."""
    if finding.is_gap and finding.severity is Severity.NOTE:
        return replace(finding, rule=not_checked.RULE.name, severity=Severity.WARNING)
    return finding


def _distinct(findings: Iterable[Finding]) -> list[Finding]:
    """A library that several processes load shows its fault in each. The gravest stands."""
    gravest: dict[tuple[str, str], Finding] = {}
    for finding in sorted(findings, key=lambda finding: finding.severity.rank):
        gravest.setdefault((finding.rule, finding.message), finding)
    return list(gravest.values())
