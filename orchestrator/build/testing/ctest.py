"""A CMake project's tests, run by CTest itself so that their properties hold."""

import json
import math
import re
import shutil
import signal
import xml.etree.ElementTree as ElementTree
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.build.testing.suite import Command, Round, tools_environment
from orchestrator.build.workspace import Workspace
from orchestrator.host import environment, process
from orchestrator.host.cache import empty_folder
from orchestrator.host.data import data_dir
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress
from orchestrator.run.results import Result, Verdict
from orchestrator.toolchain import render

FINISHED_TEST = re.compile(r" *(\d{1,9})/\d+ Test +#")

_TESTS_FILE = "CTestTestfile.cmake"
_SETTINGS_FILES = ("CTestCustom.cmake", "CTestCustom.ctest", "DartConfiguration.tcl")
_CHOSEN_LABEL = "crossarm-chosen"
_KEPT_BYTES = 1 << 18
_NOT_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_SIGNAL_WORDS = {
    "SEGFAULT": signal.SIGSEGV,
    "ILLEGAL": signal.SIGILL,
    "NUMERICAL": signal.SIGFPE,
    "Bus error": signal.SIGBUS,
    "Subprocess aborted": signal.SIGABRT,
    "Subprocess killed": signal.SIGKILL,
    "Subprocess terminated": signal.SIGTERM,
    **{number.name: number for number in signal.Signals},
}


@dataclass(frozen=True)
class CTest:
    names: Sequence[str]
    starts: Sequence[Command]

    def run(self, chosen: Collection[str], this: Round) -> list[Result]:
        """CTest adds the fixtures that the chosen tests need."""
        workspace, is_all = this.workspace, set(chosen) == set(self.names)
        opening = (data_dir("templates") / "runner" / "outer_tests.cmake").read_text()
        labels = (
            f"set_tests_properties({_quoted(name)} PROPERTIES LABELS {_CHOSEN_LABEL})"
            for name in (() if is_all else chosen)
        )
        before = [opening, f"set(crossarm_gate {_quoted(this.wrapper.test)})"]
        argv = _command(workspace, this.scratch, before, [*labels])
        report = this.scratch / "ctest" / "report.xml"
        argv += ["--verbose", "--timeout", str(math.ceil(this.timeout))]
        argv += ["--output-junit", str(report), "--test-output-truncation", "middle"]
        argv += ["--test-output-size-failed", str(_KEPT_BYTES)]
        argv += [] if is_all else ["--label-regex", f"^{_CHOSEN_LABEL}$"]
        status = this.run_tool(argv, tools_environment(workspace))
        text = _NOT_XML.sub(b"?", report.read_bytes()) if report.exists() else b"<none/>"
        cases = ElementTree.fromstring(text.decode(errors="replace")).iter("testcase")
        results = [
            this.wrapper.judged(each, this.wrapper.take(each.name)) for each in map(_result, cases)
        ]
        if status != 0 and not any(each.verdict is Verdict.FAILED for each in results):
            raise WorkError(f"ctest stopped with status {status}", "run again with -v to see why")
        return results


def find(workspace: Workspace, scratch: Path, _progress: Progress) -> CTest:
    argv = [*_command(workspace, scratch, (), ()), "--show-only=json-v1"]
    hint = "mend the project's add_test calls"
    listing = process.check(argv, env=tools_environment(workspace), hint=hint)
    start = listing.find('{\n  "')  # a script that discovers tests may print before it
    tests = json.JSONDecoder().raw_decode(listing, max(start, 0))[0].get("tests", ())
    starts = [_start(test, workspace) for test in tests if test.get("command")]
    return CTest([test["name"] for test in tests], starts)


def _start(test: dict[str, Any], workspace: Workspace) -> Command:
    properties = {each["name"]: each["value"] for each in test.get("properties", ())}
    argv = test["command"][Path(test["command"][0]) == workspace.toolchain / render.RUN_SCRIPT :]
    return Command(test["name"], argv, Path(properties.get("WORKING_DIRECTORY", workspace.folder)))


def _command(
    workspace: Workspace, scratch: Path, before: Sequence[str], after: Sequence[str]
) -> list[str]:
    """CTest, in a test folder around the project's."""
    folder = empty_folder(scratch / "ctest")
    inner = (f"subdirs({_quoted(each)})" for each in _test_folders(workspace.folder))
    (folder / _TESTS_FILE).write_text("\n".join([*before, *inner, *after, ""]), encoding="utf-8")
    for name in _SETTINGS_FILES:
        if (workspace.folder / name).is_file():
            shutil.copy(workspace.folder / name, folder)
    program, build_type = environment.own_program("ctest"), workspace.plan.manifest.build.type
    return [str(program), "--test-dir", str(folder), "-C", build_type]


def _test_folders(folder: Path) -> Iterator[Path]:
    """Where only a subfolder calls enable_testing(), CTest alone would not find its tests."""
    if (folder / _TESTS_FILE).is_file():
        yield folder
        return
    for inner in sorted(folder.iterdir()):
        is_own = inner.name != "_deps" and not (inner / "CMakeCache.txt").exists()
        if inner.is_dir() and not inner.is_symlink() and is_own:
            yield from _test_folders(inner)


def _result(case: ElementTree.Element) -> Result:
    name, state = case.get("name", ""), case.get("status")
    output = case.findtext("system-out") or ""
    reason = next((each.get("message", "") for each in case if each.get("message")), "")
    if state == "run":
        return Result(name, Verdict.PASSED)
    if state == "disabled" or (state == "notrun" and reason.startswith("SKIP_")):
        return Result(name, Verdict.SKIPPED)
    if reason == "Timeout":
        return Result(name, Verdict.FAILED, "timed out", output)
    number = _SIGNAL_WORDS.get(reason)
    return Result(name, Verdict.FAILED, number.name if number else reason.lower(), output)


def _quoted(value: str | Path) -> str:
    return '"' + re.sub(r'([\\"$])', r"\\\1", str(value)) + '"'
