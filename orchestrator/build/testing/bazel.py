"""A Bazel workspace's tests, run by `bazel test` so that their attributes hold."""

import json
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from orchestrator.build.systems import bazel as bazel_build
from orchestrator.build.testing.suite import Command, Round, with_missing
from orchestrator.build.workspace import Workspace
from orchestrator.config.context import Context
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress
from orchestrator.run.results import Result, Verdict

_USUAL_TIMEOUT = 300
_KEPT_BYTES = 1 << 18


@dataclass(frozen=True)
class Bazel:
    names: Sequence[str]
    starts: Sequence[Command]
    context: Context

    def run(self, chosen: Collection[str], this: Round) -> list[Result]:
        """Bazel's own 300 s cannot be told from a test's, so --timeout can only shorten them."""
        events, targets = this.scratch / "events.json", this.scratch / "targets"
        events.unlink(missing_ok=True)
        targets.write_text("\n".join(chosen), encoding="utf-8")
        argv = ["test", f"--target_pattern_file={targets}", f"--build_event_json_file={events}"]
        argv += [f"--run_under={this.wrapper.nameless_test}", "--keep_going"]
        argv += ["--strategy=TestRunner=local", "--local_test_jobs=1", "--cache_test_results=no"]
        argv += ["--test_output=all", "--runs_per_test=1", "--flaky_test_attempts=1"]
        argv += [f"--test_timeout=-1,{min(math.ceil(this.timeout), _USUAL_TIMEOUT)},-1,-1"]
        with bazel_build.started(this.workspace, self.context.reporting_to(Progress())) as (
            bazel,
            env,
        ):
            status = this.run_tool([*bazel, *argv], env, this.workspace.source)
        shards: dict[str, list[Result]] = {}
        for label, event in _events(events, "testResult"):
            result = this.wrapper.judged(
                _result(label, event["testResult"]), this.wrapper.take(label)
            )
            shards.setdefault(label, []).append(result)
        results = [
            next((each for each in runs if each.verdict is Verdict.FAILED), runs[0])
            for runs in shards.values()
        ]
        if status != 0 and not any(each.verdict is Verdict.FAILED for each in results):
            raise WorkError(
                f"bazel test stopped with status {status}, so {', '.join(chosen)} did not all run",
                "run again with -v to see why",
            )
        return with_missing(results, chosen)


def find(workspace: Workspace, _scratch: Path, context: Context) -> Bazel:
    """Those that the build made: not the ones that are manual, or for another platform."""
    events = bazel_build.state_folder(workspace) / bazel_build.EVENTS
    made = {label for label, event in _events(events, "targetCompleted") if "completed" in event}
    kinds = {
        label: event["configured"]["targetKind"]
        for label, event in _events(events, "targetConfigured")
        if label in made and "testSize" in event.get("configured", ())
    }
    starts = [Command()] if set(kinds.values()) - {"cc_test rule"} else []
    return Bazel(sorted(kinds), starts, context)


def _events(file: Path, kind: str) -> Iterator[tuple[str, dict[str, Any]]]:
    lines = file.read_text("utf-8", "surrogateescape").splitlines() if file.exists() else ()
    for event in map(json.loads, lines):
        if kind in event["id"]:
            yield event["id"][kind]["label"], event


def _result(label: str, outcome: dict[str, Any]) -> Result:
    if outcome["status"] == "PASSED":
        return Result(label, Verdict.PASSED)
    uris = (
        each["uri"] for each in outcome.get("testActionOutput", ()) if each["name"] == "test.log"
    )
    logs = (Path(unquote(uri.removeprefix("file://"))) for uri in uris)
    output = b"".join(log.read_bytes()[-_KEPT_BYTES:] for log in logs if log.is_file())
    reason = "timed out" if outcome["status"] == "TIMEOUT" else outcome["status"].lower()
    return Result(label, Verdict.FAILED, reason, output.decode(errors="replace"))
