"""pytest's tests, one by one. They share a process; where one ends it, another takes the rest.

templates/runner/python/crossarm_pytest.py tells of each on pytest's output.
"""

import json
import os
import re
import secrets
import shlex
import tempfile
import textwrap
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from orchestrator.build.steps import confinement
from orchestrator.build.testing.commands import with_threads
from orchestrator.build.testing.python_tests import ORDERS_VARIABLE, PYTEST, PythonTests
from orchestrator.build.testing.results import Result, Verdict
from orchestrator.build.testing.suite import Command, Round, with_missing
from orchestrator.config.manifest import Manifest
from orchestrator.host.errors import InputError
from orchestrator.run.crash.symptoms import Raised

_OPTIONS = ("-p", "crossarm_pytest", "--continue-on-collection-errors", "--capture=tee-sys")
"""With pytest's usual capture, a crash would take the test's output with it."""
_SECONDS_TO_START = 120
_KEPT_LINES = 2000
_LONGEST_REASON = 100
_RUNNERS = ("pytest", "py.test", "unittest", "nose2")
_WRAPPERS = ("CollectError", "ConftestImportFailure")
_SOME_FAILED, _NONE_RAN = "exit status 1", "exit status 5"


@dataclass
class PytestSuite:
    name: str
    python: Path
    arguments: Sequence[str]
    folder: Path
    patterns: Sequence[str] = ()
    """Only pytest can tell which tests there are, so it does the choosing."""
    known: set[str] = field(default_factory=set)
    matched: set[str] = field(default_factory=set)

    @property
    def names(self) -> Sequence[str]:
        return [self.name]

    @property
    def starts(self) -> Sequence[Command]:
        return [Command(self.name, [str(self.python), *PYTEST, *self.arguments], self.folder)]

    def run(self, chosen: Collection[str], this: Round) -> list[Result]:
        results, due = dict[str, Result](), list[str]()
        while True:
            session, ending = self._session(list(results), this)
            results |= session.results
            due += session.chosen
            self.known.update(session.known)
            self.matched.update(session.matched)
            if not session.current:
                break
            if session.current in results and session.current not in session.results:
                break  # it was told to leave that one out
            results[session.current] = session.cut_short(ending)
            if session.chosen and results.keys() >= set(due):
                return list(results.values())
        has_failed = any(each.verdict is Verdict.FAILED for each in session.results.values())
        if ending.reason == _NONE_RAN:
            if not (results or self.patterns):
                results[self.name] = replace(ending, reason="no tests ran")
        elif ending.verdict is Verdict.FAILED:
            if not (has_failed and ending.reason == _SOME_FAILED):
                results[self.name] = replace(ending, raised=session.raised or ending.raised)
        elif not (results or self.patterns):
            results[self.name] = replace(ending, verdict=Verdict.FAILED, reason="no tests ran")
        return with_missing(list(results.values()), due)

    def _session(self, done: Sequence[str], this: Round) -> tuple["_Session", Result]:
        session = _Session(this.on_line, this.timeout)
        arguments = with_threads(self.arguments, this.threads)
        this.on_line(f"$ {shlex.join(['pytest', *arguments])}")
        with tempfile.TemporaryDirectory(dir=this.workspace.plan.folder) as scratch:
            orders = {"mark": session.mark, "patterns": self.patterns, "done": done}
            (file := Path(scratch, "orders.json")).write_text(json.dumps(orders))
            told = replace(
                this,
                variables={**this.variables, ORDERS_VARIABLE: str(file)},
                timeout=session.usual_seconds,
                on_line=lambda _line: None,
            )
            argv = [str(self.python), "-u", *PYTEST, *_OPTIONS, *arguments]
            rules = confinement.for_building(this.workspace)
            ending = told.run_test(self.name, argv, os.environ, self.folder, rules, session.read)
        session.read(b"\n")
        name = session.current or self.name
        ending = replace(ending, name=name, output="\n".join(session.lines))
        return session, this.wrapper.judged(ending, this.wrapper.take(self.name))


