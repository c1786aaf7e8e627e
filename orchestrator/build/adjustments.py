"""What a project turns out to need only once its build has run.

Each is found by a build that goes without it. The record only spares the next build that try.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from orchestrator.build.plan import Plan
from orchestrator.build.workspace import PREFIX
from orchestrator.host import records
from orchestrator.host.digest import digest

_RECORD = "adjustments.json"


@dataclass(frozen=True)
class Adjustments:
    written: Sequence[str] = ()
    """Where it writes outside its build tree."""
    has_private_prefix: bool = False
    """A superbuild installs under the prefix while it compiles."""
    has_static_runtime: bool = False
    """It makes plugins that their host's C++ runtime would be too old for."""

    def with_writes(self, paths: Sequence[Path]) -> "Adjustments":
        others = [str(path) for path in paths if not _is_of_prefix(path)]
        return replace(
            self,
            written=sorted({*self.written, *others}),
            has_private_prefix=self.has_private_prefix or len(others) < len(paths),
        )


def read(plan: Plan) -> Adjustments:
    record = records.read(plan.folder / _RECORD)
    return Adjustments(**record) if record.pop("plan", None) == _state(plan) else Adjustments()


def write(plan: Plan, adjustments: Adjustments) -> None:
    records.write(plan.folder / _RECORD, asdict(adjustments) | {"plan": _state(plan)})


def _state(plan: Plan) -> str:
    libraries = [(each.name, each.options) for each in plan.requirements]
    prebuilts = [each.name for each in plan.prebuilts]
    return digest(plan.folder, plan.contract.process.id, libraries, prebuilts)


def _is_of_prefix(path: Path) -> bool:
    return path.is_relative_to(PREFIX) or PREFIX.is_relative_to(path)
