"""Setting aside the findings that waivers cover."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from orchestrator.audit.findings import Finding, Waived
from orchestrator.audit.rule import find_rule
from orchestrator.audit.rules import unused_waiver
from orchestrator.config.waivers import Waiver
from orchestrator.host.errors import InputError


def with_known_rules(waivers: Sequence[Waiver]) -> tuple[Waiver, ...]:
    """The waivers with their rules' proper spelling; an unknown rule is an input error."""
    return tuple(replace(waiver, rule=_rule_name(waiver)) for waiver in waivers)


def apply_waivers(
    findings: Iterable[Finding], waivers: Sequence[Waiver]
) -> tuple[tuple[Finding, ...], tuple[Waived, ...]]:
    """What stands, with a note for each waiver that matched nothing; and what was waived."""
    kept, waived, used = [], [], set()
    for finding in findings:
        if matching := [waiver for waiver in waivers if _covers(waiver, finding)]:
            waived.append(Waived(finding, matching[0].reason))
            used.update(matching)
        else:
            kept.append(finding)
    notes = (unused_waiver.note(waiver) for waiver in waivers if waiver not in used)
    return (*kept, *notes), tuple(waived)


def _rule_name(waiver: Waiver) -> str:
    try:
        return find_rule(waiver.rule).name
    except InputError as error:
        raise (waiver.place.error(error.message, error.hint) if waiver.place else error) from None


def _covers(waiver: Waiver, finding: Finding) -> bool:
    """One side is enough, and an archive's name covers its members."""
    archives = (file.rpartition("(")[0] for file in finding.files if file.endswith(")"))
    names = [*finding.files, *archives] or [""]
    if "/" not in waiver.file:
        names += [name.rpartition("/")[2] for name in names]
    return waiver.rule == finding.rule and any(
        name == waiver.file or fnmatchcase(name, waiver.file.removeprefix("./")) for name in names
    )
