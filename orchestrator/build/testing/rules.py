"""The tests of Make, autotools and SCons: a rule called check or test, which counts as one test."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.binary.elf.reader import is_elf
from orchestrator.build.steps import confinement
from orchestrator.build.steps.mirror import is_brought
from orchestrator.build.steps.runner import arguments
from orchestrator.build.systems.cmake import custom_targets
from orchestrator.build.testing import ctest
from orchestrator.build.testing.suite import Command, Round, Suite, tools_environment
from orchestrator.build.workspace import Workspace
from orchestrator.config.context import Context
from orchestrator.host import environment, process
from orchestrator.host.data import data_dir
from orchestrator.host.errors import WorkError
from orchestrator.run.results import Result, Verdict
from orchestrator.toolchain import programs, render

GOALS = ("check", "test", "tests")
AUTOMAKE_TESTS = re.compile(rb"(?m)^(check-TESTS|check-local|check-DEJAGNU) *:")

_CHECK = re.compile(rb"(?m)^check *:(?!=)")
_SCONS_FILES = ("SConstruct", "Sconstruct", "sconstruct", "SConstruct.py")
_RULE = re.compile(rf"(?m)^(?<!# Not a target:\n)({'|'.join(GOALS)})::?(?!=)([^=\n]*)$")
_AUTOMAKE_PASSES = re.compile(r"(?m)^# (?:PASS|XFAIL): +(\d+)$")


@dataclass(frozen=True)
class Rules:
    commands: Mapping[str, process.Argv]
    starts: Sequence[Command] = (Command(),)

    @property
    def names(self) -> Sequence[str]:
        return list(self.commands)

    def run(self, chosen: Collection[str], this: Round) -> list[Result]:
        return [self._run(name, this) for name in self.commands if name in chosen]

    def _run(self, name: str, this: Round) -> Result:
        workspace = this.workspace
        this.on_line(f"$ {name}")
        argv = workspace.command(self.commands[name])
        env, rules = tools_environment(workspace), confinement.for_checking(workspace)
        result = this.run_test(name, argv, env, workspace.folder, rules)
        started = this.wrapper.take(name)
        result = this.wrapper.judged(result, started)
        if result.verdict is Verdict.PASSED:
            passes = _AUTOMAKE_PASSES.findall(result.output)
            if passes and not any(map(int, passes)):
                return replace(result, verdict=Verdict.SKIPPED, reason="it skipped every test")
            if not (started and started.launches):
                reason = "it started none of the project's programs"
                verdict = Verdict.SKIPPED if this.wrapper.sees_scripts else Verdict.FAILED
                return replace(result, verdict=verdict, reason=reason)
        return result


def find_in_make(workspace: Workspace, _scratch: Path, context: Context) -> Rules:
    make: list[str | Path] = [programs.make(context)]
    if workspace.system == "make":
        overrides = render.make_overrides(workspace.setup, workspace.toolchain)
        make += arguments({**overrides, **workspace.plan.manifest.build.variables})
    nothing = "crossarm-nothing"
    argv = [*make, "--print-data-base", "--question", f"--eval={nothing}:;", nothing]
    told = _asked(workspace, argv, {}, "make cannot list the project's rules", (0, 1))
    rules: dict[str, list[str]] = {}
    for goal, needs in _RULE.findall(told):
        rules.setdefault(goal, []).extend(needs.split())
    is_automake = "\ncheck-am:" in told
    makefiles = (path for path in workspace.folder.rglob("Makefile") if path.is_file())
    texts = (path.read_bytes() for path in makefiles)
    own = (path.read_bytes() for path in workspace.folder.rglob("Makefile.am") if path.is_file())
    if (
        is_automake
        and not any(map(AUTOMAKE_TESTS.search, texts))
        and not any(map(_CHECK.search, own))
    ):
        rules.pop("check", None)  # automake writes the rule for every project
    inner = {need for needs in rules.values() for need in needs}
    phony = " ".join(re.findall(r"(?m)^\.PHONY:(.*)", told)).split()
    make += ["--keep-going", *["VERBOSE=1"] * is_automake]
    commands = {}
    for goal in (each for each in GOALS if each in rules.keys() - inner):
        namesake = workspace.folder / goal
        if goal in phony or not namesake.exists():
            commands[f"make {goal}"] = [*make, goal]
        elif is_brought(namesake) or not is_elf(namesake):  # it would make the rule up to date
            commands[f"make {goal}"] = [*make, f"--eval=.PHONY: {goal}", goal]
    return Rules(commands)


def find_in_cmake(workspace: Workspace, scratch: Path, context: Context) -> Suite:
    """CTest's; or else a custom target, where it has none."""
    if (tests := ctest.find(workspace, scratch, context.progress)).names:
        return tests
    build = (environment.own_program("cmake"), "--build", ".", "--target")
    goals = (name for name in custom_targets(workspace) if name in GOALS)
    return Rules({f"cmake --target {goal}": [*build, goal] for goal in goals})


def find_in_scons(workspace: Workspace, scratch: Path, _context: Context) -> Rules:
    own = next(name for name in _SCONS_FILES if (workspace.folder / name).is_file())
    scons: list[str | Path] = [environment.own_program("scons"), "--keep-going", "-f", own]
    scons.append("--cache-disable")
    scons += ["-f", data_dir("templates") / "runner" / "host" / "scons_tests.py"]
    scons += [f"--site-dir={workspace.toolchain / render.SCONS_SITE}"]
    scons += arguments(workspace.plan.manifest.build.variables)
    listing = scratch / "aliases"
    env = {"CROSSARM_SCONS_TESTS": str(listing)}
    _asked(workspace, [*scons, *GOALS], env, "SCons cannot list the project's aliases", (0,))
    goals = listing.read_text(encoding="utf-8").split() if listing.exists() else ()
    return Rules({f"scons {goal}": [*scons, goal] for goal in goals})


def _asked(
    workspace: Workspace,
    argv: process.Argv,
    env: Mapping[str, str],
    failure: str,
    statuses: Collection[int],
) -> str:
    env = {**tools_environment(workspace), **env}
    answer = process.capture(workspace.command(argv), env=env, cwd=workspace.folder)
    if answer.status not in statuses:
        raise WorkError(
            f"{failure}: {answer.stderr.strip()}", "mend that, so that its tests can be found"
        )
    return answer.stdout
