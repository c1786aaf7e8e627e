"""Options that mean the same in every command."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import completion
from orchestrator.cli.app import WORDS_AFTER_DASHES
from orchestrator.host.errors import InputError

_MOST_THREADS = 4096
_LONGEST_TIMEOUT = 7 * 24 * 3600
_TARGET_HELP = "BOARD or BOARD/SYSTEM, such as rpi4/debian11, or a target file."


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


OutputFormat = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="How to print the result.")
]
Targets = Annotated[
    list[str] | None,
    typer.Option(
        "--target",
        "-t",
        metavar="T",
        help=f"{_TARGET_HELP} Default: the manifest's.",
        autocompletion=completion.targets,
    ),
]
OneTarget = Annotated[
    str | None,
    typer.Option(
        "--target",
        "-t",
        metavar="T",
        help=f"{_TARGET_HELP} Default: the manifest's first.",
        autocompletion=completion.targets,
    ),
]
_CELL_HELP = "An id, a pattern such as 'rpi4-*-debug', or AXIS=VALUE[,AXIS=VALUE]."
Cells = Annotated[
    list[str] | None,
    typer.Option(
        "--cell",
        metavar="CELL",
        help=f"Only these cells of the matrix. {_CELL_HELP}",
        autocompletion=completion.cells,
    ),
]
OneCell = Annotated[
    str | None,
    typer.Option(
        "--cell",
        metavar="CELL",
        help=f"One cell of the matrix. {_CELL_HELP} Default: the first.",
        autocompletion=completion.cells,
    ),
]
Locked = Annotated[
    bool, typer.Option("--locked", help="Fail if crossarm.lock is missing or out of date.")
]
Offline = Annotated[
    bool, typer.Option("--offline", help="Use no network. `crossarm lock --fetch` prepares that.")
]
Docker = Annotated[
    bool, typer.Option("--docker", help="Do it in the project's build image, with the network off.")
]
Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs",
        "-j",
        metavar="N",
        min=1,
        max=9999,
        help="Compilers at a time, over all cells. Default: one for each CPU, as memory allows.",
    ),
]
Parallel = Annotated[
    int | None,
    typer.Option(
        "--parallel", metavar="N", min=1, help="Cells at a time. Default: one a job, up to 8."
    ),
]
JUnit = Annotated[
    Path | None, typer.Option("--junit", metavar="FILE", help="Write the results as JUnit XML.")
]
Json = Annotated[
    Path | None, typer.Option("--json", metavar="FILE", help="Write the results as JSON.")
]
Sarif = Annotated[
    Path | None, typer.Option("--sarif", metavar="FILE", help="Write the audits as SARIF.")
]
Program = Annotated[
    list[str] | None,
    typer.Argument(metavar="[PROGRAM] [-- ARGS]", help="A staged program, and its arguments."),
]
Repeat = Annotated[
    int, typer.Option(metavar="N", min=1, max=10**6, help="Run N times at each thread count.")
]
Threads = Annotated[
    str | None, typer.Option("--threads", metavar="1,2,4", help="The thread counts to run at.")
]
On = Annotated[
    str | None,
    typer.Option(
        "--on",
        metavar="ssh://HOST",
        help="Run on a real board. Of the manifest's targets, those that it matches are used.",
    ),
]
Vm = Annotated[
    bool, typer.Option("--vm", help="Run on a virtual board, which has a real Arm kernel.")
]
VmByPages = Annotated[
    bool | None,
    typer.Option(
        "--vm/--no-vm",
        help="Run on a virtual board, which has a real Arm kernel. "
        "Default: where the board's pages are not this machine's.",
        show_default=False,
    ),
]
Memory = Annotated[
    str | None,
    typer.Option(
        "--memory",
        metavar="SIZE",
        help="The virtual board's, such as 2G. Implies --vm. Default: the most that the board has.",
    ),
]
Network = Annotated[
    bool, typer.Option("--network", help="Give the virtual board a network. Implies --vm.")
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
        autocompletion=completion.build_types,
    ),
]
Force = Annotated[
    bool,
    typer.Option("--force", help="Overwrite what crossarm did not write, or what has been edited."),
]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show the build tools' output.")]


def split_words(invocation: typer.Context, words: list[str]) -> tuple[str | None, list[str]]:
    """The program, and the arguments after --."""
    following = invocation.meta[WORDS_AFTER_DASHES]
    before, arguments = words[: len(words) - following], words[len(words) - following :]
    if len(before) > 1:
        raise InputError(f'unexpected "{before[1]}"', "put the program's arguments after --")
    return (before[0] if before else None), arguments


def thread_counts(text: str | None) -> tuple[int, ...]:
    words = [] if text is None else [word.strip() for word in text.split(",")]
    if not all(re.fullmatch("[0-9]{1,4}", w) and 0 < int(w) <= _MOST_THREADS for w in words):
        raise InputError(
            f'--threads cannot be "{text}"', f"list counts from 1 to {_MOST_THREADS}, such as 1,2,4"
        )
    return tuple(dict.fromkeys(map(int, words)))


def checked_timeout(seconds: float) -> float:
    if not 0 < seconds <= _LONGEST_TIMEOUT:
        raise InputError(
            f"--timeout cannot be {seconds:g}", "give seconds: more than 0, and at most a week"
        )
    return seconds
