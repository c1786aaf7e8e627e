"""Meson: building and installing, and testing with `meson test`, so that settings hold."""

import glob
import json
import os
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.binary.elf.reader import is_binary, read_elf
from orchestrator.binary.elf.search_path import expand_origin, from_origin
from orchestrator.build.steps import ninja
from orchestrator.build.steps.destdir import install, without_install
from orchestrator.build.steps.runner import run_step
from orchestrator.build.testing.results import Result, Verdict
from orchestrator.build.testing.suite import Command, Round, tools_environment, with_missing
from orchestrator.build.workspace import BuildSystem, Built, Workspace
from orchestrator.config.context import Context
from orchestrator.host import environment, process
from orchestrator.host.cache import empty_folder
from orchestrator.host.errors import WorkError
from orchestrator.toolchain import render

_TARGETS = "meson-info/intro-targets.json"
_USUAL_TIMEOUT = 30
_LOG = "crossarm-testlog"
_REASONS = {"TIMEOUT": "timed out", "UNEXPECTEDPASS": "passed, but should fail"}


def build(workspace: Workspace, context: Context) -> Built:
    meson, folder = environment.own_program("meson"), workspace.folder
    options = {
        "prefix": "/usr/local",
        "libdir": "lib",
        "wrap_mode": "nodownload",
        **workspace.variables,
    }
    with ninja.watched(workspace):
        if not (folder / ninja.RULES).exists():
            empty_folder(folder)
            kind = "cross" if workspace.setup.is_cross else "native"
            argv: list[str | Path] = [meson, "setup", ".", workspace.source]
            argv += [f"--{kind}-file={workspace.toolchain / render.MESON_FILE}"]
            argv += [f"-D{name}={value}" for name, value in options.items()]
            run_step(workspace, "configuring", argv, context.progress)
        goals = _goals(workspace)
        argv = [environment.own_program("ninja"), f"-j{context.settings.jobs()}", *goals]
        run_step(workspace, "compiling", argv, context.progress)
    if goals:
        installed = without_install(workspace, context.progress)
    else:
        installing = (meson, "install", "--no-rebuild")
        installed = install(workspace, lambda _: installing, options["prefix"], context.progress)
    outputs = [Path(name) for target in _targets(folder) for name in target["filename"]]
    binaries = tuple(filter(is_binary, ninja.needed_by(goals, outputs, folder)))
    folders = (each for binary in binaries for each in _relative_search_folders(binary))
    return Built(installed, binaries, tuple(dict.fromkeys(folders)))


def _targets(folder: Path) -> list[dict[str, Any]]:
    listed: list[dict[str, Any]] = json.loads((folder / _TARGETS).read_bytes())
    return listed


def _goals(workspace: Workspace) -> list[str]:
    """Ninja knows a target by its files. It judges a name that Meson does not list yet."""
    folder, goals = workspace.folder, []
    for name in workspace.targets:
        namesakes = (each for each in _targets(folder) if each["name"] == name)
        files = (file for each in namesakes for file in each["filename"])
        goals += [os.path.relpath(file, folder.resolve()) for file in files] or [name]
    return goals


def _relative_search_folders(binary: Path) -> list[Path]:
    """Meson reaches even a library among the sources from $ORIGIN."""
    entries = (each for each in from_origin(read_elf(binary)) if "/" in each)
    return [Path(expand_origin(each, binary.parent)).resolve() for each in entries]


@dataclass(frozen=True)
class _Test:
    name: str
    """With its subproject, if it has one."""
    pattern: str
    """What selects it on Meson's command line."""
    title: str
    """As Meson reports it."""
    has_own_limit: bool


@dataclass(frozen=True)
class MesonTests:
    tests: Sequence[_Test]
    starts: Sequence[Command]

    @property
    def names(self) -> list[str]:
        return [test.name for test in self.tests]

    def run(self, chosen: Collection[str], this: Round) -> list[Result]:
        """Meson's own 30 s cannot be told from a test's, so --timeout can only shorten them."""
        wanted = [test for test in self.tests if test.name in chosen]
        own = {test.name for test in wanted if test.has_own_limit or this.timeout >= _USUAL_TIMEOUT}
        groups: tuple[tuple[list[_Test], list[str]], ...] = (
            ([test for test in wanted if test.name in own], []),
            (
                [test for test in wanted if test.name not in own],
                [f"--timeout-multiplier={this.timeout / _USUAL_TIMEOUT}"],
            ),
        )
        results = [
            each for tests, options in groups if tests for each in _run(tests, options, this)
        ]
        return with_missing(results, [test.name for test in wanted])


