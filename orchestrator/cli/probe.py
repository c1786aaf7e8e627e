"""crossarm probe"""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import output
from orchestrator.cli.context import make_context
from orchestrator.cli.options import Force, Format, OutputFormat
from orchestrator.host import outputs
from orchestrator.host.errors import InputError
from orchestrator.run.probe import readings, report
from orchestrator.run.probe.device import identify
from orchestrator.run.probe.report import PROBED
from orchestrator.run.ssh import Address, connected


def probe(
    ssh: Annotated[
        str | None, typer.Option(metavar="HOST", help="A board: [USER@]HOST[:PORT].")
    ] = None,
    root: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A copy of a board's files, with proc/cpuinfo."),
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: stdout.")
    ] = None,
    output_format: OutputFormat = Format.TEXT,
    force: Force = False,
) -> None:
    """Write a target file for this machine, a board, or a copy of a board's files.

    Example: crossarm probe --ssh pi@camera --output targets/camera.yaml
    """
    if ssh is not None and root is not None:
        raise InputError("--ssh and --root name two devices", "give one of them")
    file = None if file == outputs.STDOUT else file
    outputs.check_file(file, "--output", PROBED.recognise, force=force)
    context = make_context()
    if ssh is not None:
        with connected(Address.parse(ssh), context.settings) as connection:
            device = identify(readings.from_board(connection))
    else:
        device = identify(readings.from_tree(root) if root else readings.from_this_machine())
    for doubt in report.doubts(device):
        output.message(f"note: {doubt}")
    if output_format is Format.JSON:
        text = PROBED.in_json(report.as_json(device))
    else:
        text = PROBED.in_yaml(report.as_target_file(device))
    if file is None:
        output.result(text)
        return
    outputs.write_file(file, text + "\n", PROBED.recognise, context.progress, force=force)
    output.message(f"Wrote {output.shown(file.absolute())}")
