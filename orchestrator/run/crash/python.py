"""What Python adds to a failure: the line that it was at, or the exception that ended it.

templates/runner/python/crossarm_notes.py writes the notes.
"""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from orchestrator.contract.target import Board
from orchestrator.run.crash import triage
from orchestrator.run.crash.snapshot import CrashRecord
from orchestrator.run.crash.symptoms import Diagnosis, Failure, Raised

_SHOWN_FRAMES = 4
_RAISED = re.compile(r"^@raised (.*)$", re.MULTILINE)
_THREAD = re.compile(r"^(Current thread|Thread|Stack) .*first\):\n((?: .*\n)*)", re.MULTILINE)
_FRAME = re.compile(r'  File "(.*)", line (\d+) in (.*)')
_ESCAPE = re.compile(r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|U(000[0-9a-f]{5}))")
_MACHINERY = re.compile(r"<frozen |.*/(_pytest|pluggy|pytest)/|.*/runpy\.py$")
_STAGE = re.compile(r".*?/stage/(?:lib/python3[\d.]+/site-packages/)?|.*/lib/python3[\d.]+/")
_FROM_THE_LOADER = ("ImportError", "OSError")
_IN_A_CALL = (
    "check what that line passes to the native code; if that is sound, try another release of "
    "the package. `crossarm run --gdb` stops at the fault"
)


def raised_by(record: CrashRecord | None) -> tuple[Raised, ...]:
    """The exceptions that were not caught, each before those that led to it."""
    found: list[Raised] = []
    for line in _RAISED.findall(record.python if record else ""):
        with suppress(ValueError):  # a process can be killed while it writes
            found += (Raised(*each) for each in json.loads(line))
    return tuple(found)


def loader_error(name: str, raised: Iterable[Raised], board: Board) -> Diagnosis | None:
    said = "\n".join(each.message for each in raised if each.kind in _FROM_THE_LOADER)
    causes = (cause.diagnosis for cause in triage.causes_in(said, board))
    told = next((each for each in causes if each.failure in (Failure.LOAD, Failure.LINK)), None)
    return told and replace(told, summary=f"{name} failed: {told.summary}")


def with_lines(found: Diagnosis, dump: str, vague_fixes: Sequence[str]) -> Diagnosis:
    """`dump` may hold what faulthandler wrote. Its last thread is the one that began first."""
    threads = _THREAD.findall(dump.replace("\r\n", "\n").rpartition("Fatal Python error: ")[2])
    own = next((stack for title, stack in threads if title != "Thread"), None)
    stack = own or (threads[-1][1] if threads else "")
    frames = [frame for frame in _FRAME.findall(stack) if not _MACHINERY.match(frame[0])]
    if not frames:
        return found
    first, *callers = (_place(*frame) for frame in frames[:_SHOWN_FRAMES])
    at = f"Python was at {first}" if own else f"in another thread, Python was at {first}"
    lines = (at, *(f"  called from {each}" for each in callers))
    found = replace(found, evidence=(*found.evidence, *lines))
    return replace(found, rules=(), fix=_IN_A_CALL) if found.fix in vague_fixes else found


def _place(file: str, line: str, function: str) -> str:
    place = f"{_STAGE.sub('', file, count=1)}:{line}, in {function}"
    return _ESCAPE.sub(lambda code: chr(int(code[code.lastindex or 0], 16)), place)
