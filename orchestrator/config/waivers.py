"""Waivers: findings that the user has judged and accepted, each with a reason."""

from dataclasses import dataclass, field
from typing import Annotated

from orchestrator.config.declaration import Section, parsed
from orchestrator.config.values import Place


@dataclass(frozen=True)
class Waiver:
    rule: str
    file: str
    """A glob over the names in findings; without a slash, it may match in any folder."""
    reason: str
    place: Place | None = field(default=None, compare=False)


class WaiverEntry(Section, frozen=True):
    rule: str
    """The rule whose finding is accepted."""
    file: str
    """A glob over the names in findings."""
    reason: str
    """Why it is safe."""

    def waiver(self) -> Waiver:
        return Waiver(self.rule, self.file, self.reason, self.place_of("rule"))


Waivers = tuple[Annotated[Waiver, parsed(WaiverEntry.waiver, WaiverEntry)], ...]


class AuditSettings(Section, frozen=True):
    waivers: Waivers = ()
    """Findings that you accept."""
    strict: bool = False
    """Fail on warnings too."""