def find_tests(workspace: Workspace, _scratch: Path, context: Context) -> MesonTests:
    info = workspace.folder / "meson-info"
    if not (listed := json.loads((info / "intro-tests.json").read_bytes())):
        return MesonTests((), ())
    ninja = (environment.own_program("ninja"), f"-j{context.settings.jobs()}", "meson-test-prereq")
    run_step(workspace, "compiling the tests of", ninja, context.progress)
    # The project's default setup may leave out some suites.
    argv = [*_command(workspace), "--list"]
    titles = set(process.capture(argv, env=tools_environment(workspace)).stdout.splitlines())
    projects = json.loads((info / "intro-projectinfo.json").read_bytes())["subprojects"]
    tests = [_test(each, [project["name"] for project in projects]) for each in listed]
    starts = [
        Command(test.name, each["cmd"], Path(each["workdir"] or workspace.folder), each["env"])
        for test, each in zip(tests, listed, strict=True)
    ]
    return MesonTests([test for test in tests if not titles or test.title in titles], starts)


def _test(listed: dict[str, Any], subprojects: Collection[str]) -> _Test:
    project, name = listed["suite"][0].partition(":")[0], listed["name"]
    suites = "+".join(filter(None, (each.partition(":")[2] for each in listed["suite"])))
    is_inner = project in subprojects
    return _Test(
        f"{project}:{name}" if is_inner else name,
        f"{glob.escape(project).replace('_', '?')}:{glob.escape(name)}",
        f"{suites} - " * bool(suites) + f"{project}:{name}",
        listed["timeout"] != _USUAL_TIMEOUT,
    )


def _command(workspace: Workspace) -> list[str | Path]:
    return [environment.own_program("meson"), "test", "--no-rebuild", "-C", workspace.folder]


def _run(tests: Sequence[_Test], options: Sequence[str], this: Round) -> Iterator[Result]:
    workspace = this.workspace
    argv = [*_command(workspace), "--verbose", "--num-processes=1", f"--logbase={_LOG}", *options]
    argv += [f"--wrapper={shlex.quote(str(this.wrapper.nameless_test))}", "--"]
    argv += dict.fromkeys(test.pattern for test in tests)
    try:
        status = this.run_tool(argv, tools_environment(workspace))
        logs = workspace.folder.glob(f"meson-logs/{_LOG}*.json")
        entries = [json.loads(line) for log in logs for line in log.read_bytes().splitlines()]
    finally:
        for log in workspace.folder.glob(f"meson-logs/{_LOG}*"):  # they hold the environment
            log.unlink()
    if status != 0 and not any(entry["is_fail"] for entry in entries):
        raise WorkError(f"meson test stopped with status {status}", "run again with -v to see why")
    names = {test.title: test.name for test in tests}
    for entry in entries:
        result = _result(names.get(entry["name"], entry["name"]), entry)
        yield this.wrapper.judged(result, this.wrapper.take(""))


def _result(name: str, entry: dict[str, Any]) -> Result:
    if not entry["is_fail"]:
        has_run = entry["result"] in ("OK", "EXPECTEDFAIL")
        return Result(name, Verdict.PASSED if has_run else Verdict.SKIPPED)
    output, status = (entry["stdout"] or "") + entry.get("stderr", ""), entry["returncode"]
    reason = process.why_ended(status) if status else "failed"
    return Result(name, Verdict.FAILED, _REASONS.get(entry["result"], reason), output)


SYSTEM = BuildSystem(
    name="meson",
    build_files=("meson.build",),
    build=build,
    find_tests=find_tests,
    links_by_path=True,
    how_to_add_tests="call test() in meson.build",
    test_files=r"(.*/)?meson\.build",
    test_declaration=r"^[^#\n]*(?<![\w.])test\s*\(",
    variable_noun="Meson option",
    commands_file="compile_commands.json",
    uses_ninja=True,
)
