"""crossarm explain"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.audit.rule import all_rules, find_rule
from orchestrator.cli import completion, options, output
from orchestrator.cli.explain_log import explain_log
from orchestrator.cli.tables import table


@completion.completer
def _complete_rules(_folder: Path, _typed: str) -> Iterable[str]:
    return all_rules()


def explain(
    rule: Annotated[
        str | None,
        typer.Argument(
            metavar="[RULE]", help="Without one, list the rules.", autocompletion=_complete_rules
        ),
    ] = None,
    log: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Explain a linker, loader or crash log; - is stdin."),
    ] = None,
    output_format: options.OutputFormat = options.Format.TEXT,
) -> None:
    """Explain a rule of the audit, or a linker's, loader's or crash's log.

    Example: crossarm explain cxx-string-abi
    """
    if log is not None:
        explain_log(log, rule, output_format)
        return
    rules = list(all_rules().values()) if rule is None else [find_rule(rule)]
    if output_format is options.Format.JSON:
        facts = [
            {"rule": each.name, "severity": each.severity, "summary": each.summary}
            | {"explanation": each.explanation.strip()}
            for each in rules
        ]
        output.result(json.dumps({"version": 1, "rules": facts}, indent=2))
    elif rule is None:
        output.result(
            "\n".join(table([(each.name, each.severity, each.summary) for each in rules]))
        )
    else:
        (found,) = rules
        title = f"{found.severity}[{found.name}]: {found.summary}"
        output.result(f"{title}\n\n{found.explanation.strip()}")
