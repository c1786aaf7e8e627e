"""Long commands: output to a log, progress from it, and the first real error on failure."""

import errno
import re
import shlex
import shutil
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import IO

from orchestrator.host import credentials, process
from orchestrator.host.atomic import CutShortError
from orchestrator.host.errors import OUT_OF_DESCRIPTORS, WorkError
from orchestrator.host.progress import Step

_COUNTER = re.compile(r"\[(\d{1,9})/(\d{1,9})\]")
_ANNOUNCEMENT = re.compile(r"Compiling (\d{1,9}) files$")
_COMPILE = re.compile(r"\S*(gcc|g\+\+) .* -c ")
_ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_CAUSE = re.compile(
    r"(^|: )(fatal |internal compiler )?error: |: Error: |^CMake Error|^Traceback \(most"
    r"|^error\[E\d+\]: "
    r"|undefined reference to|multiple definition of|\bld(\.\w+)?: cannot |^\w+Error: "
    r"|Exec format error|:\d+:\d+: ERROR: "
)
_CONSEQUENCE = re.compile(r"^scons: \*\*\*|^ERROR: |^make.*: \*\*\*|^FAILED: |^thread .* panicked ")
_TRACEBACK = "Traceback (most"
_BUILD_SCRIPT = "error: failed to run custom build command"
_EXCERPT_END = re.compile(
    r"^(ninja: |scons: |make.*: \*\*\*|FAILED: |\[\d+/\d+\] |-- |Traceback \(most)"
)
_LEADS_IN = re.compile(r": [Ii]n (member )?function |required from|^In file included|^ +from ")
_MISSING_TOOL = re.compile(r"Could NOT find (\S+)\s+\(missing:\s+\w+_EXECUTABLE\b")
_MISSING_LIBRARY = re.compile(
    r"Could NOT find |Could not find a package configuration file|Could not find \w+ using the"
    r"|required packages? w(as|ere) not found|None of the required '|Package requirements \("
    r"|(Dependency|library|header) [\"'].*[\"'] not (found|usable)|: cannot find -l"
    r"|fatal error: \S+: No such file"
)
_DISK_FULL = re.compile("No space left on device|Disk quota exceeded|database or disk is full")
MAKE_ROOM = "make room on the disk (`crossarm cache prune` can), then try again; nothing is lost"
_LEAST_ROOM = 1 << 20
_EXCERPT_LINES = 14
_LINE_WIDTH = 400


@dataclass
class _Counter:
    """Ninja counts its own steps. For SCons and make, compiles are counted here."""

    step: Step
    done: int = 0
    total: int | None = None

    def read(self, line: str) -> None:
        if match := _COUNTER.match(line):
            self.step.advance(int(match[1]), int(match[2]))
        elif match := _ANNOUNCEMENT.match(line):
            self.done, self.total = 0, int(match[1])
        elif _COMPILE.match(line):
            self.done += 1
            self.step.advance(self.done, self.total if self.done <= (self.total or 0) else None)


def run(
    what: str,
    argv: process.Argv,
    *,
    env: process.Environment,
    log: Path,
    step: Step,
    cwd: Path | None = None,
    stdout: IO[bytes] | None = None,
    under: process.Argv = (),
) -> None:
    """Run a command that must succeed. `what` is the subject of "... failed". `under` goes before
    the command, and is not shown."""
    command = credentials.masked(process.quote(argv))
    if cwd:
        command = f"cd {shlex.quote(str(cwd))} && {command}"
    counter = _Counter(step)
    with _opened(log) as file:
        file.write(f"$ {command}\n")

        def on_line(line: str) -> None:
            line = credentials.masked(_ESCAPES.sub("", line))
            file.write(line + "\n")
            step.output(line)
            counter.read(line)

        status = process.stream(
            [*under, *argv], on_line, env=env, cwd=cwd, stdout=stdout, is_a_tool=True
        )
    if status != 0:
        lines = log.read_text(encoding="utf-8").splitlines()[1:]
        full = next(filter(_DISK_FULL.search, lines), None)
        if not full and shutil.disk_usage(log.parent).free < _LEAST_ROOM:  # some tools do not say
            full = f"the disk that holds {log.parent} is full"
        starved = next(filter(OUT_OF_DESCRIPTORS.search, lines), None)
        excerpt = [cause] if (cause := full or starved) else first_error(lines)
        shown = "".join(f"\n  | {line[:_LINE_WIDTH]}" for line in excerpt)
        kind = CutShortError if cause or status < 0 else WorkError
        advice = MAKE_ROOM if full else _advice(excerpt)
        raise kind(f"{what} failed{shown}\n  command: {command}\n  log: {log}", advice)


@contextmanager
def _opened(log: Path) -> Iterator[IO[str]]:
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("w", encoding="utf-8", errors="replace", buffering=1) as file:
            yield file
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise CutShortError(f"cannot write {log}: {error.strerror}", MAKE_ROOM) from error


def first_error(log: Iterable[str]) -> list[str]:
    """The lines around the first cause; tools' reports of its consequences come second."""
    lines = list(log)
    for pattern in (_CAUSE, _CONSEQUENCE):
        for index, line in enumerate(lines):
            if line.startswith(_BUILD_SCRIPT):  # Cargo quotes all that it printed
                quoted = (each[2:] for each in lines[index:] if each.startswith("  "))
                return [line, *first_error(each.removeprefix("cargo:warning=") for each in quoted)]
            if pattern.search(line) and "warning: " not in line:
                return _excerpt(lines, index)
    return list(deque(lines, _EXCERPT_LINES))


def _excerpt(lines: list[str], index: int) -> list[str]:
    start, end = index, index + 1
    if lines[index].startswith(_TRACEBACK):  # its last frame and its exception say most
        frames = list(takewhile(lambda line: line.startswith(" "), lines[end:]))
        last = max((n for n, line in enumerate(frames) if line.startswith("  File ")), default=0)
        start, end = end + last, end + len(frames)
    if lines[index].startswith("make"):  # what failed spoke just before make did
        start = max(0, index - 3)
    while start > max(0, index - 3) and _LEADS_IN.search(lines[start - 1]):
        start -= 1
    while end < min(len(lines), start + _EXCERPT_LINES) and not _EXCERPT_END.match(lines[end]):
        end += 1
    return "\n".join(lines[start:end]).rstrip().splitlines()


def _advice(excerpt: list[str]) -> str:
    text = "\n".join(excerpt)
    if "Killed signal" in text or "out of memory" in text:
        return "the compiler ran out of memory: set CROSSARM_JOBS to fewer jobs"
    if "Exec format error" in text:
        return (
            "the build ran a program that it had compiled for the board: start it through "
            '"$CROSSARM_RUN", or in CMake by its target\'s name'
        )
    if re.search("the patch .* does not apply", text):
        return "make the patch again from that release's source, as `git diff` at its top folder"
    if tool := _MISSING_TOOL.search(text):
        return f"install {tool[1]} on this machine: the build runs it"
    if _MISSING_LIBRARY.search(text):
        return (
            "the build sees no library of this machine; add an outside one to crossarm.yaml under "
            "requires, prebuilt or sysroot.packages, as in `sysroot: {packages: [zlib1g-dev]}`"
        )
    return "mend the error above and build again; the log has the whole output"
