"""Where `crossarm` starts. A build with nothing to do ends here, before Typer is imported."""

import atexit
import gc
import re
import sys
import threading
from pathlib import Path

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
        import traceback  # noqa: PLC0415

        output.message("".join(traceback.format_exception(error)).rstrip())


def _start() -> None:
    arguments = sys.argv[1:]
    has_folder = arguments[:1] == ["-C"]
    command, *options = (arguments[2:] if has_folder else arguments) or [""]
    is_plain_build = command == "build" and all(map(_CHOOSES_CELLS.fullmatch, options))
    if is_plain_build and _has_nothing_to_do(arguments, Path(arguments[1] if has_folder else ".")):
        sys.exit(0)
    gc.set_threshold(100_000)  # what imports create stays, and each collection would visit it
    from orchestrator.cli import app  # noqa: PLC0415

    atexit.register(gc.freeze)  # or Python's last collection does
    app.run()


def _has_nothing_to_do(arguments: list[str], folder: Path) -> bool:
    """If so, it has said what the last build said."""
    from orchestrator.build import unchanged  # noqa: PLC0415

    if not (printed := unchanged.recall(arguments, folder)):
        return False
    try:
        for warning in printed.warnings:
            output.message(warning)
        for result in printed.results:
            output.result(result)
    except OSError as error:
        output.failure(from_system(error))
        sys.exit(1)
    return True
