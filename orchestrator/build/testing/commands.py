"""The manifest's tests."""

import glob
import json
import os
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.build.pipeline import Outcome
from orchestrator.build.programs import named_program, staged_programs
from orchestrator.build.steps import confinement
from orchestrator.build.testing.python_tests import PythonTests
from orchestrator.build.testing.results import Result
from orchestrator.build.testing.suite import Command, Round
from orchestrator.config.manifest import Manifest

THREADS_MARK = "{threads}"

_SHELLS = ("sh", "bash")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_FOR_A_SHELL = re.compile(
    r"[|&;<>`\n]+|\$[({]|\$[A-Za-z_?@*]\w*|^[A-Za-z_]\w*=|^!|(?<!\S)~(?![^/\s])"
)


@dataclass(frozen=True)
class Commands:
    commands: Mapping[str, tuple[Path | None, tuple[str, ...]]]
    """Each one's staged program, or None for a shell, and its words."""
    folder: Path
    search_path: tuple[Path, ...]
    """Where a shell finds the stage's programs."""

    @property
    def names(self) -> Sequence[str]:
        return list(self.commands)

    @property
    def starts(self) -> Sequence[Command]:
        return [
            Command(name, [str(program), *words[1:]] if program else (), self.folder)
            for name, (program, words) in self.commands.items()
        ]

    def run(self, chosen: Collection[str], this: Round) -> list[Result]:
        return [self._run(name, this) for name in self.commands if name in chosen]

    def _run(self, name: str, this: Round) -> Result:
        program, words = self.commands[name]
        arguments, env = with_threads(words[1:], this.threads), dict(os.environ)
        this.on_line(f"$ {shlex.join([words[0], *arguments])}")
        if program is None:
            env["PATH"] = os.pathsep.join([*map(str, self.search_path), *os.get_exec_path()])
        rules = confinement.for_building(this.workspace)
        result = this.run_test(name, [program or words[0], *arguments], env, self.folder, rules)
        return this.wrapper.judged(result, this.wrapper.take(name))


def find(outcome: Outcome, python: PythonTests | None) -> Commands:
    """But for those that are pytest."""
    manifest = outcome.plan.manifest
    commands: dict[str, tuple[Path | None, tuple[str, ...]]] = {}
    refuse_shell_lines(manifest, outcome.folder)
    hint = "each entry of tests in crossarm.yaml begins with a staged program, or with sh"
    for words in (test.words for test in manifest.tests):
        name, quoted = " ".join(words), shlex.join(words)
        if python and python.pytest_arguments(words) is not None:
            continue
        if python and words[0] in python.commands:
            program: Path | None = python.program
            words = ("python", *python.commands[words[0]], *words[1:])
        else:
            is_shell = words[0] in _SHELLS and words[0] not in staged_programs(outcome.folder)
            program = None if is_shell else named_program(outcome, words[0], hint)
        is_namesake = commands.get(name, (None, words))[1] != words
        commands[quoted if is_namesake else name] = program, words
    first = [python.search_folder] if python else []
    return Commands(commands, manifest.folder, (*first, outcome.folder / "bin"))


def refuse_shell_lines(manifest: Manifest, stage: Path) -> None:
    for line in filter(None, (test.line for test in manifest.tests)):
        if part := shell_part(line.text(), manifest.folder, stage):
            given = json.dumps(line.text().strip(), ensure_ascii=False)
            raise line.error(
                f"the test {given} needs a shell for {json.dumps(part, ensure_ascii=False)}",
                f"give it one, as in [sh, -ec, {given}]; or put a plain argument in quotes",
            )


def shell_part(line: str, *folders: Path) -> str | None:
    """What a shell would not take for plain words. A glob that matches nothing is one."""
    line = line.strip()
    bare = _QUOTED.sub(lambda quoted: "\0" * len(quoted[0]), line)
    if found := _FOR_A_SHELL.search(bare):
        return found[0]
    for word in re.finditer(r"\S*[*?[]\S*", bare):
        written = line[word.start() : word.end()]
        pattern = _QUOTED.sub(lambda quoted: glob.escape(shlex.split(quoted[0])[0]), written)
        if any(glob.glob(pattern, root_dir=folder) for folder in folders):  # noqa: PTH207
            return written
    return None


def with_threads(words: Sequence[str], threads: int | None) -> list[str]:
    return [word.replace(THREADS_MARK, str(threads or 1)) for word in words]
