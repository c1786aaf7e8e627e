"""Bazel: building a workspace, which is left as it is, and testing with `bazel test`."""

import json
import math
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from orchestrator.binary.elf.reader import is_binary
from orchestrator.build.steps.runner import carried_library_folders, run_step
from orchestrator.build.testing.results import Result, Verdict
from orchestrator.build.testing.suite import Command, Round, with_missing
from orchestrator.build.workspace import BuildSystem, Built, Workspace
from orchestrator.config.context import Context
from orchestrator.host import credentials, environment, process
from orchestrator.host.digest import digest
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.progress import Progress
from orchestrator.host.settings import Settings
from orchestrator.host.text import decode
from orchestrator.host.tree import BUILD_FOLDER_MARK
from orchestrator.toolchain import bazel_files, programs, render

_BUILD_FILES = ("MODULE.bazel", "WORKSPACE.bazel", "WORKSPACE")
_EVENTS = "events.json"
_OFFLINE_RELEASE, _FIRST_WITH_ACCENTS = 7, 8
_OWN_STATEMENTS = re.compile(
    r"""#.*|\b(module|workspace)\([^()]*\)"""
    r"""|\bbazel_dep\(\s*name\s*=\s*["'](rules_cc|platforms)["'][^()]*\)"""
)
_USUAL_TIMEOUT = 300
_KEPT_BYTES = 1 << 18


def build(workspace: Workspace, context: Context) -> Built:
    state = state_folder(workspace)
    with _started(workspace, context) as (argv, env):
        within = replace(workspace, env=env)
        run_step(within, "compiling", [*argv, "build"], context.progress, cwd=workspace.source)
    outputs = dict.fromkeys(_outputs(state / _EVENTS))
    made = [path for path in outputs if path.is_relative_to(state) and is_binary(path)]
    # Here Bazel links each shared library that a target needs, such as a cc_import's.
    linked = (state / "output/execroot").glob("*/bazel-out/*/bin/_solib_*/**/*.so*")
    return Built({}, tuple(made), carried_library_folders(sorted(linked), workspace))


def state_folder(workspace: Workspace) -> Path:
    """In the cache, as conda-forge's launcher splits its arguments at spaces."""
    return workspace.setup.cache.folder("bazel", digest(workspace.plan.folder))


@contextmanager
def _started(
    workspace: Workspace, context: Context
) -> Iterator[tuple[list[str | Path], dict[str, str]]]:
    """What goes before one of Bazel's commands, and its environment."""
    bazel = environment.find_program("bazel", "bazelisk") or programs.bazel(context)
    workspace = replace(workspace, env=_environment(workspace, bazel))
    release = _release(bazel, workspace)
    if release < _FIRST_WITH_ACCENTS and not f"{workspace.source}{workspace.folder}".isascii():
        raise InputError(
            f"Bazel {release} cannot read a path with accents, such as {workspace.source}",
            "rename that folder; spaces are fine",
        )
    (state := state_folder(workspace)).mkdir(parents=True, exist_ok=True)
    is_offline = release == _OFFLINE_RELEASE and _needs_no_download(workspace.source)
    (state / "bazelrc").write_text(
        _settings(workspace, state, context.settings, is_offline=is_offline)
    )
    # --batch leaves no server behind; for so short a life, Java's quick compiler is the better one.
    argv: list[str | Path] = [bazel, "--batch", "--host_jvm_args=-XX:TieredStopAtLevel=1"]
    argv += [f"--bazelrc={state / 'bazelrc'}", f"--output_base={state / 'output'}"]
    try:
        yield argv, dict(workspace.env)
    finally:
        logs = (*state.glob("output/*.log*"), *state.glob("output/execroot/*/*/*/testlogs/**/*"))
        for path in (state / "bazelrc", state / _EVENTS, *logs):
            with suppress(PermissionError):
                credentials.scrub(path)


def _environment(workspace: Workspace, bazel: Path) -> dict[str, str]:
    """Bazel takes CC and its kin for the build machine's own compiler."""
    setup, folder = workspace.setup, workspace.toolchain
    ours = render.build_variables(setup, folder) | render.nested_variables(setup)
    del ours["CROSSARM_RUN"]
    env = {name: value for name, value in workspace.env.items() if name not in ours}
    env |= {"CC": ours["CC_FOR_BUILD"]} if setup.native_tools else {}
    java = bazel.resolve().parents[1] / "lib" / "jvm"  # where conda keeps the one that it needs
    return env | ({"JAVA_HOME": str(java)} if (java / "bin/java").exists() else {})