def find(manifest: Manifest, python: PythonTests) -> list[PytestSuite]:
    """The manifest's; or one for the project's test files, unless an entry sees to those."""
    entries = {" ".join(test.words): python.pytest_arguments(test.words) for test in manifest.tests}
    found = {name: arguments for name, arguments in entries.items() if arguments is not None}
    words = {word for name in entries for word in re.findall(r"[\w.-]+", name)}
    signs = {*_RUNNERS, *(file.name for file in python.files.tests)}
    if python.files.tests and words.isdisjoint(signs):
        found["pytest"] = ()
    if found and not python.has_pytest:
        raise InputError(
            "the tests need pytest, which python.test_requires does not list",
            "add it there, or name another way to run them under tests",
        )
    return [
        PytestSuite(name, python.program, given, manifest.folder) for name, given in found.items()
    ]


class _Session:
    """What one process has said."""

    def __init__(self, on_line: Callable[[str], None], timeout: float) -> None:
        self.mark = f"@crossarm-{secrets.token_hex(4)} "
        self.usual_seconds = max(timeout, _SECONDS_TO_START)
        """For all that is not a test."""
        self.results: dict[str, Result] = {}
        self.current = ""
        """The test that runs, or the file that is being imported."""
        self.lines: list[str] = []
        """Its output; between tests, pytest's."""
        self.raised: tuple[Raised, ...] = ()
        self.known, self.chosen, self.matched = list[str](), list[str](), list[str]()
        self._on_line, self._timeout = on_line, timeout
        self._rest, self._is_muted = b"", False

    def read(self, chunk: bytes) -> float | None:
        """Returns the seconds that what has just begun may take."""
        *whole, self._rest = (self._rest + chunk).split(b"\n")
        seconds = None
        for line in (each.decode(errors="replace") for each in whole):
            if line.startswith(self.mark):
                with suppress(ValueError):  # another process wrote into it
                    seconds = self._on_event(json.loads(line.removeprefix(self.mark))) or seconds
            elif line:
                self._on_line(line)
                self.lines += [line] * (not self._is_muted)
                del self.lines[:-_KEPT_LINES]
        return seconds

    def cut_short(self, ending: Result) -> Result:
        if ending.verdict is Verdict.PASSED:
            return replace(ending, verdict=Verdict.FAILED, reason="it ended pytest's process")
        return ending

    def _on_event(self, event: Mapping[str, Any]) -> float | None:
        kind, name = event["event"], event.get("name", "")
        self._is_muted = kind == "reported"  # pytest now prints its own mark
        if kind in ("collecting", "started"):
            self.current, self.lines = name, []
            if kind == "collecting":
                return self.usual_seconds
            return event["timeout"] or self._timeout
        if kind == "chosen":
            self.known, self.chosen, self.matched = event["known"], event["names"], event["matched"]
        elif kind == "raised":
            self.raised = tuple(
                Raised(*each) for each in event["chain"] if each[0] not in _WRAPPERS
            )
        elif kind == "reported" or (kind == "collected" and event["outcome"] != "passed"):
            self._report(name or "pytest", event)
        if kind in ("finished", "collected"):
            if (result := self.results.get(name)) and result.verdict is Verdict.FAILED:
                output = "\n".join((*self.lines, result.output))
                self.results[name] = replace(result, output=output, raised=self.raised)
            self.current, self.lines, self.raised = "", [], ()
            return self.usual_seconds
        return None

    def _report(self, name: str, event: Mapping[str, Any]) -> None:
        """Of a test's setup, call and teardown. A failure in any of them stands."""
        earlier, outcome = self.results.get(name), event["outcome"]
        if earlier and earlier.verdict is Verdict.FAILED:
            self.results[name] = replace(earlier, output=f"{earlier.output}\n{event['text']}")
        elif outcome in ("failed", "skipped") or (outcome, event["when"]) == ("passed", "call"):
            reason = textwrap.shorten(event["reason"], _LONGEST_REASON, placeholder=" ...")
            self.results[name] = Result(name, Verdict(outcome), reason, event["text"])
