"""A test for each of the manifest's `models`, which does what `infer` does."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import replace

from orchestrator.build.inference import checking, subjects
from orchestrator.build.inference.drivers import Candidate, Drivers
from orchestrator.build.inference.subjects import Subject, Terms
from orchestrator.build.pipeline import Outcome
from orchestrator.build.testing.results import Result, Verdict
from orchestrator.build.testing.suite import Command, Round
from orchestrator.config.context import Context
from orchestrator.host.errors import CrossarmError, InputError
from orchestrator.infer import formats, report
from orchestrator.infer import result as inference
from orchestrator.infer.check import Check
from orchestrator.run.ssh import Connection
from orchestrator.run.vm.boards import VirtualBoards

_SETTINGS = "Its entry under models can set input, shape, rtol, atol and timeout, or skip it."


class ModelSuite:
    starts: Sequence[Command] = ()

    def __init__(
        self,
        outcome: Outcome,
        connection: Connection | None,
        boards: VirtualBoards,
        stack: ExitStack,
        context: Context,
    ) -> None:
        drivers = Drivers(stack, context)
        self._title, self._connection, self._drivers = outcome.plan.title, connection, drivers
        self._boards = boards
        self._subjects = {f"infer {e.name}": e for e in subjects.listed(outcome.plan.manifest)}
        self._own = drivers.of_project(outcome.plan, outcome)
        self._stage = outcome.folder
        self._checks: dict[str, Check] = {}
        self._warned: set[str] = set()
        self.names = list(self._subjects)

    @property
    def runs_any(self) -> bool:
        return any(isinstance(self._runtime(each), Candidate) for each in self._subjects.values())

    def run(self, chosen: Collection[str], this: Round) -> list[Result]:
        results = []
        for name in chosen:
            results.append(result := self._test(name, self._subjects[name], this))
            for line in (f"{name}: {result.reason or result.verdict}", *result.output.splitlines()):
                this.on_line(line)
        return results

    def _runtime(self, subject: Subject) -> Candidate | str:
        """Or why there is none."""
        own = self._own.get(subject.format) if subject.format else None
        lack = f"the project has no runtime for {subject.format} models that crossarm can drive"
        return subject.why_not_run or own or lack

    def _test(self, name: str, subject: Subject, this: Round) -> Result:
        if isinstance(candidate := self._runtime(subject), str):
            return Result(name, Verdict.SKIPPED, f"not run: {candidate}")
        try:
            if isinstance(check := self._check(subject, this), str):
                return Result(name, Verdict.SKIPPED, f"not run: {check}")
            found = checking.result_on(
                check, candidate, self._title, self._connection, self._boards
            )
        except CrossarmError as error:
            found = inference.Result(self._title, subject.name, remarks=(inference.failure(error),))
        said = list(report.explanations(found))
        lines = [", ".join(_cells(found)), *report.terms([found]), *said]
        if not found.passed:
            output = "\n".join((*lines, _SETTINGS))
            return Result(name, Verdict.FAILED, report.outcome(found), output)
        for each in said:
            if each.startswith("warning: ") and each not in self._warned:
                self._warned.add(each)
                self._drivers.context.progress.warning(each.removeprefix("warning: "))
        return Result(name, Verdict.PASSED, output="\n".join(lines))

    def _check(self, subject: Subject, this: Round) -> Check | str:
        """Of the staged copy. Or why it cannot run alone, as a LoRA adapter cannot."""
        if subject.name not in self._checks:
            model = formats.find_model(self._stage / subject.name, subject.name)
            try:
                network = formats.open_network(model)
            except InputError as error:
                return error.message
            terms = subject.terms.over(Terms(seconds=this.timeout))
            self._checks[subject.name] = checking.prepare(network, terms, self._drivers)
        check = self._checks[subject.name]
        facts = {**check.inputs.facts, **({"threads": str(this.threads)} if this.threads else {})}
        return replace(check, inputs=replace(check.inputs, facts=facts))


def _cells(result: inference.Result) -> list[str]:
    headings, row = report.rows([result])
    return [f"{heading}: {cell}" for heading, cell in zip(headings[1:], row[1:], strict=True)]
