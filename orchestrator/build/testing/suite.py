"""What the tests of every build system have in common."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from orchestrator.build.steps import confinement
from orchestrator.build.testing.results import Result, Verdict
from orchestrator.build.workspace import Workspace
from orchestrator.host import process
from orchestrator.host.write_guard import DENY, Rules

if TYPE_CHECKING:  # or every build would load all that runs tests
    from orchestrator.build.testing.exe_wrapper import ExeWrapper


@dataclass(frozen=True)
class Round:
    """One run of every chosen test."""

    workspace: Workspace
    wrapper: "ExeWrapper"
    scratch: Path
    threads: int | None
    variables: Mapping[str, str]
    timeout: float
    """For the tests that set none of their own."""
    on_line: Callable[[str], None]

    def run_tool(self, argv: process.Argv, env: Mapping[str, str], cwd: Path | None = None) -> int:
        """A tool that puts the wrapper before each test."""
        rules = confinement.for_building(self.workspace)
        with self._open(Path(argv[0]).name, env, rules) as (guard, own):
            folder = cwd or self.workspace.folder
            return process.stream([*guard, *argv], self.on_line, env=own, cwd=folder)

    def run_test(
        self,
        name: str,
        argv: process.Argv,
        env: Mapping[str, str],
        cwd: Path,
        rules: Rules,
        watch: process.Watch | None = None,
    ) -> Result:
        """A command that passes by exiting 0."""
        with self._open(name, env, rules) as (guard, own):
            command = [*guard, self.wrapper.test, name, *argv]
            done = process.bounded(command, env=own, cwd=cwd, timeout=self.timeout, watch=watch)
        for line in done.stdout.splitlines():
            self.on_line(line)
        if done.status == 0 and not done.timed_out:
            return Result(name, Verdict.PASSED, output=done.stdout)
        reason = process.why_ended(done.status, timed_out=done.timed_out)
        return Result(name, Verdict.FAILED, reason, done.stdout)

    @contextmanager
    def _open(
        self, what: str, env: Mapping[str, str], rules: Rules
    ) -> Iterator[tuple[list[str], dict[str, str]]]:
        rules = rules | {f"{self.workspace.plan.stage.resolve()}/": DENY}
        with (
            confinement.guarding(rules, what) as guard,
            self.wrapper.open(env, self.variables) as own,
        ):
            yield guard, own


@dataclass(frozen=True)
class Command:
    name: str = ""
    argv: Sequence[str] = ()
    """Empty for a script whose words are not known."""
    cwd: Path = Path()
    variables: Mapping[str, str] = field(default_factory=dict)


class Suite(Protocol):
    @property
    def names(self) -> Sequence[str]: ...

    @property
    def starts(self) -> Sequence[Command]:
        """What is known of its tests' commands."""

    def run(self, chosen: Collection[str], this: Round) -> list[Result]: ...


def tools_environment(workspace: Workspace) -> dict[str, str]:
    """Tests get the build's tools, less what steers the loader or their own tool."""
    steering = ("LD_", "CTEST_", "MESON_TEST", "MESON_NUM")
    return {name: value for name, value in workspace.env.items() if not name.startswith(steering)}


def with_missing(results: Sequence[Result], chosen: Collection[str]) -> list[Result]:
    """A test on which its tool is silent has not passed."""
    reported = {result.name for result in results}
    missing = (name for name in dict.fromkeys(chosen) if name not in reported)
    return [*results, *(Result(name, Verdict.FAILED, "not run") for name in missing)]
