"""What a failure is taken to mean."""

from dataclasses import dataclass
from enum import StrEnum


class Failure(StrEnum):
    LINK = "link"
    LOAD = "load"
    HEAP = "heap"
    """Found where a block is used or freed, which may be far from the module at fault."""
    CRASH = "crash"


@dataclass(frozen=True)
class Diagnosis:
    failure: Failure
    summary: str
    evidence: tuple[str, ...]
    rules: tuple[str, ...]
    """The audit's rules for the usual causes, the likeliest first."""
    fix: str
    files: tuple[str, ...] = ()
    """The modules involved, as the log or the process names them; the likeliest culprit first."""
    is_of_child: bool = False
    """Whether it is a process that the program started that crashed."""

    @property
    def details(self) -> tuple[str, ...]:
        if not self.rules:
            return self.evidence
        likeliest, *others = self.rules
        also = f"; else {', '.join(others)}" if others else ""
        return *self.evidence, f"likely rule: {likeliest} (crossarm explain {likeliest}){also}"

    def __str__(self) -> str:
        return "\n  ".join((self.summary, *self.details, f"fix: {self.fix}"))
