"""Where `crossarm` starts. A build with nothing to do ends here, before Typer is imported."""

import atexit
import gc
import re
import sys
import threading
import traceback
from pathlib import Path

from orchestrator.build.unchanged import LastBuild, Printed, last_build
from orchestrator.cli import output
from orchestrator.host import descriptors
from orchestrator.host.errors import OUT_OF_DESCRIPTORS, RAISE_THE_LIMIT, WorkError, from_system

# Any other option asks for more than a stage, or for work to be done again.
_CHOOSES_CELLS = re.compile(
    r"[^-].*|-[tj].*|--(target|cell|build-type|jobs)(=.*)?|--(locked|offline|emulated)"
)


def main() -> None:
    descriptors.secure_standard_streams()
    descriptors.raise_limit()
    sys.excepthook = lambda _kind, error, _trace: _show_uncaught(error)
    threading.excepthook = lambda failed: _show_uncaught(failed.exc_value)
    try:
        _start()
    except KeyboardInterrupt:  # before Typer is there to see to it
        sys.exit(130)


def _show_uncaught(error: BaseException | None) -> None:
    """Any import can run out of descriptors. The rest are bugs, whose text may hold a secret."""
    if OUT_OF_DESCRIPTORS.search(str(error)):
        output.failure(WorkError(str(error), RAISE_THE_LIMIT))
    elif error and not isinstance(error, SystemExit):
        output.message("".join(traceback.format_exception(error)).rstrip())


def _start() -> None:
    last = _last_build(sys.argv[1:])
    if last and (printed := last.recall()):
        sys.exit(_repeat(printed))
    gc.set_threshold(100_000)  # what imports create stays, and each collection would visit it
    from orchestrator.cli import app  # noqa: PLC0415 - Typer alone takes as long as the above

    atexit.register(gc.freeze)  # or Python's last collection does
    app.run(last)


def _last_build(arguments: list[str]) -> LastBuild | None:
    """If this is a plain build. Anything else is left to Typer, which alone refuses a word."""
    folder, words = (arguments[1:2], arguments[2:]) if arguments[:1] == ["-C"] else ([], arguments)
    is_plain = words[:1] == ["build"] and all(map(_CHOOSES_CELLS.fullmatch, words[1:]))
    return last_build(arguments, Path(*folder)) if is_plain else None


def _repeat(printed: Printed) -> int:
    try:
        for warning in printed.warnings:
            output.message(warning)
        for result in printed.results:
            output.result(result)
    except OSError as error:
        output.failure(from_system(error))
        return 1
    return 0
