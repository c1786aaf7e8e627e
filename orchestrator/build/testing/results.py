"""How tests came out, in one run and over many."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from orchestrator.run.crash.symptoms import Diagnosis, Raised


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Result:
    name: str
    verdict: Verdict
    reason: str = ""
    output: str = ""
    diagnosis: Diagnosis | None = None
    raised: tuple[Raised, ...] = ()


@dataclass(frozen=True)
class Series:
    """Every run of one test, each with its thread count if one was set."""

    name: str
    runs: tuple[tuple[int | None, Result], ...]

    @property
    def verdict(self) -> Verdict:
        verdicts = {result.verdict for _, result in self.runs}
        return next(v for v in (Verdict.FAILED, Verdict.PASSED, Verdict.SKIPPED) if v in verdicts)

    @property
    def failures(self) -> list[tuple[int | None, Result]]:
        """The first run that failed in each way."""
        first: dict[str, tuple[int | None, Result]] = {}
        for threads, result in self.runs:
            if result.verdict is Verdict.FAILED:
                first.setdefault(result.reason, (threads, result))
        return list(first.values())

    def counts(self) -> Iterator[tuple[int | None, int, int]]:
        """Each thread count, with how many of its runs failed and how many there were."""
        for threads in dict.fromkeys(threads for threads, _ in self.runs):
            verdicts = [result.verdict for count, result in self.runs if count == threads]
            yield threads, verdicts.count(Verdict.FAILED), len(verdicts)
