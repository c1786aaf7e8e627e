"""`crossarm explain`."""

from typing import Annotated

import typer

from orchestrator.cli import output


def explain(
    rule: Annotated[
        str | None, typer.Argument(metavar="[RULE]", help="Without one, list the rules.")
    ] = None,
    log: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Explain a linker, loader or crash log; - is stdin."),
    ] = None,
) -> None:
    """Explain a rule of the audit: the failure, the evidence and the fix."""
    from orchestrator.audit.rule import all_rules, find_rule
    from orchestrator.audit.wording import columns

    if log is not None:
        from orchestrator.cli.explain_log import explain_log

        explain_log(log, rule)
        return
    if rule is None:
        rows = [(each.name, each.severity, each.summary) for each in all_rules().values()]
        output.result("\n".join(columns(rows, limit=len(rows))))
        return
    found = find_rule(rule)
    output.result(f"{found.severity}[{found.name}]: {found.summary}\n\n{found.explanation.strip()}")
