"""A rule called check or test, as Make and SCons have, which counts as one test."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from orchestrator.build.steps import confinement
from orchestrator.build.testing.results import Result, Verdict
from orchestrator.build.testing.suite import Command, Round, tools_environment
from orchestrator.build.workspace import Workspace
from orchestrator.host import process
from orchestrator.host.errors import WorkError

GOALS = ("check", "test", "tests")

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


def ask(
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
