"""crossarm explain --log"""

import json
import sys
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

import typer

from orchestrator.binary.contents import first_bytes
from orchestrator.cli import output
from orchestrator.cli.options import Format
from orchestrator.host.errors import InputError
from orchestrator.run.crash.triage import Cause, find_causes, read_blocks

_PACKED = (b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


def explain_log(name: str, rule: str | None, output_format: Format) -> None:
    """Exits 1 when nothing is recognised, as grep does."""
    if rule is not None:
        raise InputError(f'unexpected "{rule}"', "give either a rule or --log FILE")
    _refuse_binary(name)
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as file:
            causes = find_causes(read_blocks(file))
    except OSError as error:
        hint = "give --log a saved log, or - for standard input"
        raise InputError(f"cannot read {name}: {error.strerror}", hint) from error
    if output_format is Format.JSON:
        output.result(json.dumps({"version": 1, "causes": [*map(_facts, causes)]}, indent=2))
    elif causes:
        output.result("\n\n".join(f"line {each.line_number}: {each.diagnosis}" for each in causes))
    else:
        output.result(
            f"nothing recognised in {'standard input' if name == '-' else name}: it has no linker,"
            " loader or crash message that crossarm knows\n"
            "  next: `crossarm audit PATH --target T --run` examines the binaries themselves"
        )
    if not causes:
        raise typer.Exit(1)


def _facts(cause: Cause) -> dict[str, object]:
    return {"line": cause.line_number, **asdict(cause.diagnosis)}


def _refuse_binary(name: str) -> None:
    """The messages that a program holds are not ones that it printed."""
    start = first_bytes(Path(name), 8)
    if start.startswith((b"\x7fELF", b"!<arch>")):
        raise InputError(f"{name} is a binary, not a log", "examine it with `crossarm audit`")
    if start.startswith(_PACKED):
        raise InputError(f"{name} is compressed", "unpack it, or pipe its text to --log -")
