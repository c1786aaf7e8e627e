"""Options that mean the same in every command."""

from enum import StrEnum
from typing import Annotated

import typer

_TARGET_HELP = "BOARD or BOARD/SYSTEM, such as rpi4/debian11, or a target file."


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


OutputFormat = Annotated[Format, typer.Option("--format", case_sensitive=False)]
Targets = Annotated[
    list[str] | None,
    typer.Option("--target", "-t", metavar="T", help=f"{_TARGET_HELP} Default: the manifest's."),
]
OneTarget = Annotated[
    str | None,
    typer.Option(
        "--target", "-t", metavar="T", help=f"{_TARGET_HELP} Default: the manifest's first."
    ),
]
On = Annotated[
    str | None,
    typer.Option(
        "--on",
        metavar="ssh://HOST",
        help="Run on a real board. Of the manifest's targets, those that it matches are used.",
    ),
]
Emulated = Annotated[
    bool,
    typer.Option(
        "--emulated", help="Run an Arm compiler under QEMU, for code that cannot cross-compile."
    ),
]
BuildType = Annotated[
    str | None,
    typer.Option(
        "--build-type",
        metavar="TYPE",
        help="Release, Debug, RelWithDebInfo or MinSizeRel. Default: the manifest's build.type.",
    ),
]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show the build tools' output.")]