def _release(bazel: Path, workspace: Workspace) -> int:
    answer = process.capture([bazel, "--version"], env=workspace.env, cwd=workspace.source)
    found = re.search(r"(?m)^bazel (\d+)\.", answer.stdout)
    if found is None or int(found[1]) < _OFFLINE_RELEASE:
        raise InputError(
            f"{bazel} is not Bazel 7 or later: {(answer.stdout or answer.stderr).strip()}",
            "update it, or take it off PATH so that crossarm uses its own",
        )
    return int(found[1])


def _needs_no_download(source: Path) -> bool:
    files = (source / name for name in _BUILD_FILES if (source / name).is_file())
    texts = (decode(path.read_bytes()) for path in files)
    return not any(_OWN_STATEMENTS.sub("", text).strip() for text in texts)


def _settings(workspace: Workspace, state: Path, settings: Settings, *, is_offline: bool) -> str:
    patterns = [*workspace.targets] or ["//..."]
    if (builds := workspace.plan.folder.parent).is_relative_to(workspace.source):
        # The project may have a package of its own in build/.
        marked = (mark.parent for mark in builds.glob(f"*/{BUILD_FOLDER_MARK}"))
        patterns += [f"-//{each.relative_to(workspace.source)}/..." for each in sorted(marked)]
    (state / "targets").write_text("\n".join(patterns))
    options = [
        *([f"--config={bazel_files.OFFLINE}"] if is_offline else []),
        *(["--repository_disable_download"] if settings.is_offline else []),
        f"--jobs={settings.jobs()}",
        f"--target_pattern_file={state / 'targets'}",
        f"--build_event_json_file={state / _EVENTS}",
        "--experimental_convenience_symlinks=ignore",
        *(_option(*each) for each in workspace.variables.items()),
    ]
    rendered = shlex.quote(str(workspace.toolchain / bazel_files.SETTINGS))
    # Bazel reads a backslash as an escape even between single quotes.
    return f"import {rendered}\nbuild {shlex.join(options).replace(chr(92), chr(92) * 2)}\n"


def _option(name: str, value: str) -> str:
    if "\n" in value:
        raise InputError(f"build.variables.{name} has several lines", "Bazel takes only one")
    if not name.startswith("--"):
        return f"--define={name}={value}"
    return f"{name}={value}" if value else name


def _outputs(events: Path) -> Iterator[Path]:
    for line in events.read_text(encoding="utf-8", errors="surrogateescape").splitlines():
        for file in json.loads(line).get("namedSetOfFiles", {}).get("files", ()):
            if file.get("uri", "").startswith("file://"):
                yield Path(unquote(file["uri"].removeprefix("file://")))


@dataclass(frozen=True)
class BazelTests:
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
        silent = self.context.reporting_to(Progress())
        with _started(this.workspace, silent) as (bazel, env):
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


def find_tests(workspace: Workspace, _scratch: Path, context: Context) -> BazelTests:
    """Those that the build made: not the ones that are manual, or for another platform."""
    events = state_folder(workspace) / _EVENTS
    made = {label for label, event in _events(events, "targetCompleted") if "completed" in event}
    kinds = {
        label: event["configured"]["targetKind"]
        for label, event in _events(events, "targetConfigured")
        if label in made and "testSize" in event.get("configured", ())
    }
    starts = [Command()] if set(kinds.values()) - {"cc_test rule"} else []
    return BazelTests(sorted(kinds), starts, context)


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


SYSTEM = BuildSystem(
    name="bazel",
    build_files=_BUILD_FILES,
    build=build,
    find_tests=find_tests,
    links_by_path=True,
    how_to_add_tests="add a cc_test",
    test_files=r"(.*/)?BUILD(\.bazel)?",
    test_declaration=r"^[^#\n]*\b\w+_test\s*\(",
    pinned_tool="bazel",
    why_no_workers="Bazel runs the project's compiles in its own way",
    state_folder=state_folder,
)
