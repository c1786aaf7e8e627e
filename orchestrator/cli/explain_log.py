"""crossarm explain --log"""

import sys
from contextlib import nullcontext
from pathlib import Path

import typer

from orchestrator.cli import output
from orchestrator.host.errors import InputError
from orchestrator.runner.log_text import read_blocks
from orchestrator.runner.triage import find_causes


def explain_log(name: str, rule: str | None) -> None:
    """Exits 1 when nothing is recognised, as grep does."""
    if rule is not None:
        raise InputError(f'unexpected "{rule}"', "give either a rule or --log FILE")
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as file:
            causes = find_causes(read_blocks(file))
    except OSError as error:
        hint = "give --log a saved log, or - for standard input"
        raise InputError(f"cannot read {name}: {error.strerror}", hint) from error
    if not causes:
        output.result(
            f"nothing recognised in {'standard input' if name == '-' else name}: it has no linker,"
            " loader or crash message that crossarm knows\n"
            "  next: `crossarm audit PATH --target T --run` examines the binaries themselves"
        )
        raise typer.Exit(1)
    output.result("\n\n".join(f"line {cause.line_number}: {cause.diagnosis}" for cause in causes))
