"""crossarm doctor"""

import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import typer

from orchestrator.cli import options, output
from orchestrator.cli.context import make_context
from orchestrator.cli.options import Format
from orchestrator.cli.tables import table
from orchestrator.doctor.checks import State, run_all


def doctor(
    target: options.Targets = None, output_format: options.OutputFormat = Format.TEXT
) -> None:
    """Check the compiler, sysroot, emulator, Docker and disk by using them.

    What is missing from the cache is installed first.

    Example: crossarm doctor --target rpi4
    """
    checks = list(run_all(Path.cwd(), target, make_context()))
    if output_format is Format.JSON:
        facts = {"version": 1, "crossarm": version("crossarm"), "checks": list(map(asdict, checks))}
        output.result(json.dumps(facts, indent=2))
    else:
        rows = []
        for check in checks:
            optional = "" if check.is_needed else " (optional)"
            rows.append((f"{check.state:<7}", f"{check.name}{optional}: {check.detail}"))
            if check.fix:
                rows.append(("", f"fix: {check.fix}"))
        output.result("\n".join((f"crossarm {version('crossarm')}", *table(rows))))
    if any(check.state is State.FAULT and check.is_needed for check in checks):
        raise typer.Exit(1)
