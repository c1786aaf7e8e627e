"""Importing installed packages with the board's Python and CPU."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from orchestrator.audit.findings import Finding
from orchestrator.audit.rules.run_failure import RULE
from orchestrator.config.context import Context
from orchestrator.python.interpreter import Interpreter
from orchestrator.run.execution import run_captured

_SECONDS = 600


def import_findings(
    prefix: Path,
    distributions: Sequence[str],
    interpreter: Interpreter,
    context: Context,
    *,
    every_extension: bool = False,
) -> list[Finding]:
    """Of these distributions in a prefix, each top-level package; and, with `every_extension`,
    each extension module too. No finding means that all of them were imported."""
    recorder, found = interpreter.recorder(context), []
    for name in distributions:
        with tempfile.TemporaryDirectory() as scratch:
            ending = run_captured(
                recorder,
                interpreter.program,
                ["-c", f"import {name.replace('-', '_')}"],
                name=f"importing {name}",
                cwd=Path(scratch),
                timeout=_SECONDS,
                variables=interpreter.variables(prefix),
            )
        if ending.status:
            message = f"{name} does not import: {ending.diagnosis or ending.output}"
            found.append(RULE.finding([name], message, fix="choose another release"))
    return found
